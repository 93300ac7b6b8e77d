#pragma once

// The refined estimator. A and B are the two windows, oversampled twice, detected and less their means; B is
// sampled at x + d. With the score g = (A grad B - B grad A) / 2 and J the symmetric part of
// sum grad A grad B^T, Newton's step is d += J^-1 sum g. The covariance is that of the steps which the tiles
// of the window would take alone, so it needs no model of the noise. The images' scales cancel in both.

#include "offsets/ampcor.hpp"

namespace wavefold::offsets {

class Refine {
 public:
  /// Around each window, so that the interpolation's ringing stays outside it.
  static constexpr int kPad = 8;

  Refine(Workspace& workspace, const Options& options)
      : window_(options.window),
        search_(options.search),
        chip_(window_ + 2 * kPad),
        down_(workspace.line(chip_.row, chip_.col)),
        across_(workspace.line(chip_.col, chip_.row)),
        deramper_(workspace, chip_, options),
        factors_(workspace.near_complex({4, std::max(chip_.row, chip_.col)})),
        spectrum_(workspace.near_complex(chip_)) {
    const auto free_between_samplings = workspace.mark();
    halfway_ = workspace.near_complex(chip_);
    value_ = workspace.near_complex({chip_.row, window_.col});
    slope_ = workspace.near_complex({chip_.row, window_.col});
    workspace.rewind(free_between_samplings);
    bands_ = workspace.near_complex({kTiles, 2 * window_.col});
    tiles_ = workspace.near_complex({1, kTiles * kTiles});
    for (FarSlot& slot : sampled_) slot = workspace.far({3 * 2 * window_.row, 2 * window_.col});
  }

  Batch batch;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int index) const {
    constexpr int kMostSteps = 3;
    constexpr float kSettled = 1e-3F;        // the step after such a one is below 1e-4 pixels
    constexpr float kLeastVariance = 1e-8F;  // float32 resolves no better
    Match& match = batch.matches[index];
    if (match.estimate.status != Status::matched) return;
    const Offset start = match.total();
    const Pair whole{static_cast<int>(rintf(start.row)), static_cast<int>(rintf(start.col))};
    Offset fraction = start - whole.as<float>();
    float means[2] = {};
    bool holed = false;
    Newton newton{};
    // Round 0 samples A, and each later one samples B and takes a step.
    for (int round = 0; round <= kMostSteps; ++round) {
      const int side = round == 0 ? 0 : 1;
      const Patch& patch = side == 0 ? batch.reference : batch.secondary;
      const Pair corner = match.corner + whole * side;
      if (round < 2) holed = take_spectrum(team, patch, corner);
      const float mean = sample(team, side, fraction * static_cast<float>(side));
      (side == 0 ? means[0] : means[1]) = holed ? mark_holes(team, side, patch, corner) : mean;
      if (round == 0) continue;
      newton = sum_scores(team, means[0], means[1]);
      if (!newton.is_sound) break;
      const Offset step = newton.solve(newton.score);
      fraction = fraction + max(min(step, {0.5F, 0.5F}), {-0.5F, -0.5F});
      if (fabsf(step.row) < kSettled && fabsf(step.col) < kSettled) break;
    }
    const Offset offset = (whole - match.gross).as<float>() + fraction;
    const Covariance spread = spread_of_tiles(team, newton);
    if (!team.leads()) return;
    match.estimate.offset = offset;
    match.estimate.covariance = {spread.rows + kLeastVariance, spread.columns + kLeastVariance, spread.cross};
    const bool is_in_range = fabsf(offset.row) <= search_.row && fabsf(offset.col) <= search_.col;
    if (!newton.is_sound || !is_in_range)
      match.estimate = {.snr = match.estimate.snr, .peak = match.estimate.peak};
  }

 private:
  static constexpr int kTiles = 8;  ///< Along each axis.

  /// One side, oversampled: even columns, and then odd ones.
  struct Sampled {
    Plane level;
    Plane down;  ///< The gradient.
    Plane across;
  };

  struct Newton {
    Offset score;
    Covariance inverse;  ///< Of J.
    bool is_sound;       ///< J is positive definite.

    WAVEFOLD_INLINE Offset solve(Offset g) const {
      return {inverse.rows * g.row + inverse.cross * g.col, inverse.cross * g.row + inverse.columns * g.col};
    }
  };

  template <class Team>
  WAVEFOLD_INLINE Sampled sampled(const Team& team, int side) const {
    const Plane all = team[sampled_[side]];
    return {all, all.from({2 * window_.row, 0}), all.from({4 * window_.row, 0})};
  }
  WAVEFOLD_INLINE Plane phase_of(Plane plane, int phase) const {
    return plane.from({phase / 2, phase % 2 * window_.col}).every({2, 1});
  }

  /// Where the pad leaves the image it is mirrored, after deramping, as a mirror would reverse the carrier.
  /// Tells whether the chip has holes.
  template <class Team>
  WAVEFOLD_INLINE bool take_spectrum(const Team& team, const Patch& patch, Pair corner) const {
    const ComplexPlane chip = team[spectrum_];
    const Pair first = max(corner - kPad, patch.origin);
    const Pair size = min(corner + window_ + kPad, patch.origin + patch.size) - first;
    const Pair skipped = first - (corner - kPad);
    const ComplexPlane inside = chip.from(skipped);
    const bool holed = cut_chip(team, patch, first, size, true, inside);
    if (patch.is_complex()) deramper_.run(team, inside, size);
    if (size != chip_) {
      const auto mirrored = [](int i, int length) {
        const int wrapped = wrap(i, 2 * length - 2);
        return std::min(wrapped, 2 * length - 2 - wrapped);
      };
      team.each_index(chip_.row * chip_.col, [&](int i) {
        const Pair at = Pair{i / chip_.col, i % chip_.col} - skipped;
        const Pair source{mirrored(at.row, size.row), mirrored(at.col, size.col)};
        if (source != at) inside.set(at.row, at.col, inside(source.row, source.col));
      });
    }
    const ComplexPlane rows = chip.transposed();
    team.transform({.line = across_, .count = chip_.row, .from = rows, .to = rows, .forward = true});
    team.transform({.line = down_, .count = chip_.col, .from = chip, .to = chip, .forward = true});
    return holed;
  }

  /// Rows 0 and 1 shift a spectrum, and shift and differentiate it, down; rows 2 and 3 do so across.
  template <class Team>
  WAVEFOLD_INLINE void make_factors(const Team& team, Offset shift) const {
    team.each_index(chip_.row + chip_.col, [&](int i) {
      const bool down = i < chip_.row;
      const int k = down ? i : i - chip_.row;
      const auto& line = team[down ? down_ : across_];
      const float share = 1 / static_cast<float>(line.length);
      const float angle = 2 * std::numbers::pi_v<float> * (2 * k < line.length ? k : k - line.length) * share;
      const Complex<float> factor = scaled(phasor(angle * (down ? shift.row : shift.col)), share);
      team[factors_].set(down ? 0 : 2, line.position[k], factor);
      team[factors_].set(down ? 1 : 3, line.position[k], {-angle * factor.im, angle * factor.re});
    });
  }

  /// Samples the window whose spectrum is at hand, and gives its mean.
  template <class Team>
  WAVEFOLD_INLINE float sample(const Team& team, int side, Offset shift) const {
    const ComplexPlane halfway = team[halfway_].from({0, kPad});
    const auto invert_across = [&](int factors) {
      team.transform({.line = across_,
                      .count = chip_.row,
                      .from = team[spectrum_].transposed(),
                      .to = team[halfway_].transposed(),
                      .factors = team[factors_].from({factors, 0}),
                      .inverse = true});
    };
    const auto invert_down = [&](int factors, ComplexPlane to) {
      team.transform({.line = down_,
                      .count = window_.col,
                      .from = halfway,
                      .to = to,
                      .factors = team[factors_].from({factors, 0}),
                      .inverse = true});
      return to.from({kPad, 0});
    };
    const Sampled out = sampled(team, side);
    const bool is_complex = batch.reference.is_complex();
    float total = 0;
    for (int phase = 0; phase < 4; ++phase) {
      make_factors(team, shift + Pair{phase / 2, phase % 2}.as<float>() / 2);
      invert_across(2);
      const ComplexPlane value = invert_down(0, team[value_]);
      const ComplexPlane down = invert_down(1, team[slope_]);
      invert_across(3);
      const ComplexPlane across = invert_down(0, halfway);
      total += sum<1>(team, window_, [&](const auto& site) {
        // grad |v| = Re(conj(v) grad v) / |v|.
        const auto v = site(value);
        const auto level = is_complex ? sqrt(v.re * v.re + v.im * v.im) : v.re;
        const auto direction = is_complex ? scaled(v, 1.0F / max(level, 1e-30F)) : decltype(v){1.0F, 0.0F};
        site.set(phase_of(out.level, phase), level);
        site.set(phase_of(out.down, phase), engine::multiply<true>(site(down), direction).re);
        site.set(phase_of(out.across, phase), engine::multiply<true>(site(across), direction).re);
        site.add(0, level);
      })[0];
    }
    return total / static_cast<float>(4 * window_.row * window_.col);
  }

  /// Makes the samples next to a hole NaN, and gives the others' mean.
  template <class Team>
  WAVEFOLD_INLINE float mark_holes(const Team& team, int side, const Patch& patch, Pair corner) const {
    const Plane level = sampled(team, side).level;
    team.each_index(window_.row * window_.col, [&](int i) {
      const Pair at{i / window_.col, i % window_.col};
      const Pair in_patch = corner - patch.origin + at;
      if (!has_hole(patch.detected, max(in_patch - 1, {}), min(in_patch + 1, patch.size - 1))) return;
      for (int phase = 0; phase < 4; ++phase) phase_of(level, phase)(at.row, at.col) = NAN;
    });
    const auto [count, total] = sum<2>(team, window_ * 2, [&](const auto& site) {
      site.add(0, if_nan(site(level), 0.0F, 1.0F));
      site.add(1, if_nan(site(level), 0.0F, site(level)));
    });
    return total / count;
  }

  /// Leaves in `bands_` each column's score over each row of tiles.
  template <class Team>
  WAVEFOLD_INLINE Newton sum_scores(const Team& team, float mean_a, float mean_b) const {
    const Sampled first = sampled(team, 0);
    const Sampled second = sampled(team, 1);
    const auto [down, across, jyy, jxx, jyx] =
        sum<5>(team, {kTiles, 2 * window_.col}, [&]<class Site>(const Site& site) {
          using Value = ValueOf<Site>;
          Complex<Value> score{0.0F, 0.0F};
          for (int y = site.y * 2 * window_.row / kTiles; y < (site.y + 1) * 2 * window_.row / kTiles; ++y) {
            const Value a = site(first.level, y) - mean_a;
            const Value b = site(second.level, y) - mean_b;
            const auto present = [&](Value value) { return if_nan(a + b, 0.0F, value); };
            const Value ay = site(first.down, y);
            const Value ax = site(first.across, y);
            const Value by = site(second.down, y);
            const Value bx = site(second.across, y);
            score = score + Complex<Value>{present(a * by - b * ay), present(a * bx - b * ax)};
            site.add(2, present(ay * by));
            site.add(3, present(ax * bx));
            site.add(4, present(ay * bx + ax * by));
          }
          score = scaled(score, 0.5F);
          site.set(team[bands_], score);
          site.add(0, score.re);
          site.add(1, score.im);
        });
    const float trace = jyy + jxx;  // taken out, so that the determinant stays in range
    const Covariance j{jyy / trace, jxx / trace, jyx / trace / 2};
    const float determinant = j.rows * j.columns - j.cross * j.cross;
    const float scale = 1 / (determinant * trace);
    return {.score = {down, across},
            .inverse = {j.columns * scale, j.rows * scale, -j.cross * scale},
            .is_sound = trace > 0 && determinant > 0};
  }

  /// n J^-1 V J^-1, with V the sample covariance of the n tiles' scores.
  template <class Team>
  WAVEFOLD_INLINE Covariance spread_of_tiles(const Team& team, const Newton& newton) const {
    constexpr int kCount = kTiles * kTiles;
    team.each_index(kCount, [&](int tile) {
      const auto edge = [&](int column) { return column * 2 * window_.col / kTiles; };
      Complex<float> score{};
      for (int x = edge(tile % kTiles); x < edge(tile % kTiles + 1); ++x)
        score = score + team[bands_](tile / kTiles, x % 2 * window_.col + x / 2);
      const Offset step = newton.solve(Offset{score.re, score.im} - newton.score / kCount);
      team[tiles_].set(0, tile, {step.row, step.col});
    });
    const auto [rows, columns, cross] = sum<3>(team, {1, kCount}, [&](const auto& site) {
      const auto [down, across] = site(team[tiles_]);
      site.add(0, down * down);
      site.add(1, across * across);
      site.add(2, down * across);
    });
    constexpr float kScale = kCount / (kCount - 1.0F);
    return {rows * kScale, columns * kScale, cross * kScale};
  }

  Pair window_;
  Pair search_;
  Pair chip_;
  LineSlot down_;
  LineSlot across_;
  Deramper deramper_;
  ComplexSlot factors_;
  ComplexSlot spectrum_;
  ComplexSlot halfway_;  ///< Inverted across, not yet down.
  ComplexSlot value_;
  ComplexSlot slope_;
  ComplexSlot bands_;  ///< The parts are the scores down and across.
  ComplexSlot tiles_;
  FarSlot sampled_[2];
};

}  // namespace wavefold::offsets
