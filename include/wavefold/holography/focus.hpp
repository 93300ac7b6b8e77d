#pragma once

// Finding the depth of an object. An interval's ends may come in either order.

#include <array>

#include "wavefold/holography/propagate.hpp"

namespace wavefold::holography {

using Interval = std::array<double, 2>;

/// T(v) is sqrt(deviation / mean).
enum class Metric : std::uint8_t {
  tog,       ///< T of the magnitude of the complex field's gradient. Any object has its maximum in focus.
  gradient,  ///< The mean squared gradient of the amplitude: greatest for an absorbing object, least for a
             ///< clear one.
  tamura,    ///< T of the amplitude: the same.
  l1,        ///< The mean amplitude: the other way round.
  peak,      ///< The largest amplitude, for particles on a dark field.
};

inline constexpr Choices<Metric, 5> kMetrics{{{{"tog", Metric::tog},
                                               {"gradient", Metric::gradient},
                                               {"tamura", Metric::tamura},
                                               {"l1", Metric::l1},
                                               {"peak", Metric::peak}}}};

enum class Extreme : std::uint8_t { max, min };

inline constexpr Choices<Extreme, 2> kExtremes{{{{"max", Extreme::max}, {"min", Extreme::min}}}};

struct FocusOptions {
  Metric metric = Metric::tog;
  Extreme extreme = Extreme::max;
  std::optional<Box> roi{};  ///< Where the score is taken; the whole field is propagated.
  int samples = 41;          ///< Of the scan, which is then refined to a thousandth of a step.
  Propagation propagation{};
};

void declare(OptionTable& table, FocusOptions& options);

struct Focus {
  double depth = 0;
  std::vector<double> depths{};  ///< Of the scan.
  std::vector<double> scores{};
  bool at_end = false;  ///< The best of the scan is its first or last, and a warning says so.
};

double focus_metric(const ArrayView& field, Metric metric, const Execution& execution = {});

Focus autofocus(const ArrayView& field, Interval interval, const Optics& optics,
                const FocusOptions& options = {}, const Execution& execution = {},
                const ProgressCallback& progress = {});

struct SharpnessOptions {
  int steps = 100;       ///< One more depth than this is tried.
  double threshold = 0;  ///< For the differences, in the field's unit.
};

void declare(OptionTable& table, SharpnessOptions& options);

/// Openholo's search: Brenner's gradient of the real part after unpadded Fresnel propagation. It needs an
/// object that is real in focus. The depth is NaN if no difference reaches the threshold.
Focus depth_by_sharpness(const ArrayView& field, Interval interval, const Optics& optics,
                         const SharpnessOptions& options = {}, const Execution& execution = {},
                         const ProgressCallback& progress = {});

inline constexpr double kAxisAperture = 0.025;

struct AxisDepth {
  double depth;
  double coherence;  ///< 1 for an ideal hologram. Under 0.1 there is no such object, and a warning says so.
  bool at_end;
};

/// The depth of a real object in one plane, from the phase of U(f) U(-f), which is a tone along f^2. `na` is
/// the aperture of the Gaussian that weights the frequencies.
AxisDepth depth_by_axis_transform(const ArrayView& field, Interval interval, const Optics& optics,
                                  double na = kAxisAperture, const Execution& execution = {});

}  // namespace wavefold::holography
