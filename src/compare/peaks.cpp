// Greedy peaks in bounded memory: each sweep over the map gathers the best candidates that are still free.

#include <algorithm>
#include <unordered_map>

#include "blocks/ends.hpp"
#include "compare/filter.hpp"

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

/// The peaks so far, in cells as wide as the radius.
class Taken {
 public:
  explicit Taken(double radius) : radius_(radius), cell_(static_cast<std::int64_t>(radius) + 1) {}

  [[nodiscard]] bool is_free(const Peak& peak) const {
    for (int neighbour = 0; neighbour < 27 && !peaks.empty(); ++neighbour) {
      const auto [first, last] =
          cells_.equal_range(key(peak, {neighbour % 3, neighbour / 3 % 3, neighbour / 9}));
      for (auto entry = first; entry != last; ++entry) {
        double squared = 0;
        for (int axis = 0; axis < 3; ++axis)
          squared += std::pow(peak.position[axis] - peaks[entry->second].position[axis], 2);
        if (squared <= radius_ * radius_) return false;
      }
    }
    return true;
  }

  void add(const Peak& peak) {
    cells_.emplace(key(peak, {1, 1, 1}), peaks.size());
    peaks.push_back(peak);
  }

  std::vector<Peak> peaks;

 private:
  [[nodiscard]] std::uint64_t key(const Peak& peak, std::array<int, 3> offset) const {
    std::uint64_t mixed = 0;
    for (int axis = 0; axis < 3; ++axis) mixed = mixed * 2097169 + peak.position[axis] / cell_ + offset[axis];
    return mixed;
  }

  double radius_;
  std::int64_t cell_;
  std::unordered_multimap<std::uint64_t, std::size_t> cells_;
};

constexpr std::size_t kCandidatesPerSweep = 1 << 17;

/// The best free voxels above the cut-off, in order.
std::vector<Peak> sweep(const blocks::Input& score, const Box& inner, double cutoff, const Taken& taken) {
  std::vector<Peak> candidates;
  std::optional<Peak> weakest;
  const auto keep_best = [&] {
    std::ranges::sort(candidates, comes_first);
    if (candidates.size() < kCandidatesPerSweep) return;
    candidates.resize(kCandidatesPerSweep);
    weakest = candidates.back();
  };
  const Extent first = engine::corner_of(inner.origin);
  const Extent size = extent_of(inner.shape);
  const BlockGrid slabs = slabs_of(score.shape());
  for (std::int64_t part = 0; part < slabs.size(); ++part) {
    const Box slab = slabs[part].core;
    const Array values = to_host(score.read(slab).front().voxels);
    const Extent corner = engine::corner_of(slab.origin);
    for_each_voxel(extent_of(slab.shape), [&](std::int64_t index, int z, int y, int x) {
      if (!(values.data()[index] > cutoff)) return;
      const auto is_within = [](int at, int start, int length) { return at >= start && at < start + length; };
      const Peak peak{{corner.x + x, corner.y + y, corner.z + z}, values.data()[index]};
      if (!is_within(corner.z + z, first.z, size.z) || !is_within(corner.y + y, first.y, size.y) ||
          !is_within(corner.x + x, first.x, size.x) || (weakest && !comes_first(peak, *weakest)) ||
          !taken.is_free(peak))
        return;
      candidates.push_back(peak);
      if (candidates.size() == 2 * kCandidatesPerSweep) keep_best();
    });
  }
  keep_best();
  return candidates;
}

std::vector<Peak> peaks_of(const blocks::Input& score, const PeakOptions& options,
                           const WarningCallback& warning) {
  require_image(score.shape(), "the score map");
  require(options.radius >= 0 && options.radius < 1e6, "the peaks' radius cannot be {}", options.radius);
  require(!std::isnan(options.cutoff) && options.limit >= 0,
          "the cut-off must be a number, and the limit 0 or more");
  Box inner = Box::whole(score.shape());
  for (std::size_t axis = 0; axis < inner.shape.size(); ++axis) {
    inner.origin[axis] = inner.shape[axis] > 1 ? static_cast<std::int64_t>(std::ceil(options.radius)) : 0;
    inner.shape[axis] = std::max<std::int64_t>(0, inner.shape[axis] - 2 * inner.origin[axis]);
  }
  Taken taken(options.radius);
  for (bool more = true; more;) {
    const std::vector<Peak> candidates = sweep(score, inner, options.cutoff, taken);
    for (const Peak& peak : candidates) {
      if (std::ssize(taken.peaks) < options.limit && taken.is_free(peak)) taken.add(peak);
    }
    more = candidates.size() == kCandidatesPerSweep && std::ssize(taken.peaks) < options.limit;
  }
  if (element_count(inner.shape) == 0) {
    warn(warning, formatted("no voxel of {} is {} from the faces, so none is picked; give a smaller `radius`",
                            shape_text(score.shape()), std::ceil(options.radius)));
  } else if (taken.peaks.empty() && options.limit > 0) {
    warn(warning,
         "no score is above the cut-off; if the particles' contrast is not the template's, `invert=True` "
         "helps");
  }
  return std::move(taken.peaks);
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

std::vector<Peak> find_peaks(const ArrayView& score, const PeakOptions& options,
                             const WarningCallback& warning) {
  return peaks_of(score, options, warning);
}

std::vector<Peak> find_peaks(const Source& score, const PeakOptions& options,
                             const WarningCallback& warning) {
  return peaks_of(score, options, warning);
}

}  // namespace wavefold::compare
