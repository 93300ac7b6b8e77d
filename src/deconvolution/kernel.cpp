#include "deconvolution/kernel.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernels/steps.hpp"

namespace wavefold::deconvolution {

Kernel::Kernel(Extent size) : extent(size) {
  const auto count = engine::voxel_count(size);
  require_memory(Device::cpu(), 12.0 * static_cast<double>(count),
                 formatted("a kernel of {}", shape_text(engine::shape_of(size, 3))));
  taps.resize(count);
}

Kernel::Kernel(const ArrayView& view, std::string_view name) : Kernel(checked_extent(view, name)) {
  const Array values = to_host(view);
  std::copy_n(values.data(), taps.size(), taps.begin());
  const auto bad = std::ranges::count_if(taps, [](double tap) { return !std::isfinite(tap); });
  if (bad > 0) throw_non_finite(view, name, bad);
}

PerAxis<int> Kernel::peak() const {
  const auto at = std::ranges::max_element(taps) - taps.begin();
  return {.z = static_cast<int>(at / extent.x / extent.y),
          .y = static_cast<int>(at / extent.x % extent.y),
          .x = static_cast<int>(at % extent.x)};
}

void Kernel::normalize(std::string_view name) {
  const double sum = std::reduce(taps.begin(), taps.end());
  const double magnitude = std::transform_reduce(taps.begin(), taps.end(), 0.0, std::plus{},
                                                 [](double tap) { return std::abs(tap); });
  require(sum > 1e-6 * magnitude, "{} sums to {}, but it must have a positive sum", name,
          std::abs(sum) > 1e-6 * magnitude ? sum : 0.0);
  for (double& tap : taps) tap /= sum;
}

Array Kernel::to_array(std::size_t axes) const {
  Array array(engine::shape_of(extent, axes));
  std::ranges::transform(taps, array.data(), [](double tap) { return static_cast<float>(tap); });
  return array;
}

Extent Kernel::reach(double share) const {
  auto by_distance = per_axis([](int size) { return std::vector<double>(size / 2 + 1); }, extent);
  for_each_index(extent, [&](int z, int y, int x) {
    const double magnitude = std::abs((*this)(z, y, x));
    by_distance.z[std::abs(z - extent.z / 2)] += magnitude;
    by_distance.y[std::abs(y - extent.y / 2)] += magnitude;
    by_distance.x[std::abs(x - extent.x / 2)] += magnitude;
  });
  return per_axis(
      [&](const std::vector<double>& sums) {
        double allowed = share * std::reduce(sums.begin(), sums.end());
        auto distance = static_cast<int>(sums.size()) - 1;
        for (; distance > 0 && sums[distance] <= allowed; --distance) allowed -= sums[distance];
        return distance;
      },
      by_distance);
}

Kernel Kernel::resized(Extent size) const {
  Kernel result(size);
  const Extent shift = per_axis([](int from, int to) { return to / 2 - from / 2; }, extent, size);
  for_each_index(extent, [&](int z, int y, int x) {
    const Extent to{z + shift.z, y + shift.y, x + shift.x};
    if (std::min({to.z, to.y, to.x, size.z - 1 - to.z, size.y - 1 - to.y, size.x - 1 - to.x}) < 0) return;
    result(to.z, to.y, to.x) = (*this)(z, y, x);
  });
  return result;
}

Kernel unit_psf(const ArrayView& view, std::string_view name) {
  const Kernel given(view, name);
  Kernel odd = given.resized(per_axis([](int size) { return size | 1; }, given.extent));
  odd.normalize(name);
  return odd;
}

engine::TransferFunction transfer_function(engine::Backend& backend, Extent grid, const Kernel& kernel,
                                           const engine::Volume& idle) {
  Kernel folded(per_axis([](int size, int period) { return std::min(size, period); }, kernel.extent, grid));
  for_each_index(kernel.extent,
                 [&](int z, int y, int x) { folded(z % grid.z, y % grid.y, x % grid.x) += kernel(z, y, x); });
  const engine::Volume taps = idle.ref ? idle : backend.make_volume(folded.extent);
  backend.write(taps, folded.to_array(3));
  const auto center_at_origin = [](int size, int period) {
    const int center = size / 2 % period;
    return AxisMap{.size = std::min(size, period), .grid = period, .before = center, .origin = center};
  };
  backend.begin(
      Step{engine::Extend{.source = taps.ref, .map = per_axis(center_at_origin, kernel.extent, grid)}}, grid);
  return backend.capture_transfer();
}

}  // namespace wavefold::deconvolution
