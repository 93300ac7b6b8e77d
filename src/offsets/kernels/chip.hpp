#pragma once

// Cutting a chip from an image and readying it for interpolation through its spectrum.

#include "offsets/kernels/correlation.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

using engine::phasor;

struct ChipCheck {
  bool has_holes = false;
  float mean = 0;  ///< Of the usable detected samples.
};

/// Copies samples. If it is to `check` them, those that are unusable become the others' mean, or 0 if they
/// are complex.
template <class Team>
WAVEFOLD_INLINE ChipCheck cut_chip(const Team& team, const Patch& patch, Pair corner, Pair size, bool check,
                                   ComplexPlane chip) {
  ChipCheck found;
  if (check || !patch.is_complex()) team.fetch(chip.re, patch.detected_from(corner), size);
  if (check) {
    const auto sums = sum<2>(team, size, [&](const auto& site) {
      const auto value = site(chip.re);
      site.add(0, if_finite(value, 0.0F, 1.0F));
      site.add(1, if_finite(value, value, 0.0F));
    });
    found = {.has_holes = sums[0] > 0, .mean = sums[1] / (static_cast<float>(size.row * size.col) - sums[0])};
    if (found.has_holes) {
      team.each(size, [&](const auto& site) {
        site.set(chip.re, if_finite(site(chip.re), site(chip.re), found.mean));
      });
    }
  }
  if (patch.is_complex()) {
    team.fetch(chip, patch.parts.from(corner - patch.origin), size);
  } else {
    team.each(size, [&](const auto& site) { site.set(chip.im, 0.0F); });
  }
  return found;
}

/// Copies real samples without their least-squares plane, whose steps at the chip's edges would ring.
/// Unusable ones become 0.
template <class Team>
WAVEFOLD_INLINE ChipCheck cut_level_chip(const Team& team, Plane samples, Pair size, ComplexPlane chip) {
  team.fetch(chip.re, samples, size);
  const Offset middle = size.as<float>() / 2;
  const auto sums = sum<9>(team, size, [&]<class Site>(const Site& site) {
    using Value = ValueOf<Site>;
    const Value given = site(chip.re);
    const Value present = if_finite(given, 1.0F, 0.0F);
    const Value value = if_finite(given, given, 0.0F);
    const Value y = present * (static_cast<float>(site.y) - middle.row);
    const Value x = present * (site.columns() - middle.col);
    const std::array<Value, 9> terms{present, y, x, value, y * y, x * x, y * x, value * y, value * x};
    engine::unroll<9>([&](auto i) { site.add(i, terms[i]); });
  });
  const float count = max(sums[0], 1.0F);
  const Offset center = Offset{sums[1], sums[2]} / count;
  const float mean = sums[3] / count;
  const float yy = sums[4] - sums[1] * center.row + 1e-3F;
  const float xx = sums[5] - sums[2] * center.col + 1e-3F;
  const float yx = sums[6] - sums[1] * center.col;
  const Offset pull = Offset{sums[7], sums[8]} - center * sums[3];
  const Offset slope = Offset{xx * pull.row - yx * pull.col, yy * pull.col - yx * pull.row} /
                       max(yy * xx - yx * yx, 1e-3F * yy * xx);
  team.each(size, [&](const auto& site) {
    const auto rest = site(chip.re) - mean -
                      slope.row * (static_cast<float>(site.y) - middle.row - center.row) -
                      (site.columns() - (middle.col + center.col)) * slope.col;
    site.set(chip, {if_finite(rest, rest, 0.0F), 0.0F});
  });
  return {.has_holes = sums[0] < static_cast<float>(size.row * size.col), .mean = 0};
}

/// Whether a sample from `first` to `last` is unusable.
WAVEFOLD_INLINE bool has_hole(Plane detected, Pair first, Pair last) {
  bool found = false;
  for (int y = first.row; y <= last.row; ++y) {
    for (int x = first.col; x <= last.col; ++x) found = found || !is_finite(detected(y, x));
  }
  return found;
}

/// The middle of a complex image's spectrum, in radians for each pixel.
struct Carrier {
  Offset step{};
  float drift = 0;  ///< By how much the step down grows with each row.
};

/// Moves a complex chip's spectrum to the middle of the band, so that interpolation pads where it is empty.
class Deramper {
 public:
  Deramper() = default;
  Deramper(Workspace& workspace, Pair largest_chip, const Options& options)
      : mode_(options.deramp),
        axes_(options.deramp_axes),
        ramps_(workspace.near_complex({2, std::max(largest_chip.row, largest_chip.col)})) {}

  /// The scene's carrier counts only in the automatic mode.
  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, ComplexPlane chip, Pair size, Carrier scene) const {
    if (mode_ == Deramp::none) return;
    const bool down = axes_ != Axes::columns;
    const bool is_automatic = mode_ == Deramp::automatic;
    float drift = is_automatic && down ? scene.drift : 0;
    if (mode_ == Deramp::tops && down) drift = drift_of(team, chip, size);
    if (drift != 0) multiply_by_ramps(team, chip, size, {}, drift);
    // A band that is nearly full shows its middle only in far more samples than a chip has.
    const auto step = [&](Pair lag, bool has_fallback, float fallback) {
      const Turn own = turn_of(team, chip, size, lag);
      return has_fallback && own.correlation <= 0.1F ? fallback : own.angle;
    };
    multiply_by_ramps(team, chip, size,
                      {down ? step({1, 0}, is_automatic && drift == 0, scene.step.row) : 0,
                       axes_ != Axes::rows ? step({0, 1}, is_automatic, scene.step.col) : 0},
                      0);
  }

 private:
  /// Of sum v[n + lag] conj(v[n]).
  struct Turn {
    float angle;
    float correlation;
  };

  template <class Team>
  WAVEFOLD_INLINE static Turn turn_of(const Team& team, ComplexPlane values, Pair size, Pair lag) {
    const auto [re, im, power] = sum<3>(team, size - lag, [&](const auto& site) {
      const auto own = site(values);
      const auto product = engine::multiply<true>(site(values.from(lag)), own);
      site.add(0, product.re);
      site.add(1, product.im);
      site.add(2, own.re * own.re + own.im * own.im);
    });
    return {.angle = atan2f(im, re), .correlation = hypotf(re, im) / power};
  }

  /// By how much the phase step between rows grows with each row.
  template <class Team>
  WAVEFOLD_INLINE float drift_of(const Team& team, ComplexPlane chip, Pair size) const {
    const ComplexPlane steps = team[ramps_];
    const ComplexPlane rows = chip.transposed();
    team.each({1, size.row - 1}, [&]<class Site>(const Site& site) {
      Complex<ValueOf<Site>> total{0.0F, 0.0F};
      for (int x = 0; x < size.col; ++x)
        total = total + engine::multiply<true>(site(rows.from({0, 1}), x), site(rows, x));
      site.set(steps, total);
    });
    // Scaled, as the products of these sums are fourth powers of the samples.
    const auto [norm] = sum<1>(team, {1, size.row - 1}, [&](const auto& site) {
      const auto [re, im] = site(steps);
      site.add(0, max(re, 0.0F - re) + max(im, 0.0F - im));
    });
    if (norm == 0) return 0;
    team.each({1, size.row - 1}, [&](const auto& site) { site.set(steps, scaled(site(steps), 1 / norm)); });
    const int lag = std::min(16, size.row / 2);
    return turn_of(team, steps, {1, size.row - 1}, {0, lag}).angle / static_cast<float>(lag);
  }

  /// By exp(-i (slope . n + drift (y - rows / 2)^2 / 2)).
  template <class Team>
  WAVEFOLD_INLINE void multiply_by_ramps(const Team& team, ComplexPlane chip, Pair size, Offset slope,
                                         float drift) const {
    const ComplexPlane ramps = team[ramps_];
    team.each_index(size.row + size.col, [&](int i) {
      if (i >= size.row) return ramps.set(1, i - size.row, phasor(-slope.col * (i - size.row)));
      const float y = static_cast<float>(2 * i - size.row) / 2;
      ramps.set(0, i, phasor(-(slope.row + drift * y / 2) * y));
    });
    team.each(size, [&](const auto& site) {
      site.set(chip, engine::multiply(engine::multiply(site(chip), site(ramps, 1)), ramps(0, site.y)));
    });
  }

  Deramp mode_ = Deramp::none;
  Axes axes_ = Axes::both;
  ComplexSlot ramps_;
};

}  // namespace wavefold::offsets
