#include "compare/shells.hpp"

namespace wavefold::compare {
namespace {

/// Needs three shells. Amplitudes are those of a transform that divides by N, as in RELION.
std::optional<GuinierFit> fit_guinier(const std::vector<double>& amplitudes,
                                      const std::vector<float>& weights, double per_shell, double fit_from,
                                      double unit) {
  Moments points{};
  for (std::size_t shell = 1; shell < amplitudes.size(); ++shell) {
    const double frequency = static_cast<double>(shell) * per_shell;
    const double amplitude = unit * weights[shell] * amplitudes[shell];
    if (frequency * fit_from >= 1 - 1e-12 && amplitude > 0)
      points.add(frequency * frequency, std::log(amplitude));
  }
  if (points.count < 3) return std::nullopt;
  const double slope = points.scatter_ab() / points.scatter_a();
  return GuinierFit{slope, points.mean_b() - slope * points.mean_a(), std::abs(points.correlation())};
}

}  // namespace

std::vector<float> fsc_weights(const std::vector<double>& correlation) {
  constexpr double kNoSignal = 1e-4;
  std::vector<float> weights(correlation.size(), 0);
  for (std::size_t shell = 0; shell < weights.size() && correlation[shell] >= kNoSignal; ++shell)
    weights[shell] = static_cast<float>(std::sqrt(2 * correlation[shell] / (1 + correlation[shell])));
  return weights;
}

Sharpened sharpen_in_place(const VolumeProcessor& processor, float* map, Extent size, double unit,
                           const std::vector<double>& correlation, double pixel_size,
                           const SharpenOptions& options, const WarningCallback& warning) {
  const Shells shells(size, {.counting = Counting::relion});
  require(std::ssize(correlation) == shells.count(), "the map has {} shells, but the curve has {}",
          shells.count(), correlation.size());
  require(options.fit_from > 0 && options.low_pass.value_or(1) > 0, "a resolution must be positive");
  const Batch batch{1, size};
  const double side = shortest_side(size);
  const double per_voxel = unit / static_cast<double>(batch.voxels());
  const Scratch<Bin> spectrum = processor.spectra(batch);
  processor.queue().forward(batch, map, spectrum.get());

  std::vector<float> weights = fsc_weights(correlation);
  Sharpened result{.map = {}, .bfactor = options.bfactor.value_or(0)};
  if (!options.bfactor) {
    result.fit = fit_guinier(shells.mean_amplitudes(processor, spectrum.get()), weights,
                             1 / (side * pixel_size), options.fit_from, per_voxel);
    result.bfactor = result.fit ? 4 * result.fit->slope : 0;
    if (!result.fit)
      warn(warning, formatted("fewer than three shells beyond {} Å have signal, so no B factor is fitted; "
                              "`bfactor` gives one",
                              options.fit_from));
  }
  const double bfactor = result.bfactor / (pixel_size * pixel_size);
  require(std::abs(bfactor) < 16 * 40, "a B factor of {} is beyond what float32 can apply at {} Å per pixel",
          result.bfactor, pixel_size);
  for (float& weight : weights) weight *= static_cast<float>(per_voxel);
  const double cutoff = options.low_pass ? std::round(side * pixel_size / *options.low_pass) : INFINITY;
  processor.queue().each(batch.half(),
                         WeighShells{spectrum.get(), processor.queue().upload(weights).get(), shells.count(),
                                     Frequencies::per_voxel(size), side, bfactor, cutoff});
  processor.queue().inverse(batch, spectrum.get(), map);
  return result;
}

Sharpened sharpen(const ArrayView& map, const std::vector<double>& correlation, double pixel_size,
                  const SharpenOptions& options, const Execution& execution) {
  require_image(map.shape, "the map");
  require_pixel_size(pixel_size);
  const VolumeProcessor processor(execution, map.device);
  const Resident resident = processor.bring(map);
  const Scaling scaling = Scaling::unit_power(processor.finite_moments(resident, "the map"));
  const Scratch<float> volume = processor.floats(resident, scaling);
  Sharpened result = sharpen_in_place(processor, volume.get(), extent_of(map.shape), scaling.unit,
                                      correlation, pixel_size, options, execution.warning);
  result.map = processor.result(volume.get(), map.shape, map.device);
  return result;
}

}  // namespace wavefold::compare
