#pragma once

// Stacks from a light sheet through which the stage moves obliquely.

#include <cstdint>

#include "wavefold/array.hpp"
#include "wavefold/choices.hpp"

namespace wavefold {

enum class SkewAxis : std::uint8_t { x, y };

inline constexpr Choices<SkewAxis, 2> kSkewAxes{{{{"x", SkewAxis::x}, {"y", SkewAxis::y}}}};

struct DeskewOptions {
  /// Pixels along x from one plane to the next: step cos(angle) / pixel, with the instrument's sign.
  double shear = 0;
  double fill = 0;              ///< Where there is no data.
  bool rotate = false;          ///< Levels the coverslip too. The voxels are then cubes of one pixel.
  double angle = 31.5;          ///< In degrees, between the sheet and the coverslip; used to `rotate`.
  SkewAxis axis = SkewAxis::x;  ///< With y, all that is said here holds with the last two axes exchanged.
};

void declare(OptionTable& table, DeskewOptions& options);

/// The shear of a stage `step` at `angle` degrees, for pixels of size `pixel`.
double shear_of(double step, double angle, double pixel);

/// Without a rotation it is (nz, ny, nx + ceil(|shear| nz)).
Shape deskewed_shape(const Shape& stack, const DeskewOptions& options);

/// out[z, y, X] = stack[z, y, X - nX/2 + nx/2 - shear (z - nz/2)], interpolated linearly. The result is
/// float32, in the memory of the device that holds the stack; "automatic" works there too. Rows of different
/// y are independent.
Array deskew(const ArrayView& stack, const DeskewOptions& options, const Execution& execution = {});

/// The same, without a rotation, for the planes from `first` on of a stack of `depth` planes.
Array deskew_planes(const ArrayView& planes, std::int64_t first, std::int64_t depth,
                    const DeskewOptions& options, const Execution& execution = {});

namespace psf {

/// An upright PSF as the raw stack sees it, so that the stack can be deconvolved before it is deskewed.
Array skew(const ArrayView& psf, double shear, SkewAxis axis = SkewAxis::x);

}  // namespace psf

}  // namespace wavefold
