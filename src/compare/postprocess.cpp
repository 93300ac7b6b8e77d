#include <algorithm>

#include "compare/filter.hpp"
#include "compare/half_maps.hpp"

namespace wavefold::compare {
namespace {

class Postprocessor {
 public:
  Postprocessor(const ArrayView& half1, const ArrayView& half2, const PostprocessOptions& options,
                const Execution& execution)
      : halves_(half1, half2, options.pixel_size, execution),
        options_(options),
        execution_(execution),
        shape_(half1.shape),
        home_(half1.device) {}

  Postprocessed run() {
    choose_mask();
    if (mask_) result_.masked = curve_of_halves(mask_.get());
    result_.unmasked = curve_of_halves(nullptr);
    if (!mask_) result_.masked = result_.unmasked;
    result_.corrected = result_.masked;
    if (mask_) correct_for_mask();
    choose_curve();
    spectra_.reset();
    if (options_.sharpen) sharpen_mean(*options_.sharpen);
    return std::move(result_);
  }

 private:
  void choose_mask() {
    require(!options_.mask || !options_.auto_mask, "a mask is given, so none can be made");
    if (options_.mask) {
      require_same_shape(shape_, "a half map", options_.mask->shape, "the mask");
      mask_ = processor_.soft_mask(*options_.mask, &result_.mask_fraction);
    } else if (options_.auto_mask) {
      MaskOptions made = *options_.auto_mask;
      if (made.low_pass == 0) made.low_pass = std::max(3.0, 15 / options_.pixel_size);
      halves_.write_mean(volumes_.get(), 1);
      mask_ = mask_of(processor_, processor_.of(volumes_.get(), halves_.batch.extent), made);
      result_.mask_fraction = processor_.check_mask(processor_.of(mask_.get(), halves_.batch.extent));
    }
    if (!mask_) return;
    result_.mask = processor_.result(mask_.get(), shape_, home_);
    halves_.drop_levels(mask_.get());
  }

  Curve curve_of_halves(const float* mask) {
    halves_.write_both(volumes_.get(), mask);
    return curve_of_volumes();
  }

  Curve curve_of_volumes() {
    processor_.queue().forward(halves_.batch, volumes_.get(), spectra_.get());
    const Bin* second = spectra_.get() + halves_.one().half().voxels();
    Curve curve = shells_.curve(shells_.sums(processor_, spectra_.get(), second));
    curve.correlation[0] = 1;
    return curve;
  }

  /// The spectra are those of the unmasked halves.
  void correct_for_mask() {
    constexpr double kRandomizeBelow = 0.8;
    int from = result_.unmasked.resolution(kRandomizeBelow).shell + 1;
    if (const auto given = options_.randomize_from) {
      require(*given >= 2 * options_.pixel_size,
              "phases cannot be randomised from {} Å, beyond the Nyquist limit of {} Å", *given,
              2 * options_.pixel_size);
      from =
          std::max(1, static_cast<int>(shortest_side(halves_.batch.extent) * options_.pixel_size / *given));
    } else if (from == shells_.count()) {
      return warn(execution_.warning,
                  "the unmasked curve never falls below 0.8, so no phases are randomised; are the halves "
                  "independent?");
    }
    randomize(processor_, halves_.batch, spectra_.get(), volumes_.get(), from, options_.seed);
    processor_.queue().each(halves_.batch, Multiply{volumes_.get(), volumes_.get(), mask_.get()});
    result_.randomized = curve_of_volumes();
    result_.randomized_from = from;
    result_.corrected.correlation =
        corrected_for_mask(result_.masked.correlation, result_.randomized.correlation, from);
  }

  void choose_curve() {
    const Resolution with_mask = result_.corrected.resolution();
    const Resolution without = result_.unmasked.resolution();
    result_.masked_resolution = with_mask.at_shell * options_.pixel_size;
    result_.uses_mask = mask_ && (options_.force_mask || with_mask.shell >= without.shell);
    if (!result_.uses_mask) result_.corrected = result_.unmasked;
    const Resolution final = result_.corrected.resolution();
    result_.resolution = final.at_shell * options_.pixel_size;
    if (with_mask.shell < without.shell) {
      warn(execution_.warning,
           formatted("the mask lowers the resolution from {:.4g} Å to {:.4g} Å; the {} curve is used",
                     without.at_shell * options_.pixel_size, result_.masked_resolution,
                     result_.uses_mask ? "masked" : "unmasked"));
    }
    if (result_.uses_mask && result_.randomized_from && result_.randomized.correlation[final.shell] > 0.1) {
      warn(execution_.warning, formatted("with random phases the curve is still {:.2g} at the final "
                                         "resolution: the mask may be too sharp or too tight",
                                         result_.randomized.correlation[final.shell]));
    }
  }

  void sharpen_mean(const SharpenOptions& options) {
    float* map = volumes_.get();
    halves_.write_mean(map, halves_.unit);
    result_.sharpened =
        sharpen_in_place(processor_, map, halves_.batch.extent, halves_.unit, result_.corrected.correlation,
                         options_.pixel_size, options, execution_.warning);
    result_.sharpened.map = processor_.result(map, shape_, home_);
    if (!mask_) return;
    processor_.queue().each(halves_.one(), Multiply{map, map, mask_.get()});
    result_.sharpened_masked = processor_.result(map, shape_, home_);
  }

  HalfMaps halves_;
  const VolumeProcessor& processor_ = halves_.processor;
  const PostprocessOptions& options_;
  const Execution& execution_;
  Shape shape_;
  Device home_;
  Shells shells_{halves_.batch.extent, {.counting = Counting::relion}};
  Scratch<float> volumes_ = processor_.volumes(halves_.batch);
  Scratch<Bin> spectra_ = processor_.spectra(halves_.batch);
  Scratch<float> mask_;
  Postprocessed result_;
};

}  // namespace

void randomize(const VolumeProcessor& processor, Batch halves, Bin* spectra, float* volumes, int from,
               std::uint64_t seed) {
  processor.queue().each(
      halves.half(),
      RandomizePhases{spectra, Frequencies::per_voxel(halves.extent, shortest_side(halves.extent)),
                      1.0 * from, seed, 1 / static_cast<float>(halves.voxels_per_item())});
  processor.queue().inverse(halves, spectra, volumes);
}

std::vector<double> corrected_for_mask(std::vector<double> masked, const std::vector<double>& randomized,
                                       int from) {
  for (std::size_t shell = from + 2; shell < masked.size(); ++shell)
    masked[shell] = randomized[shell] < 1 ? (masked[shell] - randomized[shell]) / (1 - randomized[shell]) : 0;
  return masked;
}

Postprocessed postprocess(const ArrayView& half1, const ArrayView& half2, const PostprocessOptions& options,
                          const Execution& execution) {
  return Postprocessor(half1, half2, options, execution).run();
}

}  // namespace wavefold::compare
