#include "core/sharing.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/notes.hpp"

namespace wavefold {
namespace {

struct VoxelHead {
  std::int64_t image;
  std::int64_t axes;
  std::array<std::int64_t, 3> origin;
  std::array<std::int64_t, 3> shape;
};

}  // namespace

std::string Sharing::once(std::string_view activity, const std::function<std::string()>& work) {
  std::string result;
  share(
      activity, 1, [&](std::int64_t /*index*/, const Put& put) { put(work()); },
      [&](std::int64_t /*index*/, std::string_view record) { result = record; });
  return result;
}

void put_voxels(const Sharing::Put& put, int image, const Shape& origin, const ArrayView& voxels) {
  constexpr std::uint64_t kMostVoxels = 1 << 23;
  const std::int64_t slice = element_count(voxels.shape) / voxels.shape[0];
  // A power of two, as the chunks of an output are.
  const auto step =
      static_cast<std::int64_t>(std::bit_floor(std::max<std::uint64_t>(kMostVoxels / slice, 1)));
  for (std::int64_t first = 0; first < voxels.shape[0]; first += step) {
    VoxelHead head{image, std::ssize(origin), {}, {}};
    std::ranges::copy(origin, head.origin.begin());
    std::ranges::copy(voxels.shape, head.shape.begin());
    head.origin[0] += first;
    head.shape[0] = std::min(step, voxels.shape[0] - first);
    const auto* bytes = static_cast<const char*>(voxels.data) + first * slice * sizeof(float);
    put(noted(head).append(bytes, head.shape[0] * slice * sizeof(float)));
  }
}

VoxelRecord read_voxels(std::string_view record) {
  const VoxelHead head = read_notes<VoxelHead>(record.substr(0, sizeof(VoxelHead))).first;
  const auto axes = std::clamp<std::int64_t>(head.axes, 1, 3);
  const Shape shape(head.shape.begin(), head.shape.begin() + axes);
  record.remove_prefix(sizeof head);
  require(record.size() == element_count(shape) * sizeof(float), "a part of the job's store is damaged");
  const Array voxels(shape);
  record.copy(voxels.data<char>(), record.size());
  return {static_cast<int>(head.image), {head.origin.begin(), head.origin.begin() + axes}, voxels};
}

}  // namespace wavefold
