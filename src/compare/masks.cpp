#include <numeric>

#include "compare/filter.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"

namespace wavefold::compare {
namespace {

/// min over j of line[j] + (i - j)^2, by the lower envelope of those parabolas (Felzenszwalb and
/// Huttenlocher).
class Envelope {
 public:
  void apply(std::span<float> line) {
    parabolas_.clear();
    for (int j = 0; j < std::ssize(line); ++j) {
      if (line[j] == INFINITY) continue;
      const double height = line[j] + 1.0 * j * j;
      double start = -INFINITY;
      for (; !parabolas_.empty(); parabolas_.pop_back(), start = -INFINITY) {
        const Parabola& last = parabolas_.back();
        start = (height - last.height) / (2 * (j - last.center));
        if (start > last.start) break;
      }
      parabolas_.push_back({j, height, start});
    }
    auto lowest = parabolas_.begin();
    for (int i = 0; i < std::ssize(line) && !parabolas_.empty(); ++i) {
      while (lowest + 1 != parabolas_.end() && lowest[1].start < i) ++lowest;
      line[i] = static_cast<float>(lowest->height + 1.0 * i * (i - 2 * lowest->center));
    }
  }

 private:
  struct Parabola {
    int center;
    double height;  ///< At 0.
    double start;   ///< From here on it is the lowest.
  };
  std::vector<Parabola> parabolas_;
};

/// Turns zeros among infinities into each voxel's squared distance from the nearest zero.
void squared_distances(const Array& volume, int threads) {
  constexpr std::int64_t kLinesAtOnce = 16;  // a cache line of each row
  std::int64_t stride = volume.size();
  for (const std::int64_t length : volume.shape()) {
    stride /= length;
    const std::int64_t lines = volume.size() / length;
    parallel_for(ceil_div(lines, kLinesAtOnce), threads, [&](std::int64_t task, int /*worker*/) {
      std::vector<float*> starts;
      for (std::int64_t line = task * kLinesAtOnce; line < std::min(lines, (task + 1) * kLinesAtOnce); ++line)
        starts.push_back(volume.data() + line / stride * stride * length + line % stride);
      std::vector<float> tile(starts.size() * length);
      const auto for_tile = [&](const auto& copy) {
        for (std::int64_t i = 0; i < length; ++i) {
          for (std::size_t line = 0; line < starts.size(); ++line)
            copy(tile[line * length + i], starts[line][i * stride]);
        }
      };
      for_tile([](float& own, float stored) { own = stored; });
      Envelope envelope;
      for (std::size_t line = 0; line < starts.size(); ++line)
        envelope.apply(std::span(tile).subspan(line * length, length));
      for_tile([](float own, float& stored) { stored = own; });
    });
  }
}

/// The level that best splits sorted values in two (Otsu).
double otsu_level(const std::vector<float>& sorted) {
  const auto count = static_cast<double>(sorted.size());
  const double total = std::accumulate(sorted.begin(), sorted.end(), 0.0);
  double below = 0;
  double best = -1;
  double level = sorted.back();
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    below += sorted[i - 1];
    const auto n = static_cast<double>(i);
    const double between = std::pow(below - n * total / count, 2) / (n * (count - n));
    if (between > best) level = (sorted[i - 1] + sorted[i]) / 2.0;
    best = std::max(best, between);
  }
  return level;
}

/// The solvent is the median, and the particle is the side with the longer tail: if that is the dark one, the
/// map is negated. The threshold lies halfway to Otsu's level, or nearer to it if the solvent's noise needs
/// that.
double automatic_threshold(std::span<float> map) {
  constexpr double kNoiseSigmas = 4;
  constexpr double kSigmasPerMedianDeviation = 1.4826;
  std::vector<float> sample(std::min<std::size_t>(map.size(), 1 << 18));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = map[i * 2654435761U % map.size()];  // a prime
  const auto median = [](std::vector<float>& values) {
    std::ranges::sort(values);
    return double{values[values.size() / 2]};
  };
  double skew = 0;
  for (const double center = median(sample); const float value : sample) skew += std::pow(value - center, 3);
  if (skew < 0) {
    for (float& value : map) value = -value;
    for (float& value : sample) value = -value;
  }
  const double solvent = median(sample);
  const double contrast = otsu_level(sample) - solvent;
  require(contrast > 0, "no particle stands out from the solvent, so a mask or a threshold is needed");
  for (float& value : sample) value = static_cast<float>(std::abs(value - solvent));
  return solvent +
         std::clamp(kNoiseSigmas * kSigmasPerMedianDeviation * median(sample), contrast / 2, contrast);
}

Array low_passed(const ArrayView& map, double period, const Execution& execution) {
  if (period == 0) {
    const VolumeProcessor processor = VolumeProcessor::beside(map, execution.threads);
    static_cast<void>(processor.finite_moments(processor.bring(map), "the map"));
    return to_host(map);
  }
  const double shell = 1.0 / shortest_side(extent_of(map.shape));
  const Band band{.high = std::max(shell, 1 / period - shell), .high_edge = 2 * shell};
  const Array smooth = filtered(map, {.band = band}, execution);
  return smooth.device().is_cuda() ? to_host(smooth) : smooth;
}

}  // namespace

Array sphere(const Shape& shape, double radius, double edge) {
  require_image(shape, "the sphere");
  require(radius >= 0 && edge >= 0, "a sphere's radius and edge cannot be negative, as {} or {} is", radius,
          edge);
  Array mask = make_result(shape, Device::cpu(), "making a sphere");
  const Extent size = extent_of(shape);
  for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
    const auto squared = [](int at, int length) { return std::pow(at - (length >> 1), 2); };
    const double distance = std::sqrt(squared(z, size.z) + squared(y, size.y) + squared(x, size.x));
    mask.data()[index] = static_cast<float>(cosine_edge(distance - radius, edge));
  });
  return mask;
}

void require_mask(const ArrayView& mask, double least, int threads) {
  const VolumeProcessor processor = VolumeProcessor::beside(mask, threads);
  static_cast<void>(processor.check_mask(processor.bring(mask), least));
}

Array filling_sphere(const Shape& shape) {
  const int reach = shortest_side(extent_of(shape)) / 2;
  const double edge = std::min(3.0, reach / 4.0);
  return sphere(shape, reach - edge, edge);
}

Array soft_mask(const ArrayView& map, const MaskOptions& options, const Execution& execution) {
  require_image(map.shape, "the map");
  require(options.extend >= 0 && options.edge >= 0 && options.low_pass >= 0,
          "the mask's extension, edge and low-pass cannot be negative");
  const int threads = resolve_threads(execution.threads);
  Array mask = low_passed(map, options.low_pass, execution);
  const std::span voxels(mask.data(), mask.size());
  const double threshold = options.threshold ? *options.threshold : automatic_threshold(voxels);
  const float largest = std::ranges::max(voxels);
  require(largest >= threshold, "the mask is empty: its threshold is {}, but the map reaches only {}",
          threshold, largest);
  for (float& voxel : voxels) voxel = voxel >= threshold ? 0 : INFINITY;
  squared_distances(mask, threads);
  for (float& voxel : voxels) voxel = voxel == 0 || voxel < options.extend * options.extend ? 0 : INFINITY;
  squared_distances(mask, threads);
  for (float& voxel : voxels) voxel = static_cast<float>(cosine_edge(std::sqrt(double{voxel}), options.edge));
  return mask;
}

}  // namespace wavefold::compare
