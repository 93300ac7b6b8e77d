#pragma once

// Checks of the arrays that convolution and deconvolution are given. `name` is as in "the image".

#include <string_view>

#include "engine/backend.hpp"

namespace wavefold::deconvolution {

/// Throws unless there are 1 to 3 axes, none empty or too long.
engine::Extent checked_extent(const Shape& shape, std::string_view name);
engine::Extent checked_extent(const ArrayView& view, std::string_view name);

void require_same_axes(const Shape& image, const Shape& kernel, std::string_view kernel_name);

/// Throws unless there is one positive, finite length for each axis.
void require_lengths(const std::vector<double>& lengths, std::size_t axes, std::string_view name);

/// Throws an error that gives the count and the first one's position.
[[noreturn]] void throw_non_finite(const ArrayView& view, std::string_view name, std::int64_t count);

/// Checks an image and its output against a plan's shape, and writes the image into the corner of `target`.
/// Returns the mean of its positive parts.
double load_image(engine::Backend& backend, const engine::Volume& target, const Shape& planned,
                  const ArrayView& image, const OutputView& out);

}  // namespace wavefold::deconvolution
