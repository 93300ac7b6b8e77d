#include "offsets/checks.hpp"

#include <algorithm>
#include <numeric>

#include "core/devices.hpp"
#include "offsets/fill.hpp"
#include "offsets/pair_text.hpp"
#include "offsets/traits.hpp"

namespace wavefold::offsets {
void check_shape(const Shape& shape, std::string_view name, bool is_stack) {
  require(shape.size() == (is_stack ? 3 : 2) && std::ranges::min(shape) > 0 &&
              std::ranges::max(shape) <= kFarthest,
          "{} must be {}, but its shape is {}{}", name,
          is_stack ? "a stack with three axes" : "an image with two axes", shape_text(shape),
          shape.size() == 3 && !is_stack ? "; `stack` takes its first axis for pairs of equal motion" : "");
}

namespace {

void check_raster(const Raster& raster, std::string_view name) {
  const Shape& shape = shape_of(raster);
  check_shape(shape, name, shape.size() == 3);
  const auto* array = std::get_if<ArrayView>(&raster);
  require(array != nullptr ? array->data != nullptr && array->strides.size() == shape.size()
                           : static_cast<bool>(std::get<Source>(raster).read),
          "{} has no data", name);
}

}  // namespace

void check_image(const Image& image, std::string_view role) {
  check_raster(image.samples, role);
  if (!image.mask) return;
  check_raster(*image.mask, formatted("{}'s mask", role));
  const Shape& shape = shape_of(image.samples);
  const Shape& mask = shape_of(*image.mask);
  require(mask == shape || (mask.size() == 2 && plane_size(mask) == plane_size(shape)),
          "{} is {}, but its mask is {}", role, shape_text(shape), shape_text(mask));
}

void check_shapes(const Shape& reference, const Shape& secondary, const Options& options) {
  check_shape(reference, "the reference", options.stack);
  check_shape(secondary, "the secondary", options.stack);
  require(layers_of(reference) == layers_of(secondary),
          "a stack needs a secondary for each reference, but the reference is {} and the secondary {}",
          shape_text(reference), shape_text(secondary));
  if (!options.stable_mask) return;
  const Shape& mask = shape_of(*options.stable_mask);
  require(mask.size() == 2 && plane_size(mask) == plane_size(reference),
          "`stable_mask` is {}, but the reference is {}", shape_text(mask), pair_text(plane_size(reference)));
}

void warn_of_fill(const PartFinder& find, Pair size, std::string_view role, const WarningCallback& warning) {
  const std::vector<Region> sample = Traits::sample_of(size);
  const Image& image = find(sample.front()).image;
  if (!warning || !image.may_have_fill || image.nodata) return;
  FillTally tally;
  for (const Region region : sample) tally.add(FillTally::of(find(region), region));
  if (const std::vector<float> values = tally.found(); !values.empty()) {
    warning(formatted(
        "{} has patches of {}, on whose edges windows match falsely; if they are fill, give `nodata={}`",
        image.name.empty() ? role : image.name, values.front(), values.front()));
  }
}

void warn_of_no_window_inside(const Field& field, const WarningCallback& warning) {
  const auto is_inside = [&](const Match& match) {
    const Pair end = match.corner + match.window;
    return min(match.corner, {}) == Pair{} && max(end, field.reference_size) == field.reference_size;
  };
  const Match& first = field.matches.front();
  if (std::ranges::any_of(field.matches, is_inside)) return;
  warn(warning,
       formatted("no window lies in the reference of {} pixels: the first, of {}, has its corner at row {}, "
                 "column {}",
                 pair_text(field.reference_size), pair_text(first.window), first.corner.row,
                 first.corner.col));
}

void warn_of_magnitudes(bool is_reference_complex, bool is_secondary_complex, const Options& options,
                        const WarningCallback& warning) {
  const bool is_mixed = is_reference_complex != is_secondary_complex;
  const bool is_asked_for = options.deramp == Deramp::magnitude || options.prefilter != Prefilter::none;
  const bool is_smoothed = options.prefilter == Prefilter::automatic;
  if (!(is_reference_complex || is_secondary_complex) ||
      (options.estimator == Estimator::ampcor && is_asked_for) || (is_smoothed && !is_mixed))
    return;
  warn(warning,
       formatted(
           "{}magnitudes of complex samples are matched; that {}", is_mixed ? "one image is real, so " : "",
           is_smoothed ? "is less precise"
                       : "pulls offsets toward whole pixels by up to 0.2, which the covariance leaves out"));
}

void warn_of_equal_windows(const Field& field, const WarningCallback& warning) {
  const auto is_exact = [](const Match& match) { return std::abs(match.estimate.covariance.rows) < 1e-9F; };
  if (std::ranges::any_of(field.matches, is_exact)) {
    warn(warning,
         "some windows are the same in both images, so their classic variance is 0 or nearly so; do not use "
         "it as a weight");
  }
}

void warn_of_failures(const StatusCounts& counts, const WarningCallback& warning) {
  const std::int64_t all = std::reduce(counts.begin(), counts.end());
  const std::int64_t matched = counts[static_cast<std::size_t>(Status::matched)];
  const std::int64_t at_border = counts[static_cast<std::size_t>(Status::at_border)];
  const auto commonest = std::max_element(counts.begin() + 1, counts.end()) - counts.begin();
  if (2 * matched < all) {
    warn(warning,
         formatted("{} a reliable match; the commonest reason is \"{}\", for {}",
                   matched == 0 ? "no window has" : formatted("only {} of {} windows have", matched, all),
                   kStatusNames.at(commonest), counts.at(commonest)));
  }
  if (at_border > matched / 4 &&
      5 * at_border > all - matched + counts[static_cast<std::size_t>(Status::weak)])
    warn(warning,
         "many peaks lie on the border of the search range; try a larger `search`, or `coarse_search`");
}

}  // namespace wavefold::offsets
