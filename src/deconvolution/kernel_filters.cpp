#include "deconvolution/kernel_filters.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "deconvolution/inspection/voxel_set.hpp"

namespace wavefold::deconvolution {
namespace {

using Line = std::vector<double>;

/// Puts each line along an axis through `change(line, out)`, which fills a line of `size`.
template <class Change>
Kernel along(const Kernel& source, int Extent::* axis, int size, const Change& change) {
  Extent extent = source.extent;
  extent.*axis = size;
  Kernel result(extent);
  Line line(source.extent.*axis);
  Line out(size);
  const std::int64_t stride = Extent{extent.y * extent.x, extent.x, 1}.*axis;
  for (std::int64_t index = 0; index < voxel_count(extent) / size; ++index) {
    const auto start = [&](std::int64_t length) { return index / stride * stride * length + index % stride; };
    const double* from = &source.taps[start(std::ssize(line))];
    for (int i = 0; i < std::ssize(line); ++i) line[i] = from[i * stride];
    change(line, out);
    double* to = &result.taps[start(size)];
    for (int i = 0; i < size; ++i) to[i * stride] = out[i];
  }
  CancelScope::poll();
  return result;
}

template <class Visit>
void for_each_axis(const Visit& visit) {
  visit(&Extent::z, &engine::PerAxis<double>::z);
  visit(&Extent::y, &engine::PerAxis<double>::y);
  visit(&Extent::x, &engine::PerAxis<double>::x);
}

constexpr int kSplineMargin = 12;

/// The cubic B-spline's coefficients for a line whose ends go on, from `kSplineMargin` before its start.
void spline_coefficients(const Line& line, Line& spline) {
  constexpr double kPole = std::numbers::sqrt3 - 2;
  spline.assign(kSplineMargin, line.front());
  spline.insert(spline.end(), line.begin(), line.end());
  spline.insert(spline.end(), kSplineMargin, line.back());
  spline.front() /= 1 - kPole;
  for (std::size_t i = 1; i < spline.size(); ++i) spline[i] += kPole * spline[i - 1];
  spline.back() /= 1 - kPole;
  for (std::size_t i = spline.size() - 1; i-- > 0;) spline[i] += kPole * spline[i + 1];
  for (double& coefficient : spline) coefficient *= (1 - kPole) * (1 - kPole);
}

}  // namespace

double scatter(std::vector<double> values) {
  const double middle = median(values);
  for (double& value : values) value = std::abs(value - middle);
  return 1.4826 * median(std::move(values));
}

Kernel smoothed(Kernel kernel, engine::PerAxis<double> sigma) {
  for_each_axis([&](auto axis, auto part) {
    const int size = kernel.extent.*axis;
    const auto reach = static_cast<int>(std::lround(4 * sigma.*part));
    if (reach == 0 || size == 1) return;
    Line weights(2 * reach + 1);
    for (int i = -reach; i <= reach; ++i)
      weights[i + reach] = std::exp(-0.5 * std::pow(i / (sigma.*part), 2));
    const double total = std::reduce(weights.begin(), weights.end());
    for (double& weight : weights) weight /= total;
    Line padded(size + 2 * reach);
    std::vector<int> mirrored(padded.size());
    for (int i = 0; i < std::ssize(mirrored); ++i)
      mirrored[i] = std::min(wrap(i - reach, 2 * size), wrap(reach - 1 - i, 2 * size));
    kernel = along(kernel, axis, size, [&](const Line& line, Line& out) {
      std::ranges::transform(mirrored, padded.begin(), [&](int from) { return line[from]; });
      std::ranges::fill(out, 0);
      for (auto first = padded.begin(); const double weight : weights) {
        std::transform(out.begin(), out.end(), first++, out.begin(),
                       [=](double sum, double value) { return sum + weight * value; });
      }
    });
  });
  return kernel;
}

Kernel part_at(const Kernel& kernel, Extent seed) {
  VoxelSet positive(kernel.extent);
  VoxelSet seeds(kernel.extent);
  seeds.add(seed.z, seed.y, seed.x);
  for_each_index(kernel.extent, [&](int z, int y, int x) {
    if (kernel(z, y, x) > 0) positive.add(z, y, x);
  });
  const VoxelSet part = positive.take_parts_at(seeds);
  Kernel result(kernel.extent);
  for_each_index(kernel.extent,
                 [&](int z, int y, int x) { result(z, y, x) = part.has(z, y, x) ? kernel(z, y, x) : 0; });
  return result;
}

Kernel resampled(Kernel kernel, engine::PerAxis<double> center, engine::PerAxis<double> zoom, Extent size) {
  Line spline;
  for_each_axis([&](auto axis, auto part) {
    const int middle = size.*axis / 2;
    kernel = along(kernel, axis, size.*axis, [&](const Line& line, Line& out) {
      spline_coefficients(line, spline);
      for (int i = 0; i < std::ssize(out); ++i) {
        const double at = center.*part + (i - middle) * zoom.*part;
        out[i] = 0;
        if (at < -0.5001 || at > static_cast<double>(line.size()) - 0.4999) continue;
        const double t = at - std::floor(at);
        const std::array weights{std::pow(1 - t, 3), 4 + t * t * (3 * t - 6), 1 + 3 * t * (1 + t - t * t),
                                 t * t * t};
        const auto first = spline.begin() + kSplineMargin + static_cast<int>(std::floor(at)) - 1;
        out[i] = std::inner_product(weights.begin(), weights.end(), first, 0.0) / 6;
      }
    });
  });
  return kernel;
}

}  // namespace wavefold::deconvolution
