#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "wavefold/array.hpp"

namespace wavefold {

/// Gives a plan's results the host memory of earlier ones that the caller has dropped, because fresh pages
/// take longer to clear than a GPU takes to fill them. Until then the system may take those pages back.
class Recycler {
 public:
  /// It keeps at most so many arrays, of the size last asked for, and none once it is gone.
  explicit Recycler(std::size_t most) {
    dropped_->most = most;
    dropped_->blocks.reserve(most);  // a deleter must not throw
  }

  /// Uninitialised. Throws a `MemoryError` if the host has no room.
  [[nodiscard]] Array result(const Shape& shape, DType dtype) const;

 private:
  struct Dropped {
    std::mutex mutex;
    std::size_t most = 0;
    std::int64_t bytes = 0;  ///< Of each.
    std::vector<Array> blocks;
  };

  /// Empty if none of that size is kept.
  [[nodiscard]] Array take(std::int64_t bytes) const;

  std::shared_ptr<Dropped> dropped_ = std::make_shared<Dropped>();
};

}  // namespace wavefold
