#include "deconvolution/multiview/brightness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "engine/volume.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

struct Cell {
  double voxels = 0;
  std::vector<double> sums;  ///< Of each view.

  [[nodiscard]] double mean(std::size_t view) const { return sums[view] / voxels; }
  [[nodiscard]] double level() const { return std::reduce(sums.begin(), sums.end()) / voxels; }
};

/// Up to 16 along each axis, of 4 voxels or more. They are too coarse for the views' blurs to matter.
std::vector<Cell> cells_of(std::span<const Array> samples, int threads) {
  const engine::Extent size = engine::extent_of(samples.front().shape());
  const engine::Extent count = per_axis([](int length) { return std::clamp(length / 4, 1, 16); }, size);
  std::vector<Cell> cells(voxel_count(count), Cell{.sums = std::vector<double>(samples.size())});
  const auto start = [](std::int64_t cell, int length, int of) { return cell % of * length / of; };
  const auto end = [](std::int64_t cell, int length, int of) { return (cell % of + 1) * length / of; };
  parallel_for(std::int64_t{count.z} * count.y, threads, [&](std::int64_t band, int /*worker*/) {
    for (auto z = start(band / count.y, size.z, count.z); z < end(band / count.y, size.z, count.z); ++z) {
      for (auto y = start(band, size.y, count.y); y < end(band, size.y, count.y); ++y) {
        for (std::int64_t x = 0; x < size.x; ++x) {
          const auto value = [&](const Array& sample) {
            return sample.data()[(z * size.y + y) * size.x + x];
          };
          if (!std::ranges::all_of(samples, [&](const Array& one) { return std::isfinite(value(one)); }))
            continue;
          Cell& cell = cells[band * count.x + x * count.x / size.x];
          ++cell.voxels;
          for (std::size_t view = 0; view < samples.size(); ++view) cell.sums[view] += value(samples[view]);
        }
      }
    }
  });
  return cells;
}

/// The means of the darkest quarter of the cells, if in each view they vary by little beside its light.
std::vector<double> grounds_of(std::vector<Cell> cells, const std::vector<double>& means) {
  constexpr std::size_t kLeastCells = 8;
  constexpr double kMostUnevenness = 0.06;  // the troughs of a specimen in even layers have 0.1
  const double fullest = std::ranges::max(cells, {}, &Cell::voxels).voxels;
  std::erase_if(cells, [&](const Cell& cell) { return cell.voxels <= fullest / 2; });
  std::ranges::stable_sort(cells, {}, &Cell::level);
  cells.resize(cells.size() / 4);
  if (cells.size() < kLeastCells) return {};
  const auto count = static_cast<double>(cells.size());
  std::vector<double> grounds(means.size());
  for (std::size_t view = 0; view < means.size(); ++view) {
    double variance = 0;
    for (const Cell& cell : cells) grounds[view] += cell.mean(view) / count;
    for (const Cell& cell : cells) variance += std::pow(cell.mean(view) - grounds[view], 2) / count;
    const double light = means[view] - grounds[view];
    if (light <= 1e-6 * std::abs(means[view]) || std::sqrt(variance) > kMostUnevenness * light) return {};
  }
  return grounds;
}

}  // namespace

Brightness Brightness::of(std::span<const Array> samples, int threads) {
  const std::vector<Cell> cells = cells_of(samples, threads);
  Brightness all{.means = std::vector<double>(samples.size()), .grounds = {}};
  for (const Cell& cell : cells) {
    all.voxels += cell.voxels;
    std::ranges::transform(all.means, cell.sums, all.means.begin(), std::plus{});
  }
  for (double& mean : all.means) mean /= std::max(all.voxels, 1.0);
  all.grounds = grounds_of(cells, all.means);
  return all;
}

}  // namespace wavefold::deconvolution::multiview
