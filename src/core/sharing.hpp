#pragma once

#include <functional>
#include <string>
#include <vector>

#include "wavefold/array.hpp"

namespace wavefold {

/// A job that several processes run. Each goes through the same code, and so comes to the same stages. A
/// worker does some parts of one stage, and ends there. The client does none, and gets all their records.
class Sharing {
 public:
  using Put = std::function<void(std::string_view record)>;
  using Part = std::function<void(std::int64_t index, const Put& put)>;
  using Take = std::function<void(std::int64_t index, std::string_view record)>;

  Sharing() = default;
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;
  virtual ~Sharing() = default;

  /// One stage. `take` gets the records in order, on the client and on the workers of later stages. Without
  /// it they are not read.
  virtual void share(std::string_view activity, std::int64_t parts, const Part& part, const Take& take) = 0;
  [[nodiscard]] virtual bool is_client() const = 0;
  /// Those that have done the parts that were taken.
  [[nodiscard]] virtual std::vector<Device> devices() const = 0;

  /// A stage of one part, on whose result all then agree.
  std::string once(std::string_view activity, const std::function<std::string()>& work);
};

/// Puts a contiguous float32 box of one of several images, as records of a modest size.
void put_voxels(const Sharing::Put& put, int image, const Shape& origin, const ArrayView& voxels);

struct VoxelRecord {
  int image;
  Shape origin;
  Array voxels;
};

VoxelRecord read_voxels(std::string_view record);

}  // namespace wavefold
