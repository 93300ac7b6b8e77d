#pragma once

#include <optional>

#include "wavefold/array.hpp"

namespace wavefold::holography {

struct Unwrapped {
  Array phase;
  /// The 2x2 loops whose wrapped differences do not sum to 0.
  std::int64_t residues;
};

enum class UnwrapMethod : std::uint8_t {
  robust,         ///< Cuts as few turns as it can, where the field is dark or noisy.
  least_squares,  ///< One solve, which spreads errors from any residues.
};

inline constexpr Choices<UnwrapMethod, 2> kUnwrapMethods{
    {{{"robust", UnwrapMethod::robust}, {"least_squares", UnwrapMethod::least_squares}}}};

/// Of a phase in radians, or of a complex field's. NaN is left out, and stays. If it is `congruent`, the
/// result differs from that phase by whole turns; else it is the smooth surface of least squares.
Unwrapped unwrap(const ArrayView& phase, bool congruent = true, const Execution& execution = {},
                 UnwrapMethod method = UnwrapMethod::robust);

enum class Surface : std::uint8_t { plane, quadric };

inline constexpr Choices<Surface, 2> kSurfaces{{{{"plane", Surface::plane}, {"quadric", Surface::quadric}}}};

struct FlattenOptions {
  Surface surface = Surface::plane;
  std::optional<ArrayView> mask{};  ///< The background is where it is above 0.5.
  std::optional<int> border{};  ///< Or so many pixels along each side: by default a tenth of the shorter one.
};

void declare(OptionTable& table, FlattenOptions& options);

/// An unwrapped phase, less the surface that fits its background best.
Array flatten(const ArrayView& phase, const FlattenOptions& options = {}, const Execution& execution = {});

}  // namespace wavefold::holography
