#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/system.hpp"
#include "wavefold/array.hpp"

namespace wavefold {

/// Uninitialised memory, aligned for any vector. Large host blocks use huge pages.
std::shared_ptr<void> allocate(Device device, std::int64_t bytes);

/// An empty vector whose room for `count` values is backed at once, which is quicker than a page at a time.
template <class T>
std::vector<T> with_room_for(std::int64_t count) {
  std::vector<T> values;
  values.reserve(count);
  prefault(values.data(), count * std::int64_t{sizeof(T)});
  return values;
}

/// A job this small would take less time than asking whether it fits.
inline constexpr double kAlwaysFits = 16e6;

/// Throws a `MemoryError` that names `job` and both figures unless `bytes` more are free on the device.
void require_memory(Device device, double bytes, std::string_view job);

/// The same unless `bytes` are within the host's `limit`, which is 0 if there is none.
void require_within_limit(std::int64_t limit, double bytes, std::string_view job);

}  // namespace wavefold
