#include "deconvolution/edge_gain.hpp"

#include <algorithm>

#include "core/parallel.hpp"

namespace wavefold::deconvolution {
namespace {

FoldedAxis fold_interior(int size, int psf) { return {.first = psf / 2, .skipped = std::max(0, size - psf)}; }

/// The taps that carry a voxel's light into the image, along one axis.
struct Taps {
  int begin;
  int end;

  Taps(int index, int size, int psf, int grid) {
    const int at = index >= grid - psf / 2 ? index - grid : index;
    begin = std::clamp(psf / 2 - at, 0, psf);
    end = std::clamp(size + psf / 2 - at, 0, psf);
  }
};

/// Entry (z, y, x) is the sum of the taps before it on all three axes.
Kernel running_sums(const Kernel& psf) {
  Kernel sums(per_axis([](int size) { return size + 1; }, psf.extent));
  for_each_index(psf.extent, [&](int z, int y, int x) {
    const auto before = [&](int at) { return sums(z, y + 1, at) + sums(z + 1, y, at) - sums(z, y, at); };
    sums(z + 1, y + 1, x + 1) = psf(z, y, x) + sums(z + 1, y + 1, x) + before(x + 1) - before(x);
  });
  return sums;
}

}  // namespace

EdgeGain::EdgeGain(Extent image, Extent psf, Extent grid)
    : z(fold_interior(image.z, psf.z)),
      y(fold_interior(image.y, psf.y)),
      table_extent{.z = grid.z - z.skipped, .y = grid.y - y.skipped, .x = grid.x},
      image_(image),
      grid_(grid) {}

Array EdgeGain::table(const Kernel& psf, int threads, float least_cover) const {
  const Kernel sums = running_sums(psf);
  const FoldedAxis x_axis = fold_interior(image_.x, psf.extent.x);
  const auto unfold = [](FoldedAxis axis, int entry) {
    return entry <= axis.first ? entry : entry + axis.skipped;
  };
  Array gains(engine::shape_of(table_extent, 3));
  parallel_for(table_extent.z, threads, [&](std::int64_t plane, int /*worker*/) {
    const Taps along_z(unfold(z, static_cast<int>(plane)), image_.z, psf.extent.z, grid_.z);
    for (int row = 0; row < table_extent.y; ++row) {
      const Taps along_y(unfold(y, row), image_.y, psf.extent.y, grid_.y);
      const auto before = [&](int at) {
        return sums(along_z.end, along_y.end, at) - sums(along_z.end, along_y.begin, at) -
               sums(along_z.begin, along_y.end, at) + sums(along_z.begin, along_y.begin, at);
      };
      float* out = gains.data() + (plane * table_extent.y + row) * table_extent.x;
      for (int column = 0; column < grid_.x - x_axis.skipped; ++column) {
        const Taps along_x(unfold(x_axis, column), image_.x, psf.extent.x, grid_.x);
        const double cover = before(along_x.end) - before(along_x.begin);
        out = std::fill_n(out, column == x_axis.first ? 1 + x_axis.skipped : 1,
                          cover > least_cover ? static_cast<float>(1 / cover) : 0.0F);
      }
    }
  });
  return gains;
}

}  // namespace wavefold::deconvolution
