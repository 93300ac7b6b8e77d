#include "deconvolution/checks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "deconvolution/kernels/steps.hpp"
#include "engine/lengths.hpp"

namespace wavefold::deconvolution {

Extent checked_extent(const Shape& shape, std::string_view name) {
  require(!shape.empty() && shape.size() <= 3, "{} has {} axes (shape {}), but it must have 1 to 3", name,
          shape.size(), shape_text(shape));
  require(element_count(shape) > 0, "{} is empty (shape {})", name, shape_text(shape));
  require(std::ranges::max(shape) <= engine::kLongestAxis,
          "{} has shape {}, but no axis may be longer than {}", name, shape_text(shape),
          engine::kLongestAxis);
  return engine::extent_of(shape);
}

Extent checked_extent(const ArrayView& view, std::string_view name) {
  const Extent extent = checked_extent(view.shape, name);
  require(view.data != nullptr && view.strides.size() == view.shape.size(),
          "{} needs data and one stride for each axis", name);
  return extent;
}

void require_same_axes(const Shape& image, const Shape& kernel, std::string_view kernel_name) {
  require(image.size() == kernel.size(), "{} has {} axes (shape {}), but the image has {} (shape {})",
          kernel_name, kernel.size(), shape_text(kernel), image.size(), shape_text(image));
}

void require_lengths(const std::vector<double>& lengths, std::size_t axes, std::string_view name) {
  require(lengths.size() == axes, "{} has {} values, but there are {} axes", name, lengths.size(), axes);
  for (const double length : lengths) {
    require(std::isfinite(length) && length > 0, "{} must be positive and finite, not {}", name, length);
  }
}

void throw_non_finite(const ArrayView& view, std::string_view name, std::int64_t count, const Shape& origin) {
  Array storage;
  const ArrayView on_host = view_on_host(view, storage);
  const auto length = view.shape.back();
  std::vector<float> line(length);
  std::int64_t first = 0;
  for (std::int64_t row = 0; first == row * length && first < element_count(view.shape); ++row) {
    read_row(on_host, row, line.data());
    first += std::ranges::find_if(line, [](float value) { return !std::isfinite(value); }) - line.begin();
  }
  std::string position;
  for (auto axis = std::ssize(view.shape) - 1; axis >= 0; first /= view.shape[axis--]) {
    position = formatted("{}{}{}", first % view.shape[axis] + (origin.empty() ? 0 : origin[axis]),
                         position.empty() ? "" : ", ", position);
  }
  throw ArgumentError(formatted("{} has {}{} (NaN, infinite or beyond float32), {} at ({})", name,
                                origin.empty() ? "" : "at least ", counted(count, "non-finite value"),
                                origin.empty() ? "the first" : "one", position));
}

void require_planned(const Shape& planned, const ArrayView& image, const OutputView& out) {
  checked_extent(image, "the image");
  require(image.shape == planned, "the image has shape {}, but the plan is for {}", shape_text(image.shape),
          shape_text(planned));
  require(out.data != nullptr && out.shape == planned, "the output has shape {}, but it needs memory for {}",
          shape_text(out.shape), shape_text(planned));
}

void require_transformable(double sum, std::string_view name) {
  require(sum < 1e36,
          "the magnitudes in {} sum to {}, which overflows float32 transforms; scale it down, or replace its "
          "fill values",
          name, sum);
}

double inspect(engine::Backend& backend, const engine::Volume& volume, const ArrayView& piece,
               std::string_view name, const Shape& origin) {
  using engine::Inspect;
  backend.map(engine::AnyStep(Step{Inspect{volume.ref}}).summed(), engine::extent_of(piece.shape));
  const engine::Sums sums = backend.sums();
  if (Array storage; !std::isfinite(sums[Inspect::kMagnitudeSum]))
    inspect_on_host(view_on_host(piece, storage), name, origin);
  require_transformable(sums[Inspect::kMagnitudeSum] / Inspect::kShrink, name);
  return sums[Inspect::kPositiveSum];
}

double inspect_on_host(const ArrayView& piece, std::string_view name, const Shape& origin) {
  std::vector<float> line(piece.shape.back());
  double sum = 0;
  std::int64_t bad = 0;
  for (std::int64_t row = 0, rows = element_count(piece.shape) / std::ssize(line); row < rows; ++row) {
    read_row(piece, row, line.data());
    bad += std::ranges::count_if(line, [](float value) { return !std::isfinite(value); });
    sum += std::transform_reduce(line.begin(), line.end(), 0.0, std::plus{},
                                 [](double value) { return std::max(value, 0.0); });
  }
  if (bad > 0) throw_non_finite(piece, name, bad, origin);
  return sum;
}

}  // namespace wavefold::deconvolution
