#include "compare/filter.hpp"

#include "compare/tilt_weight.hpp"

namespace wavefold::compare {
namespace {

void apply_wedge(TiltRange range, Extent size, float* weights) {
  require(range.low >= -90 && range.low < range.high && range.high <= 90,
          "the tilt range must rise within -90 to 90 degrees, not from {} to {}", range.low, range.high);
  const Extent half = Batch{1, size}.half().extent;
  std::vector<bool> measured;
  for_each_voxel({half.z, 1, half.x}, [&](std::int64_t /*index*/, int z, int /*y*/, int x) {
    const double tilt =
        std::atan2(1.0 * engine::signed_index(z, size.z) / size.z, 1.0 * x / size.x) * 180 / std::numbers::pi;
    measured.push_back((z == 0 && x == 0) || (tilt >= range.low - 1e-9 && tilt <= range.high + 1e-9));
  });
  for_each_voxel(half, [&](std::int64_t index, int z, int /*y*/, int x) {
    if (!measured[std::int64_t{z} * half.x + x]) weights[index] = 0;
  });
}

void apply_band(const Band& band, Extent size, float* weights) {
  require(band.low >= 0 && band.low < band.high,
          "the band must rise from 0 or more, not from {} to {} cycles per voxel", band.low, band.high);
  require(band.low_edge >= 0 && band.high_edge >= 0, "the band's edges cannot be negative");
  const auto frequencies = Frequencies::per_voxel(size);
  for_each_voxel(Batch{1, size}.half().extent, [&](std::int64_t index, int z, int y, int x) {
    const double f = std::sqrt(frequencies.squared(z, y, x));
    weights[index] *= static_cast<float>(cosine_edge(band.low - f, std::min(band.low_edge, band.low)) *
                                         cosine_edge(f - band.high, band.high_edge));
  });
}

void apply_volume(const ArrayView& given, const Shape& shape, float* weights) {
  require_image(given.shape, "the weight volume");
  const Extent half = Batch{1, extent_of(shape)}.half().extent;
  const Extent stored = extent_of(given.shape);
  require(stored == half || stored == extent_of(shape),
          "the weight volume is {}, but the volume that it weights is {}", shape_text(given.shape),
          shape_text(shape));
  const Array values = to_host(given);
  const auto frequencies = Frequencies::per_voxel(extent_of(shape));
  Totals<2> inner{};
  Totals<2> corners{};
  for_each_voxel(half, [&](std::int64_t index, int z, int y, int x) {
    const float value = values.data()[(std::int64_t{z} * stored.y + y) * stored.x + x];
    require(std::isfinite(value), "the weight volume has voxels that are not finite");
    weights[index] *= value;
    const double squared = frequencies.squared(z, y, x);
    if (squared < 0.2 * 0.2 || squared > 0.6 * 0.6)
      (squared < 0.2 * 0.2 ? inner : corners).merge({std::abs(value), 1});
  });
  require(inner.sum[0] * corners.sum[1] >= 0.02 * corners.sum[0] * inner.sum[1],
          "the weight volume seems to be centred, but its zero frequency must be at index 0");
}

/// A coefficient and its opposite must weigh the same where both are stored, or a real volume turns complex.
void symmetrize(Extent size, float* weights) {
  const int columns = size.x / 2 + 1;
  for_each_voxel({size.z, size.y, size.x % 2 == 0 ? 2 : 1},
                 [&](std::int64_t /*index*/, int z, int y, int side) {
                   const auto at = [&](int kz, int ky) -> float& {
                     return weights[(std::int64_t{kz} * size.y + ky) * columns + side * (columns - 1)];
                   };
                   float& opposite = at(engine::opposite_index(z, size.z), engine::opposite_index(y, size.y));
                   at(z, y) = opposite = (at(z, y) + opposite) / 2;
                 });
}

}  // namespace

Array weights_of(const Filter& filter, const Shape& shape) {
  require_image(shape, "the volume");
  Shape half = shape;
  half.back() = half.back() / 2 + 1;
  Array weights(half);
  std::fill_n(weights.data(), weights.size(), 1.0F);
  if (const auto range = tilt_range_of(filter)) {
    weighs_each_tilt(filter) ? apply_tilts(filter, extent_of(shape), weights.data())
                             : apply_wedge(*range, extent_of(shape), weights.data());
  }
  if (filter.band) apply_band(*filter.band, extent_of(shape), weights.data());
  if (filter.weight) apply_volume(*filter.weight, shape, weights.data());
  symmetrize(extent_of(shape), weights.data());
  return weights;
}

Array magnitudes_of(const Array& weights) {
  Array magnitudes(weights.shape());
  std::transform(weights.data(), weights.data() + weights.size(), magnitudes.data(),
                 [](float weight) { return std::abs(weight); });
  return magnitudes;
}

Array filtered(const ArrayView& volume, const Filter& filter, const Execution& execution) {
  const Array weights = weights_of(filter, volume.shape);
  const VolumeProcessor processor(execution, volume.device);
  const Resident resident = processor.bring(volume);
  const Scaling scaling = Scaling::standard(processor.finite_moments(resident, "the map"));
  const Batch batch = resident.batch();
  const Scratch<Bin> spectrum = processor.spectrum(resident, scaling);
  const Scratch<float> voxels = processor.volumes(batch);
  processor.queue().each(batch.half(), Weigh{spectrum.get(), processor.floats(weights).get()});
  processor.queue().inverse(batch, spectrum.get(), voxels.get());
  const double unit = scaling.unit / static_cast<double>(batch.voxels());
  const Scaling back{.level = -scaling.level * weights.data()[0] / unit, .unit = 1 / unit};
  return processor.result(processor.floats(processor.of(voxels.get(), batch.extent), back).get(),
                          volume.shape, volume.device);
}

}  // namespace wavefold::compare
