#pragma once

// The pointwise mathematics of convolution and Richardson-Lucy, for every device.
// The image sits at the start of a periodic grid, so the padding before it is the grid's end.

#include <variant>

#include "deconvolution/kernels/measurement_steps.hpp"
#include "deconvolution/kernels/multiview_steps.hpp"
#include "deconvolution/kernels/total_variation.hpp"
#include "engine/basic_steps.hpp"

namespace wavefold::deconvolution {

using engine::AxisMap;
using engine::Extent;
using engine::PerAxis;
using engine::StepUse;
using engine::VolumeRef;

/// y = max(floor, x + momentum (x - previous x)): where an iteration starts from. It is formed anew wherever
/// it is needed, which saves a volume and its traffic.
struct Extrapolate {
  static constexpr StepUse kUse = StepUse::fused;
  VolumeRef current;
  VolumeRef previous;
  float momentum;
  float floor;
  VolumeRef kept{};  ///< Gets y, for total variation, which reads it many times.

  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE Pack ahead(Pack x, Pack before, float by) const {
    return max(x + by * (x - before), floor);
  }
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    using Pack = decltype(site.columns());
    return std::array{site.load(current), momentum > 0 ? site.load(previous) : Pack(0.0F)};
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack keep(const Site& site, Pack y) const {
    if (kept) site.store(kept, y);
    return y;
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack /*value*/, const std::array<Pack, 2>& both) const {
    return keep(site, ahead(both[0], both[1], momentum));
  }
};

/// Takes H y and gives d / (H y + background) - 1. The 1 is left out because the back projection of the rest
/// is small, and so is its rounding error. It gives 0 for a voxel that is left out, and never less for a
/// saturated one, which was at least that bright.
struct Ratio {
  static constexpr StepUse kUse = StepUse::fused;
  static constexpr int kSpikes = 0;  ///< A sum that is positive if a ratio is too large for float16.
  VolumeRef data;
  float background;
  float least_model;
  float ceiling;

  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE Pack model(Pack blurred) const {
    return max(blurred + background, least_model);
  }
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    return site.load(data);
  }
  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE Pack excess(Pack blurred, Pack measured) const {
    const Pack plain = measured / model(blurred) - 1.0F;
    return if_less(measured, 0.0F, 0.0F, if_less(measured, ceiling, plain, max(plain, 0.0F)));
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack blurred, Pack measured) const {
    const Pack result = excess(blurred, measured);
    if (any_less(Pack(kWidestFloat16Range), result))
      site.add(kSpikes, max(result - kWidestFloat16Range, 0.0F));
    return result;
  }
};

/// `Ratio`, and the sum over the image of the I-divergence d ln(d / m) - d + m, where m = H y + background.
struct JudgedRatio {
  static constexpr StepUse kUse = StepUse::fused;
  static constexpr int kDivergence = 0;
  Ratio ratio;
  Extent image;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack blurred) const {
    const Pack d = ratio.fetch(site);
    if (site.z < image.z && site.y < image.y) {
      const Pack m = ratio.model(blurred);
      const Pack divergence = if_less(d, 0.0F, 0.0F, d * log(max(d / m, 1e-30F)) - (d - m));
      site.add(kDivergence, if_less(site.columns(), static_cast<float>(image.x), divergence, 0.0F));
    }
    return ratio.excess(blurred, d);
  }
};

/// `Ratio`, and the sums of w (m - d)^2 over the hidden voxels and over the fitted ones that are not
/// saturated.
struct HeldOutRatio {
  static constexpr StepUse kUse = StepUse::fused;
  static constexpr int kHidden = 0;
  static constexpr int kFitted = 1;
  Ratio ratio;
  VolumeRef weights;  ///< Row 0 of each plane is its w.

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack blurred) const {
    const Pack datum = ratio.fetch(site);
    const Pack d = if_less(datum, kEmptyDatum, kHiddenDatum - datum, datum);
    const Pack error = ratio.model(blurred) - d;
    const Pack loss = if_less(d, 0.0F, 0.0F, site.load(weights, site.z, 0) * error * error);
    site.add(kHidden, if_less(datum, 0.0F, loss, 0.0F));
    site.add(kFitted, if_less(datum, 0.0F, 0.0F, if_less(d, ratio.ceiling, loss, 0.0F)));
    return ratio.excess(blurred, datum);
  }
};

/// The sum of w (x - mean)^2 over the fitted voxels.
struct Spread {
  static constexpr StepUse kUse = StepUse::map_only;
  static constexpr int kSquares = 0;
  VolumeRef estimate;
  VolumeRef data;
  VolumeRef weights;  ///< Rows 0 and 1 of each plane are its w and its mean.

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack away = site.load(estimate) - site.load(weights, site.z, 1);
    site.add(kSquares, if_less(site.load(data), 0.0F, 0.0F, site.load(weights, site.z, 0) * away * away));
    return value;
  }
};

/// Indexes an axis of a table in which the `skipped` entries after `first` equal it and are left out.
struct FoldedAxis {
  int first = 0;
  int skipped = 0;

  WAVEFOLD_INLINE int operator()(int index) const {
    if (index <= first) return index;
    return index > first + skipped ? index - skipped : first;
  }
};

/// Takes c, the back projection of `Ratio`, and makes the new estimate x = y (1 + W c). Gives the y of the
/// next iteration.
struct Update {
  static constexpr StepUse kUse = StepUse::fused;
  Extrapolate start;
  VolumeRef next;  ///< May be either volume of `start`, or a third.
  float next_momentum;
  VolumeRef gain;  ///< W, if it is not 1; a gain of 0 marks a voxel that the data does not see.
  FoldedAxis gain_z;
  FoldedAxis gain_y;

  template <class Pack>
  struct Inputs {
    Pack x;
    Pack before;
    Pack weight;
  };
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site, bool needs_previous) const {
    using Pack = decltype(site.columns());
    return Inputs<Pack>{site.load(start.current), needs_previous ? site.load(start.previous) : Pack(0.0F),
                        gain ? site.load(gain, gain_z(site.z), gain_y(site.y)) : Pack(1.0F)};
  }
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    return fetch(site, start.momentum > 0);
  }
  template <class Pack>
  [[nodiscard]] WAVEFOLD_INLINE Pack start_from(const Inputs<Pack>& inputs) const {
    return start.ahead(inputs.x, inputs.before, start.momentum);
  }
  template <class Pack>
  WAVEFOLD_INLINE static Pack factor_of(Pack correction, const Inputs<Pack>& inputs) {
    return if_less(0.0F, inputs.weight, 1.0F + inputs.weight * correction, 0.0F);
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack finish(const Site& site, Pack estimate, const Inputs<Pack>& inputs) const {
    site.store(next, estimate);
    return start.ahead(estimate, inputs.x, next_momentum);
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack correction, const Inputs<Pack>& inputs) const {
    return finish(site, max(start_from(inputs) * factor_of(correction, inputs), start.floor), inputs);
  }
};

/// An `Update` that starts from the damped y of total variation, or measures the momentum of Biggs-Andrews.
struct FullUpdate {
  static constexpr StepUse kUse = StepUse::fused;
  static constexpr int kCorrelation = 0;  ///< Of this change x - y with the last one.
  static constexpr int kLastNorm = 1;     ///< Of the last change with itself.
  Update update;
  VolumeRef damped;  ///< It may be absent.
  bool measures;     ///< From the estimates before, of which `update.next` still holds the oldest.
  float last_momentum;

  template <class Pack>
  struct Inputs {
    Update::Inputs<Pack> plain;
    Pack damped;
    Pack oldest;
  };
  template <class Site>
  [[nodiscard]] WAVEFOLD_INLINE auto fetch(const Site& site) const {
    using Pack = decltype(site.columns());
    return Inputs<Pack>{update.fetch(site, measures), damped ? site.load(damped) : Pack(0.0F),
                        last_momentum > 0 ? site.load(update.next) : Pack(0.0F)};
  }
  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack correction, const Inputs<Pack>& inputs) const {
    const Pack y = update.start_from(inputs.plain);  // not known unless it `measures`, or has no momentum
    const Pack estimate =
        max((damped ? inputs.damped : y) * Update::factor_of(correction, inputs.plain), update.start.floor);
    if (measures) {
      const Pack last_change =
          inputs.plain.x - update.start.ahead(inputs.plain.before, inputs.oldest, last_momentum);
      site.add(kCorrelation, (estimate - y) * last_change);
      site.add(kLastNorm, last_change * last_change);
    }
    return update.start.keep(site, update.finish(site, estimate, inputs.plain));
  }
};

/// The steps that stand between an iteration's convolutions.
using IterationStep = std::variant<Extrapolate, Ratio, JudgedRatio, HeldOutRatio, Update, FullUpdate>;

/// Runs one of those from a volume to another, for a convolution that takes several transforms.
struct Unfused {
  static constexpr StepUse kUse = StepUse::map_only;
  IterationStep step;
  VolumeRef source;  ///< Zeros if it is absent.
  VolumeRef target;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack filtered = source ? site.load(source) : Pack(0.0F);
    engine::visit_step<StepUse::map_only>(
        step, [&](const auto& one) { site.store(target, engine::run_step(one, site, filtered)); });
    return value;
  }
};

/// Copies or adds a volume to another, times a weight for each plane.
struct Layer {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef source;
  VolumeRef target;
  VolumeRef tents{};  ///< A row of each plane is its weight; 1 if it is absent.
  int row = 0;
  bool adds = false;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    const Pack layer = tents ? site.load(tents, site.z, row) * site.load(source) : site.load(source);
    site.store(target, adds ? site.load(target) + layer : layer);
    return value;
  }
};

/// Moves each plane along x by its own shift, with linear interpolation.
struct Shear {
  static constexpr StepUse kUse = StepUse::map_only;
  VolumeRef source;
  VolumeRef target;
  int width;      ///< Of the source.
  double offset;  ///< Voxel (z, y, x) shows the source at x + offset - shear (z + first).
  double shear;
  double first;
  float fill;

  template <class Site, class Pack>
  WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
    constexpr double kRounding = 1e-9;  // a whole shift must not lose a column
    const double shift = offset - shear * (site.z + first);
    const int truncated = static_cast<int>(shift);
    const int whole =
        truncated + (shift + kRounding >= truncated + 1 ? 1 : 0) - (shift + kRounding < truncated ? 1 : 0);
    const int next = shift - whole > kRounding ? 1 : 0;
    const auto sample = [&](int step) {
      const auto column = [&](int x) {
        return x + whole >= 0 && x + whole + next < width ? x + whole + step : -1;
      };
      return site.gather(source, site.z, site.y, column, fill);
    };
    const Pack left = sample(0);
    site.store(target, left + static_cast<float>(shift - whole) * (sample(next) - left));
    return value;
  }
};

using Step = std::variant<engine::Extend, engine::Store, engine::Fill, engine::Inspect, Extrapolate, Ratio,
                          JudgedRatio, HeldOutRatio, Update, FullUpdate, Unfused, Layer, Spread, Encode,
                          CountBetween, Decode, Measured, CoverToGain, FillGaps, TotalVariation, Shear,
                          multiview::ViewRatio, multiview::ViewUpdate, multiview::Calibrate, multiview::Tally,
                          multiview::Share, multiview::Blend, multiview::Quotient, multiview::Raise>;

}  // namespace wavefold::deconvolution
