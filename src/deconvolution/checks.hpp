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

/// Throws an error that gives the count and the first one's position. If the array is a part of a larger one,
/// `origin` says where.
[[noreturn]] void throw_non_finite(const ArrayView& view, std::string_view name, std::int64_t count,
                                   const Shape& origin = {});

/// Checks an image and its output against a plan's shape.
void require_planned(const Shape& planned, const ArrayView& image, const OutputView& out);

/// Throws if voxels that sum to this would overflow a transform.
void require_transformable(double sum, std::string_view name);

/// Throws unless the voxels of `piece`, which start `volume`, are finite. Returns the sum of their positive
/// parts.
double inspect(engine::Backend& backend, const engine::Volume& volume, const ArrayView& piece,
               std::string_view name, const Shape& origin = {});

/// As `inspect`, for a host array and with no back end.
double inspect_on_host(const ArrayView& piece, std::string_view name, const Shape& origin);

}  // namespace wavefold::deconvolution
