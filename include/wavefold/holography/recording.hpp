#pragma once

// From a camera's frames to a complex field. A background may be a stack, whose mean is taken.

#include "wavefold/holography/propagate.hpp"

namespace wavefold::holography {

struct Background {
  std::optional<ArrayView> frames{};
  std::optional<ArrayView> dark{};
  bool phase_only =
      false;  ///< Takes only the background's phase from a complex field, as when it is speckled.
};

void declare(OptionTable& table, Background& background);

/// (frames - dark) / (background - dark). Where the divisor is under a tenth of its mean, the ratio goes over
/// to its usual level. It is real if they all are.
Array divide_background(const ArrayView& frames, const Background& background,
                        const Execution& execution = {});

struct Carrier {
  RowCol<double> frequency;  ///< In cycles per pixel, in the half plane where fy < 0, or fy = 0 and fx < 0.
  /// The power around it over that at the same distance in other directions. An in-line hologram has about 1.
  double prominence;

  double contrast =
      0;  ///< The sideband's RMS over the frame's mean. A camera's own patterns have under 0.01.

  [[nodiscard]] bool stands_out() const { return prominence > 4 && contrast > 0.015; }
};

/// The strongest frequency beyond `exclude` cycles per pixel, to a fraction of a bin.
Carrier find_carrier(const ArrayView& frame, double exclude = 0.05, const Execution& execution = {});

enum class Aberration : std::uint8_t { automatic, none };

inline constexpr Choices<Aberration, 2> kAberrations{
    {{{"auto", Aberration::automatic}, {"none", Aberration::none}}}};

struct Sideband {
  /// By default it is found, in the background if there is one.
  std::optional<RowCol<double>> carrier{};
  /// Takes the opposite one, which has the conjugate field: it negates the phase and the depth. By default a
  /// reconstruction decides, unless the carrier is given.
  std::optional<bool> conjugate{};
  std::optional<double>
      radius{};       ///< In cycles per pixel; by default a third of the carrier, or less near Nyquist.
  bool soft = false;  ///< Blurs the disc's edge by a fifth of its radius.
  /// Inverts only the block around the disc. The field then has fewer, larger pixels, with the same first
  /// one.
  bool crop = false;
  bool periodic = false;  ///< The frames truly repeat, so they are neither padded nor fitted.
  Aberration aberration =
      Aberration::automatic;  ///< Whether a reconstruction takes a quadric out of the phase.

  [[nodiscard]] bool is_described() const { return carrier || conjugate == true || radius || soft || crop; }
};

void declare(OptionTable& table, Sideband& sideband);

/// The field in the sideband of an off-axis frame, or of each of a stack, divided by the background's. Pixels
/// that are NaN are left out.
Array demodulate(const ArrayView& frames, const Sideband& sideband = {}, const Background& background = {},
                 const Execution& execution = {});

/// O conj R, from three or more frames |O + R exp(i shift)|^2. Shifts are in radians, by default even.
Array phase_shift(const ArrayView& frames, const std::vector<double>& shifts = {},
                  const Execution& execution = {});

/// Shifts that are only roughly known, from the frames' own fringes. The first comes back as 0.
std::vector<double> estimate_shifts(const ArrayView& frames, std::vector<double> start = {},
                                    int iterations = 30, const Execution& execution = {});

struct TwinOptions {
  int iterations = 50;
  std::optional<ArrayView> support{};  ///< The object is clear where this is not above 0.5.
};

void declare(OptionTable& table, TwinOptions& options);

/// The transmission of a sparse, absorbing object from its in-line hologram, divided by the background and by
/// its median. The twin image fades as the object is forbidden any gain.
Array remove_twin(const ArrayView& hologram, double depth, const Optics& optics,
                  const TwinOptions& options = {}, const Execution& execution = {},
                  const ProgressCallback& progress = {});

}  // namespace wavefold::holography
