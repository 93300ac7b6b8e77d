#include <numeric>

#include "compare/filter.hpp"
#include "core/memory.hpp"

namespace wavefold::compare {
namespace {

/// The least float32 that is not below it.
float float_from(double level) {
  const auto nearest = static_cast<float>(level);
  return nearest < level ? std::nextafter(nearest, INFINITY) : nearest;
}

/// The level that best splits sorted values in two (Otsu).
double otsu_level(const std::vector<float>& sorted) {
  const auto count = static_cast<double>(sorted.size());
  const double mean = std::reduce(sorted.begin(), sorted.end(), 0.0, std::plus<double>{}) / count;
  double below = 0;
  double best = -1;
  double level = sorted.back();
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    below += sorted[i - 1];
    const auto n = static_cast<double>(i);
    const double excess = below - n * mean;
    const double between = excess * excess / (n * (count - n));
    if (between <= best) continue;
    best = between;
    level = (sorted[i - 1] + sorted[i]) / 2.0;
  }
  return level;
}

/// The median distance from `center`: the least that holds half of the sorted values.
double median_deviation(const std::vector<float>& sorted, double center) {
  double least = INFINITY;
  for (std::size_t first = 0, last = sorted.size() / 2; last < sorted.size(); ++first, ++last)
    least = std::min(least, std::max(center - sorted[first], sorted[last] - center));
  return least;
}

/// The solvent is the median, and the particle is the side with the longer tail. The threshold lies halfway
/// to Otsu's level, or nearer to it if the solvent's noise needs that.
MarkSeeds automatic_seeds(const VolumeProcessor& processor, float* map, std::int64_t voxels) {
  constexpr double kNoiseSigmas = 4;
  constexpr double kSigmasPerMedianDeviation = 1.4826;
  const Batch drawn{1, {1, 1, static_cast<int>(std::min<std::int64_t>(voxels, 1 << 18))}};
  const Scratch<float> on_device = processor.volumes(drawn);
  processor.queue().each(drawn, DrawSample{on_device.get(), map, voxels});
  std::vector<float> sample = processor.queue().download_sorted(on_device.get(), drawn.extent.x);
  const double skew = std::transform_reduce(sample.begin(), sample.end(), 0.0, std::plus{},
                                            [center = double{sample[sample.size() / 2]}](float value) {
                                              return (value - center) * (value - center) * (value - center);
                                            });
  if (skew < 0) {
    std::ranges::reverse(sample);
    for (float& value : sample) value = -value;
  }
  const double solvent = sample[sample.size() / 2];
  const double contrast = otsu_level(sample) - solvent;
  require(contrast > 0, "no particle stands out from the solvent, so a mask or a threshold is needed");
  const double noise = kSigmasPerMedianDeviation * median_deviation(sample, solvent);
  return {map, skew < 0 ? -1.0F : 1.0F,
          float_from(solvent + std::clamp(kNoiseSigmas * noise, contrast / 2, contrast))};
}

/// The map without its periods under `period` voxels, in this scaling.
Scratch<float> low_passed(const VolumeProcessor& processor, const Resident& map, Scaling scaling,
                          double period) {
  const Batch batch = map.batch();
  const double shell = 1.0 / shortest_side(batch.extent);
  const Scratch<Bin> spectrum = processor.spectrum(map, scaling);
  processor.queue().each(
      batch.half(),
      LowPass{spectrum.get(), batch.extent, static_cast<float>(std::max(shell, 1 / period - shell)),
              static_cast<float>(2 * shell), 1 / static_cast<float>(batch.voxels())});
  Scratch<float> smooth = processor.volumes(batch);
  processor.queue().inverse(batch, spectrum.get(), smooth.get());
  return smooth;
}

/// Turns zeros among infinities into each voxel's squared distance from the nearest zero. Those from `limit`
/// on may be too large.
void find_distances(const VolumeProcessor& processor, Scratch<float>& volume, Extent size, double limit) {
  Scratch<float> other = processor.volumes({1, size});
  const auto along = [&](Extent axis, std::int64_t stride, int length) {
    const auto reach = static_cast<int>(std::min<double>(std::ceil(limit), length)) - 1;
    if (reach < 1) return;
    processor.queue().each({1, size}, NearestAlong{other.get(), volume.get(), axis, stride, length, reach});
    std::swap(volume, other);
  };
  along({0, 0, 1}, 1, size.x);
  along({0, 1, 0}, size.x, size.y);
  along({1, 0, 0}, std::int64_t{size.y} * size.x, size.z);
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

Scratch<float> mask_of(const VolumeProcessor& processor, const Resident& map, const MaskOptions& options) {
  require(options.extend >= 0 && options.edge >= 0 && options.low_pass >= 0,
          "the mask's extension, edge and low-pass cannot be negative");
  engine::Queue& queue = processor.queue();
  const Batch batch = map.batch();
  const Moments own = processor.finite_moments(map, "the map");
  const Scaling scaling = options.low_pass > 0 ? Scaling::standard(own) : Scaling{};
  Scratch<float> mask =
      options.low_pass > 0 ? low_passed(processor, map, scaling, options.low_pass) : processor.floats(map);
  if (const auto threshold = options.threshold) {
    const float level = float_from((*threshold - scaling.level) / scaling.unit);
    const double largest =
        queue.reduce(batch, Extremes{processor.of(mask.get(), batch.extent).elements})[0].most;
    require(largest >= level, "the mask is empty: its threshold is {}, but the map reaches only {}",
            *threshold, static_cast<float>(scaling.level + scaling.unit * largest));
    queue.each(batch, MarkSeeds{mask.get(), 1, level});
  } else {
    queue.each(batch, automatic_seeds(processor, mask.get(), batch.voxels()));
  }
  find_distances(processor, mask, batch.extent, options.extend);
  // Squared distances are whole numbers.
  const double farthest = std::max(std::ceil(options.extend * options.extend) - 1, 0.0);
  queue.each(batch, MarkSeeds{mask.get(), -1, -static_cast<float>(std::min(farthest, 1e30))});
  find_distances(processor, mask, batch.extent, options.edge);
  queue.each(batch, SoftenEdge{mask.get(), options.edge});
  return mask;
}

Array soft_mask(const ArrayView& map, const MaskOptions& options, const Execution& execution) {
  require_image(map.shape, "the map");
  const VolumeProcessor processor(execution, map.device);
  return processor.result(mask_of(processor, processor.bring(map), options).get(), map.shape, Device::cpu());
}

}  // namespace wavefold::compare
