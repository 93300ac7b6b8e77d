#include "offsets/checks.hpp"

#include <algorithm>

#include "core/magnitudes.hpp"
#include "offsets/pair_text.hpp"
#include "offsets/scene.hpp"

namespace wavefold::offsets {
namespace {

void check_raster(const Raster& raster, std::string_view name) {
  const Shape& shape = shape_of(raster);
  require(shape.size() == 2 && std::ranges::min(shape) > 0 && std::ranges::max(shape) <= 1 << 28,
          "{} must be an image with two axes, but its shape is {}", name, shape_text(shape));
  const auto* array = std::get_if<ArrayView>(&raster);
  require(array != nullptr ? array->data != nullptr && array->strides.size() == 2
                           : static_cast<bool>(std::get<Source>(raster).read),
          "{} has no data", name);
}

/// Whether some rows spread over the image have a long run of zeros.
bool has_zero_fill(const Raster& image) {
  constexpr int kRows = 8;
  constexpr int kLongRun = 16;
  const Shape& shape = shape_of(image);
  const auto* array = std::get_if<ArrayView>(&image);
  for (int i = 0; i < kRows; ++i) {
    const Box row{{shape[0] * (2 * i + 1) / kRows / 2, 0}, {1, shape[1]}};
    const Array values = to_host(real_or_magnitudes(
        array != nullptr ? copy_to(array->part(row), Device::cpu()) : std::get<Source>(image).read(row)));
    if (!std::ranges::search_n(values.data(), values.data() + values.size(), kLongRun, 0.0F).empty())
      return true;
  }
  return false;
}

}  // namespace

void check_image(const Image& image, std::string_view role, const WarningCallback& warning) {
  check_raster(image.samples, role);
  if (image.mask) {
    check_raster(*image.mask, formatted("{}'s mask", role));
    require(shape_of(*image.mask) == shape_of(image.samples), "{} is {}, but its mask is {}", role,
            shape_text(shape_of(image.samples)), shape_text(shape_of(*image.mask)));
  } else if (warning && image.may_have_fill && !image.nodata && has_zero_fill(image.samples)) {
    warning(formatted(
        "{} has runs of zeros, on whose edges windows match falsely; if they are fill, give `nodata=0`",
        image.name.empty() ? role : image.name));
  }
}

void warn_of_no_window_inside(const Field& field, const Shape& reference, const WarningCallback& warning) {
  const auto is_inside = [&](const Match& match) {
    const Pair end = match.corner + match.window;
    return min(match.corner, {}) == Pair{} && end.row <= reference[0] && end.col <= reference[1];
  };
  const Match& first = field.matches.front();
  if (std::ranges::any_of(field.matches, is_inside)) return;
  warn(warning,
       formatted("no window lies in the reference of {} pixels: the first, of {}, has its corner at row {}, "
                 "column {}",
                 shape_text(reference), pair_text(first.window), first.corner.row, first.corner.col));
}

bool stays_complex(const Image& reference, const Image& secondary, const Options& options,
                   const WarningCallback& warning) {
  const int count =
      (is_complex(dtype_of(reference.samples)) ? 1 : 0) + (is_complex(dtype_of(secondary.samples)) ? 1 : 0);
  const bool detects = options.deramp == Deramp::magnitude || options.prefilter != Prefilter::none;
  if (count == 2 && !detects) return true;
  if (count > 0 && (options.estimator == Estimator::refined || !detects)) {
    warn(warning,
         formatted("{}magnitudes of complex samples are matched; that pulls offsets toward whole pixels by "
                   "up to 0.2, which the covariance leaves out",
                   count == 1 ? "one image is real, so " : ""));
  }
  return false;
}

void warn_of_equal_windows(const Field& field, const WarningCallback& warning) {
  const auto is_exact = [](const Match& match) { return std::abs(match.estimate.covariance.rows) < 1e-9F; };
  if (std::ranges::any_of(field.matches, is_exact)) {
    warn(warning,
         "some windows are the same in both images, so their classic variance is 0 or nearly so; do not use "
         "it as a weight");
  }
}

void warn_of_failures(std::int64_t matched, std::int64_t at_border, const WarningCallback& warning) {
  if (matched == 0) warn(warning, "no window has a reliable match");
  if (at_border > matched / 4)
    warn(warning,
         "many peaks lie on the border of the search range; try a larger `search`, or `coarse_search`");
}

}  // namespace wavefold::offsets
