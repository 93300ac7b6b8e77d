// Greedy peaks in bounded memory: each sweep over the map gathers the best candidates that are still free.

#include "compare/peaks.hpp"

#include <algorithm>

#include "compare/bricks.hpp"
#include "compare/filter.hpp"
#include "compare/neighbors.hpp"

namespace wavefold::compare {
namespace {

/// By score, and then in C order.
bool comes_first(const Peak& a, const Peak& b) {
  if (a.score != b.score) return a.score > b.score;
  const auto place = [](const Peak& peak) {
    return std::array{peak.position[2], peak.position[1], peak.position[0]};
  };
  return place(a) < place(b);
}

Vector place_of(const Peak& peak) {
  Vector place{};
  std::ranges::copy(peak.position, place.begin());
  return place;
}

/// Whether none of a voxel's neighbours is higher.
bool is_summit(const Array& values, Extent at) {
  const Extent size = extent_of(values.shape());
  const auto near = [&](int i) {
    const Extent other =
        per_axis([](int own, int step, int length) { return std::clamp(own + step - 1, 0, length - 1); }, at,
                 Extent{i / 9, i / 3 % 3, i % 3}, size);
    return values.data()[(std::int64_t{other.z} * size.y + other.y) * size.x + other.x];
  };
  for (int i = 0; i < 27; ++i) {
    if (near(i) > near(13)) return false;
  }
  return true;
}

constexpr std::size_t kCandidatesPerSweep = 1 << 17;

/// The `most` best free voxels above the cut-off, in order.
std::vector<Peak> sweep(const blocks::Input& score, const Box& inner, double cutoff, bool only_summits,
                        std::size_t most, const Neighbors& taken) {
  std::vector<Peak> candidates;
  std::optional<Peak> weakest;
  const auto keep_best = [&] {
    std::ranges::sort(candidates, comes_first);
    if (candidates.size() < most) return;
    candidates.resize(most);
    weakest = candidates.back();
  };
  const Extent first = engine::corner_of(inner.origin);
  const Extent size = extent_of(inner.shape);
  const BlockGrid slabs = slabs_of(score.shape());
  for (std::int64_t part = 0; part < slabs.size(); ++part) {
    CancelScope::poll();
    const Box slab = slabs[part].core;
    const Box around = grown_within(slab, only_summits ? Extent{1, 1, 1} : Extent{}, score.shape());
    const Array values = to_host(score.read(around).front().voxels);
    const Extent corner = engine::corner_of(around.origin);
    const auto holds = [](const Extent& start, const Extent& length, const Peak& peak) {
      const auto [x, y, z] = peak.position;
      return z >= start.z && z < start.z + length.z && y >= start.y && y < start.y + length.y &&
             x >= start.x && x < start.x + length.x;
    };
    const Extent slab_first = engine::corner_of(slab.origin);
    const Extent slab_size = extent_of(slab.shape);
    for_each_voxel(extent_of(around.shape),
                   [&, all = values.data()](std::int64_t index, int z, int y, int x) {
                     if (!(all[index] > cutoff)) return;
                     const Peak peak{{corner.x + x, corner.y + y, corner.z + z}, all[index]};
                     if (!holds(first, size, peak) || !holds(slab_first, slab_size, peak) ||
                         (weakest && !comes_first(peak, *weakest)) ||
                         (only_summits && !is_summit(values, {z, y, x})) || taken.any_near(place_of(peak)))
                       return;
                     candidates.push_back(peak);
                     if (candidates.size() == 2 * most) keep_best();
                   });
  }
  keep_best();
  return candidates;
}

/// The voxels that lie so far from the faces.
Box clear_of_faces(const Shape& shape, double radius) {
  Box inner = Box::whole(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    inner.origin[axis] = shape[axis] > 1 ? static_cast<std::int64_t>(std::ceil(radius)) : 0;
    inner.shape[axis] = std::max<std::int64_t>(0, shape[axis] - 2 * inner.origin[axis]);
  }
  return inner;
}

std::vector<Peak> peaks_of(const blocks::Input& score, const PeakOptions& options, bool only_summits) {
  require_image(score.shape(), "the score map");
  require(options.radius >= 0 && options.radius < 1e6, "the peaks' radius cannot be {}", options.radius);
  require(!std::isnan(options.cutoff) && options.limit >= 0,
          "the cut-off must be a number, and the limit 0 or more");
  const std::size_t most = options.limit == 1 ? 1 : kCandidatesPerSweep;
  std::vector<Peak> peaks;
  Neighbors taken(options.radius);
  for (bool more = true; more;) {
    const std::vector<Peak> candidates = sweep(score, clear_of_faces(score.shape(), options.radius),
                                               options.cutoff, only_summits, most, taken);
    for (const Peak& peak : candidates) {
      if (std::ssize(peaks) < options.limit && !taken.any_near(place_of(peak)))
        taken.add(place_of(peaks.emplace_back(peak)));
    }
    more = candidates.size() == most && std::ssize(peaks) < options.limit;
  }
  return peaks;
}

}  // namespace

double score_cutoff(double sigma, double trials, double false_positives) {
  require(false_positives > 0, "the number of false positives must be positive, not {}", false_positives);
  // erfc(x) = 2 false_positives / trials, by bisection.
  double low = 0;
  double high = 30;
  for (int round = 0; round < 60; ++round)
    (std::erfc((low + high) / 2) > 2 * false_positives / trials ? low : high) = (low + high) / 2;
  return sigma * std::numbers::sqrt2 * low;
}

void warn_of_no_pick(const Shape& shape, double radius, const WarningCallback& warning) {
  if (element_count(clear_of_faces(shape, radius).shape) > 0)
    return warn(warning, "no score is above the cut-off, so nothing is picked");
  warn(warning, formatted("no voxel of {} is {} from the faces, so none is picked; give a smaller `radius`",
                          shape_text(shape), std::ceil(radius)));
}

std::vector<Peak> find_summits(const blocks::Input& score, const PeakOptions& options) {
  return peaks_of(score, options, true);
}

std::vector<Peak> find_peaks(const ArrayView& score, const PeakOptions& options,
                             const WarningCallback& warning) {
  std::vector<Peak> peaks = peaks_of(score, options, false);
  if (peaks.empty() && options.limit > 0) warn_of_no_pick(score.shape, options.radius, warning);
  return peaks;
}

}  // namespace wavefold::compare
