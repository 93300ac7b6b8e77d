#include "deconvolution/multiview/hot_pixels.hpp"

#include <algorithm>
#include <cstring>

#include "core/elements.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/inspection/inspection.hpp"
#include "deconvolution/kernels/measurement_steps.hpp"
#include "deconvolution/multiview/coverage.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

Marked inspected(const ArrayView& view, const Kernel& psf, int threads) {
  Array storage;
  const Piece whole(brought_to_host(view, storage), std::nullopt);
  const DeconvolveOptions defaults;
  std::optional<Zeros> zeros;
  const Rules rules = Rules::of(Evidence::of(whole, defaults, threads, &zeros), psf, defaults);
  return mark(whole, rules, threads, std::move(zeros));
}

}  // namespace

std::vector<std::int64_t> find_hot_pixels(const ArrayView& view, std::string_view name, const Kernel& psf,
                                          int threads, const WarningCallback& warning) {
  Marked marked;
  try {
    const ArrayView probe = probe_of(view);
    marked = inspected(probe, psf, threads);
    if (marked.tally.totals.outliers > 0 && probe.shape != view.shape) marked = inspected(view, psf, threads);
  } catch (const ArgumentError&) {  // a voxel is not finite, and the message must give the view and its own
                                    // position
    Array storage;
    inspect_on_host(view_on_host(view, storage), name, {});
    throw;
  }
  std::vector<std::int64_t> voxels;
  for (std::int64_t i = 0; std::ssize(voxels) < marked.tally.totals.outliers; ++i) {
    if (marked.marks.data<VoxelMark>()[i] == VoxelMark::outlier) voxels.push_back(i);
  }
  warn_of_defects({.outliers = std::ssize(voxels)}, warning);
  return voxels;
}

void mend(Array& view, const std::vector<std::int64_t>& voxels) {
  const Extent extent = engine::extent_of(view.shape());
  const std::int64_t bytes = size_of(view.dtype());
  std::vector<std::int64_t> ring;
  for (const std::int64_t index : voxels) {
    ring.clear();
    for_each_index({1, 3, 3}, [&](int /*z*/, int i, int j) {
      const std::int64_t y = index / extent.x % extent.y + i - 1;
      const std::int64_t x = index % extent.x + j - 1;
      if (y >= 0 && y < extent.y && x >= 0 && x < extent.x)
        ring.push_back(index + std::int64_t{i - 1} * extent.x + j - 1);
    });
    const auto middle = ring.begin() + (std::ssize(ring) - 1) / 2;
    std::ranges::nth_element(ring, middle, {}, [&](std::int64_t at) { return value_at(view, at); });
    std::memmove(view.data<std::byte>() + index * bytes, view.data<std::byte>() + *middle * bytes, bytes);
  }
}

}  // namespace wavefold::deconvolution::multiview
