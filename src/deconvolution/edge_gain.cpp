#include "deconvolution/edge_gain.hpp"

#include <algorithm>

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

void EdgeGain::write(engine::Backend& backend, const engine::Volume& table, const Kernel& psf,
                     float least_cover) const {
  const Kernel sums = running_sums(psf);
  const FoldedAxis x_axis = fold_interior(image_.x, psf.extent.x);
  const auto unfold = [](FoldedAxis axis, int entry) {
    return entry <= axis.first ? entry : entry + axis.skipped;
  };
  // The interior has one column too, until it is on the back end's device.
  const int columns = grid_.x - x_axis.skipped;
  std::vector<Taps> along_x;
  for (int column = 0; column < columns; ++column)
    along_x.emplace_back(unfold(x_axis, column), image_.x, psf.extent.x, grid_.x);
  const Array gains({table_extent.z, table_extent.y, columns});
  std::vector<double> before(psf.extent.x + 1);
  for_each_index({table_extent.z, table_extent.y, 1}, [&](int plane, int row, int /*x*/) {
    const Taps along_z(unfold(z, plane), image_.z, psf.extent.z, grid_.z);
    const Taps along_y(unfold(y, row), image_.y, psf.extent.y, grid_.y);
    for (int at = 0; at <= psf.extent.x; ++at)
      before[at] = sums(along_z.end, along_y.end, at) - sums(along_z.end, along_y.begin, at) -
                   sums(along_z.begin, along_y.end, at) + sums(along_z.begin, along_y.begin, at);
    std::ranges::transform(along_x, gains.data() + (std::int64_t{plane} * table_extent.y + row) * columns,
                           [&](Taps taps) {
                             const double cover = before[taps.end] - before[taps.begin];
                             return cover > least_cover ? static_cast<float>(1 / cover) : 0.0F;
                           });
  });
  const Array near = backend.device().is_cuda() ? copy_to(gains, backend.device()) : gains;
  const auto write_columns = [&](int first, int count, int at, bool repeats) {
    ArrayView part =
        ArrayView(near).part({{0, 0, first}, {table_extent.z, table_extent.y, repeats ? 1 : count}});
    part.shape.back() = count;
    if (repeats) part.strides.back() = 0;
    if (count > 0) backend.write(table, part, {0, 0, at});
  };
  const int edge = x_axis.first;
  write_columns(0, edge, 0, false);
  write_columns(edge, x_axis.skipped, edge, true);
  write_columns(edge, columns - edge, edge + x_axis.skipped, false);
}

}  // namespace wavefold::deconvolution
