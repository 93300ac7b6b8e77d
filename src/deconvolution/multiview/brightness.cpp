#include "deconvolution/multiview/brightness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "deconvolution/kernel_filters.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

using engine::Extent;
using Values = std::vector<double>;

/// The shared voxels in up to 16 cells along each axis, of 4 voxels or more.
struct Cells {
  Kernel voxels;
  std::vector<Kernel> sums;       ///< Of each view.
  std::vector<std::size_t> full;  ///< The cells that have over half as many voxels as any.

  Cells(std::span<const ComparedView> views, Extent size, int threads)
      : voxels(per_axis([](int length) { return std::clamp(length / 4, 1, 16); }, size)),
        sums(views.size(), voxels) {
    const Extent count = voxels.extent;
    const auto start = [](std::int64_t cell, int length, int cells) { return cell * length / cells; };
    parallel_for(count.z, threads, [&](std::int64_t layer, int /*worker*/) {
      const std::int64_t end = start(layer + 1, size.z, count.z) * size.y;
      for (std::int64_t row = start(layer, size.z, count.z) * size.y; row < end; ++row) {
        const std::int64_t first_cell = (layer * count.y + start(row % size.y, count.y, size.y)) * count.x;
        for (int x = 0; x < count.x; ++x)
          add(views, first_cell + x, row * size.x + start(x, size.x, count.x),
              row * size.x + start(x + 1, size.x, count.x));
      }
    });
    const double most = std::ranges::max(voxels.taps);
    for (std::size_t cell = 0; cell < voxels.taps.size(); ++cell) {
      if (voxels.taps[cell] > most / 2) full.push_back(cell);
    }
  }

  /// Of the full cells, after a Gaussian of `sigma` cells.
  [[nodiscard]] Values means(std::size_t view, engine::PerAxis<double> sigma = {}) const {
    const Kernel sum = smoothed(sums[view], sigma);
    const Kernel count = smoothed(voxels, sigma);
    Values values(full.size());
    std::ranges::transform(full, values.begin(),
                           [&](std::size_t at) { return sum.taps[at] / count.taps[at]; });
    return values;
  }

 private:
  void add(std::span<const ComparedView> views, std::int64_t cell, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const auto has_data = [i](const ComparedView& view) { return std::isfinite(view.sample.data()[i]); };
      if (!std::ranges::all_of(views, has_data)) continue;
      ++voxels.taps[cell];
      for (std::size_t view = 0; view < views.size(); ++view)
        sums[view].taps[cell] += views[view].sample.data()[i];
    }
  }
};

double mean_of(const Values& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double covariance_of(const Values& a, const Values& b) {
  const auto product = [mean_a = mean_of(a), mean_b = mean_of(b)](double one, double other) {
    return (one - mean_a) * (other - mean_b);
  };
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus{}, product) /
         static_cast<double>(a.size());
}

/// Each view's mean above its ground, the darkest quarter of the cells. There is none unless that is flat.
Values light_above_ground(const Cells& cells, Values means) {
  constexpr double kMostUnevenness = 0.06;  // the troughs of a specimen in even layers have 0.1
  std::vector<Values> levels;
  Values total(cells.full.size());
  while (levels.size() < means.size())
    std::ranges::transform(total, levels.emplace_back(cells.means(levels.size())), total.begin(),
                           std::plus{});
  std::vector<std::size_t> darkest(total.size());
  std::iota(darkest.begin(), darkest.end(), 0);
  std::ranges::sort(darkest, {}, [&](std::size_t cell) { return std::pair(total[cell], cell); });
  darkest.resize(darkest.size() / 4);
  for (std::size_t view = 0; view < means.size(); ++view) {
    Values ground(darkest.size());
    std::ranges::transform(darkest, ground.begin(), [&](std::size_t cell) { return levels[view][cell]; });
    const double light = means[view] - mean_of(ground);
    if (light <= 1e-6 * std::abs(means[view]) ||
        std::sqrt(covariance_of(ground, ground)) > kMostUnevenness * light)
      return {};
    means[view] = light;
  }
  return means;
}

/// The deviation of each view's cells, once all are blurred alike and by `sigma` cells; 0 for a view of mere
/// noise. There are none unless the views show the same specimen.
Values contrasts_of(const Cells& cells, std::span<const ComparedView> views, double sigma) {
  constexpr double kLeastCorrelation = 0.7;
  constexpr double kFaintest = 0.05;
  engine::PerAxis<double> widest{};
  for (const ComparedView& view : views)
    widest = per_axis([](double a, double b) { return std::max(a, b); }, widest, view.blur);
  const auto rest = [sigma](double own, double most, int count) {
    return std::sqrt(sigma * sigma + (most * most - own * own) * count * count);
  };
  std::vector<Values> levels;
  Values contrasts;
  for (const ComparedView& view : views) {
    levels.push_back(cells.means(levels.size(), per_axis(rest, view.blur, widest, cells.voxels.extent)));
    contrasts.push_back(std::sqrt(covariance_of(levels.back(), levels.back())));
    if (contrasts.back() <= 1e-6 * std::abs(mean_of(levels.back()))) return {};
  }
  const auto best = std::ranges::max_element(contrasts) - contrasts.begin();
  for (std::size_t view = 0; view < views.size(); ++view) {
    if (covariance_of(levels[view], levels[best]) > kLeastCorrelation * contrasts[view] * contrasts[best])
      continue;
    if (contrasts[view] > kFaintest * contrasts[best]) return {};
    contrasts[view] = 0;
  }
  return contrasts;
}

Values over_largest(Values light) {
  const double most = std::ranges::max(light);
  for (double& one : light) one /= most;
  return light;
}

/// Whether two measures of the views' light give gains within a factor.
bool agree(const Values& light, const Values& other, double factor) {
  return std::ranges::equal(over_largest(light), over_largest(other),
                            [factor](double a, double b) { return a <= factor * b && b <= factor * a; });
}

}  // namespace

Brightness Brightness::of(std::span<const ComparedView> views, int threads) {
  constexpr std::size_t kLeastCells = 32;
  const Cells cells(views, engine::extent_of(views.front().sample.shape()), threads);
  const auto total = [](const Kernel& sums) { return std::reduce(sums.taps.begin(), sums.taps.end()); };
  Brightness seen{.voxels = total(cells.voxels), .means = {}, .gains = {}};
  for (const Kernel& sums : cells.sums) seen.means.push_back(total(sums) / std::max(seen.voxels, 1.0));
  if (cells.full.size() < kLeastCells) return seen;
  if (const Values light = light_above_ground(cells, seen.means); !light.empty()) {
    if (!agree(light, seen.means, 1.15)) seen.gains = over_largest(light);
    return seen;
  }
  // Uneven attenuation changes a contrast more than it does a mean, so that needs a wider margin. A blur that
  // the PSFs do not state changes it too, but unlike a gain it does so less at a coarser scale.
  const Values contrasts = contrasts_of(cells, views, 1);
  if (contrasts.empty() || agree(contrasts, seen.means, 1.4)) return seen;
  if (const Values coarser = contrasts_of(cells, views, 1.5);
      !coarser.empty() && agree(contrasts, coarser, 1.1))
    seen.gains = over_largest(contrasts);
  return seen;
}

}  // namespace wavefold::deconvolution::multiview
