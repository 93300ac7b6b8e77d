#pragma once

// Finding the depth of an object. An interval's ends may come in either order.

#include <array>

#include "wavefold/holography/propagate.hpp"

namespace wavefold::holography {

using Interval = std::array<double, 2>;

/// T(v) is sqrt(deviation / mean).
enum class Metric : std::uint8_t {
  tog,        ///< T of the magnitude of the complex field's gradient. Any object has its maximum in focus.
  gradient,   ///< The mean squared gradient of the amplitude: greatest for an absorbing object, least for a
              ///< clear one.
  tamura,     ///< T of the amplitude: the same.
  l1,         ///< The mean amplitude: the other way round.
  peak,       ///< The largest amplitude, for particles on a dark field.
  automatic,  ///< No score, but the tone of U(f) U(-f) in several bands. It gives a verdict.
};

inline constexpr Choices<Metric, 6> kMetrics{{{{"auto", Metric::automatic},
                                               {"tog", Metric::tog},
                                               {"gradient", Metric::gradient},
                                               {"tamura", Metric::tamura},
                                               {"l1", Metric::l1},
                                               {"peak", Metric::peak}}}};

enum class Extreme : std::uint8_t { max, min };

inline constexpr Choices<Extreme, 2> kExtremes{{{{"max", Extreme::max}, {"min", Extreme::min}}}};

struct FocusOptions {
  Metric metric = Metric::automatic;  ///< Any of the next three turns that into `tog`.
  std::optional<Extreme> extreme{};   ///< By default the maximum.
  std::optional<Box> roi{};           ///< Where the score is taken; the whole field is propagated.
  std::optional<int> samples{};  ///< Of the scan, by default 41. It is refined to a thousandth of a step.
  Propagation propagation{};

  /// Whether a metric is scanned over an interval.
  [[nodiscard]] bool is_scan() const { return metric != Metric::automatic || extreme || roi || samples; }
};

void declare(OptionTable& table, FocusOptions& options);

enum class Verdict : std::uint8_t {
  given,
  found,
  uncertain,  ///< The depth is the best guess.
  none,       ///< The depth is 0.
};

inline constexpr Choices<Verdict, 4> kVerdicts{{{{"given", Verdict::given},
                                                 {"found", Verdict::found},
                                                 {"uncertain", Verdict::uncertain},
                                                 {"none", Verdict::none}}}};

struct Focus {
  double depth = 0;
  std::vector<double> depths{};  ///< Of the curve that decided: a scan, a tone or an alignment.
  std::vector<double> scores{};
  bool at_end = false;  ///< The best depth is an end of the interval, and a warning says so.
  Verdict verdict = Verdict::given;
  double depth_of_field = 0;  ///< Of the band that gave the tone.
};

/// Warns if the verdict is `uncertain` or `none`.
void check_focus(const Focus& focus, const WarningCallback& warning);

double focus_metric(const ArrayView& field, Metric metric, const Execution& execution = {});

Focus autofocus(const ArrayView& field, Interval interval, const Optics& optics,
                const FocusOptions& options = {}, const Execution& execution = {},
                const ProgressCallback& progress = {});

/// The same with no interval. A real array is an in-line hologram, whose depth is positive.
Focus autofocus_anywhere(const ArrayView& field, const Optics& optics, const FocusOptions& options = {},
                         const Execution& execution = {}, const ProgressCallback& progress = {});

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
