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

/// Repeats the interior's column of some gains as it writes them.
void write_unfolded(engine::Backend& backend, const engine::Volume& table, Extent origin, const Array& gains,
                    FoldedAxis axis) {
  const Array near = backend.device().is_cuda() ? copy_to(gains, backend.device()) : gains;
  const Extent size = engine::extent_of(gains.shape());
  const auto write_columns = [&](int first, int count, int at, bool repeats) {
    ArrayView part = ArrayView(near).part({{0, 0, first}, {size.z, size.y, repeats ? 1 : count}});
    part.shape.back() = count;
    if (repeats) part.strides.back() = 0;
    if (count > 0) backend.write(table, part, {origin.z, origin.y, at});
  };
  write_columns(0, axis.first, 0, false);
  write_columns(axis.first, axis.skipped, axis.first, true);
  write_columns(axis.first, size.x - axis.first, axis.first + axis.skipped, false);
}

}  // namespace

EdgeGain::EdgeGain(Extent image, Extent psf, Extent grid)
    : z(fold_interior(image.z, psf.z)),
      y(fold_interior(image.y, psf.y)),
      table_extent{.z = grid.z - z.skipped, .y = grid.y - y.skipped, .x = grid.x},
      image_(image),
      grid_(grid) {}

void EdgeGain::write(engine::Backend& backend, const engine::Volume& table, const Kernel& psf,
                     float least_cover, int threads) const {
  const Kernel sums = running_sums(psf);
  const FoldedAxis x_axis = fold_interior(image_.x, psf.extent.x);
  const auto unfold = [](FoldedAxis axis, int entry) {
    return entry <= axis.first ? entry : entry + axis.skipped;
  };
  // The interior has one column too, until it is on the back end's device.
  const int columns = grid_.x - x_axis.skipped;
  std::vector<Taps> along_x;
  along_x.reserve(columns);
  for (int column = 0; column < columns; ++column)
    along_x.emplace_back(unfold(x_axis, column), image_.x, psf.extent.x, grid_.x);
  const auto fill_row = [&](float* gains, int plane, int row, std::vector<double>& before) {
    const Taps along_z(unfold(z, plane), image_.z, psf.extent.z, grid_.z);
    const Taps along_y(unfold(y, row), image_.y, psf.extent.y, grid_.y);
    for (int at = 0; at <= psf.extent.x; ++at)
      before[at] = sums(along_z.end, along_y.end, at) - sums(along_z.end, along_y.begin, at) -
                   sums(along_z.begin, along_y.end, at) + sums(along_z.begin, along_y.begin, at);
    std::ranges::transform(along_x, gains, [&](Taps taps) {
      const double cover = before[taps.end] - before[taps.begin];
      return cover > least_cover ? static_cast<float>(1 / cover) : 0.0F;
    });
  };
  // In pieces, because no plan counts their memory.
  constexpr int kMostGains = 1 << 20;
  const int rows = std::clamp(kMostGains / columns, 1, table_extent.y);
  const int planes = std::max(1, kMostGains / columns / table_extent.y);
  for (int plane = 0; plane < table_extent.z; plane += planes) {
    for (int row = 0; row < table_extent.y; row += rows) {
      const Extent size{std::min(planes, table_extent.z - plane), std::min(rows, table_extent.y - row), 1};
      const Array gains({size.z, size.y, columns});
      parallel_for(size.z, threads, [&](int down, int /*worker*/) {
        std::vector<double> before(psf.extent.x + 1);
        for (int across = 0; across < size.y; ++across)
          fill_row(gains.data() + (down * size.y + across) * columns, plane + down, row + across, before);
      });
      write_unfolded(backend, table, {plane, row, 0}, gains, x_axis);
    }
  }
}

}  // namespace wavefold::deconvolution
