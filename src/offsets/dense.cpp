#include <algorithm>

#include "core/text.hpp"
#include "offsets/passes.hpp"

namespace wavefold::offsets {
namespace {

void check(const Raster& raster, std::string_view name) {
  const Shape& shape = shape_of(raster);
  require(shape.size() == 2 && std::ranges::min(shape) > 0 && std::ranges::max(shape) <= 1 << 28, name,
          " must be an image with two axes, but its shape is ", shape_text(shape));
  const auto* array = std::get_if<ArrayView>(&raster);
  require(array != nullptr ? array->data != nullptr && array->strides.size() == 2
                           : static_cast<bool>(std::get<Source>(raster).read),
          name, " has no data");
}

void check(const Image& image, std::string_view name) {
  check(image.samples, name);
  if (!image.mask) return;
  check(*image.mask, concat(name, "'s mask"));
  require(shape_of(*image.mask) == shape_of(image.samples), name, " is ", shape_text(shape_of(image.samples)),
          ", but its mask is ", shape_text(shape_of(*image.mask)));
}

/// Tells the user where magnitudes take the place of complex samples to their cost.
bool stays_complex(const Image& reference, const Image& secondary, const Options& options,
                   const WarningCallback& warning) {
  const int count =
      (is_complex(dtype_of(reference.samples)) ? 1 : 0) + (is_complex(dtype_of(secondary.samples)) ? 1 : 0);
  const bool detects = options.deramp == Deramp::magnitude || options.prefilter != Prefilter::none;
  if (count == 2 && !detects) return true;
  if (count > 0 && (options.estimator == Estimator::refined || !detects)) {
    warn(warning,
         concat(count == 1 ? "one image is real, so " : "", "magnitudes of complex samples are matched; ",
                "that pulls offsets toward whole pixels by up to 0.2, which the covariance leaves out"));
  }
  return false;
}

}  // namespace

std::vector<Offset> Field::totals() const {
  std::vector<Offset> offsets(matches.size());
  std::ranges::transform(matches, offsets.begin(), &Match::total);
  return offsets;
}

Field dense(const Image& reference, const Image& secondary, const Options& options,
            const Execution& execution, const ProgressCallback& progress) {
  check(reference, "the reference");
  check(secondary, "the secondary");
  Field field = lay_out(shape_of(reference.samples), options);
  const auto* array = std::get_if<ArrayView>(&reference.samples);
  const blocks::Resources resources(near(execution, array != nullptr ? array->device : Device::cpu()));
  field.workers = resources.devices();
  const Scene scene{reference, secondary, stays_complex(reference, secondary, options, execution.warning)};
  const auto total = static_cast<int>(field.matches.size());
  const auto stay_at = [&](int done) {
    return [&progress, done, total](int /*done*/, int /*total*/) {
      if (progress) progress(done, total);
    };
  };
  if (options.coarse_search) find_gross_offsets(scene, options, resources, field, stay_at(0));
  match_windows(scene, options, Depth::full, resources, field.matches, progress);
  retry_larger(scene, options, resources, field, stay_at(total));

  const auto is_exact = [](const Match& match) { return std::abs(match.estimate.covariance.rows) < 1e-9F; };
  if (const auto exact = std::ranges::count_if(field.matches, is_exact); exact > 0) {
    warn(execution.warning,
         concat(exact, " windows are the same in both images, so their classic variance is 0 ",
                "or nearly so; do not use it as a weight"));
  }
  return field;
}

}  // namespace wavefold::offsets
