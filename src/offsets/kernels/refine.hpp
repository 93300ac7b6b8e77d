#pragma once

// The refined estimator. A and B are the two windows, oversampled twice, detected and less their means; B is
// sampled at x + d. With the score g = (A grad B - B grad A) / 2 and J the symmetric part of
// sum grad A grad B^T, Newton's step is d += J^-1 sum g. The covariance is that of the steps which the tiles
// of the window would take alone, so it needs no model of the noise. The images' scales cancel in both.

#include "offsets/kernels/ampcor.hpp"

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
        spectrum_(workspace.near_complex(chip_)),
        halfway_(workspace.near_complex(chip_)),
        value_(workspace.near_complex({chip_.row, window_.col})),
        slope_(workspace.near_complex({chip_.row, window_.col})),
        bands_(workspace.near_complex({kTiles, 2 * window_.col})),
        band_slopes_(workspace.near_complex({kTiles, 2 * window_.col})),
        tiles_(workspace.near_complex({1, kTiles * kTiles})),
        reference_(workspace.far({3 * 4 * window_.row, window_.col})),
        holes_(workspace.far(window_)) {}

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
    const float reference_mean =
        sample_reference(team, take_spectrum(team, batch.reference, match.corner).has_holes);
    const ChipCheck secondary = take_spectrum(team, batch.secondary, match.corner + whole);
    Newton newton{};
    for (int round = 0; round < kMostSteps; ++round) {
      newton = sum_scores(team, reference_mean, secondary, fraction);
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

  /// Detected samples and their gradient.
  template <class T>
  struct Sampled {
    T level;
    T down;
    T across;
  };

  struct Newton {
    Offset score;
    Covariance inverse;  ///< Of J.
    bool is_sound;       ///< J is positive definite.

    WAVEFOLD_INLINE Offset solve(Offset g) const {
      return {inverse.rows * g.row + inverse.cross * g.col, inverse.cross * g.row + inverse.columns * g.col};
    }
  };

  /// A, at one of the four phases: the shifts by 0 or 1/2 down, and within those, across.
  template <class Team>
  WAVEFOLD_INLINE Sampled<Plane> reference(const Team& team, int phase) const {
    const Plane first = team[reference_].from({3 * phase * window_.row, 0});
    return {first, first.from({window_.row, 0}), first.from({2 * window_.row, 0})};
  }

  /// Where the pad leaves the image it is mirrored, after deramping, as a mirror would reverse the carrier.
  /// If the chip has holes, `holes_` becomes NaN next to them and 0 elsewhere.
  template <class Team>
  WAVEFOLD_INLINE ChipCheck take_spectrum(const Team& team, const Patch& patch, Pair corner) const {
    const ComplexPlane chip = team[spectrum_];
    const Pair first = max(corner - kPad, patch.origin);
    const Pair size = min(corner + window_ + kPad, patch.origin + patch.size) - first;
    const Pair skipped = first - (corner - kPad);
    const ComplexPlane inside = chip.from(skipped);
    const ChipCheck check = cut_chip(team, patch, first, size, true, inside);
    if (check.has_holes) {
      team.each_index(window_.row * window_.col, [&](int i) {
        const Pair at{i / window_.col, i % window_.col};
        const Pair own = corner - patch.origin + at;
        team[holes_](at.row, at.col) =
            has_hole(patch.detected, max(own - 1, {}), min(own + 1, patch.size - 1)) ? NAN : 0;
      });
    }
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
    return check;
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

  /// Samples one phase of the window whose spectrum is at hand. Gives a function of a site and a row.
  template <class Team>
  WAVEFOLD_INLINE auto sample(const Team& team, int phase, Offset shift, bool has_holes) const {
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
    make_factors(team, shift + Pair{phase / 2, phase % 2}.as<float>() / 2);
    invert_across(2);
    const ComplexPlane value = invert_down(0, team[value_]);
    const ComplexPlane down = invert_down(1, team[slope_]);
    invert_across(3);
    const ComplexPlane across = invert_down(0, halfway);
    return [=, holes = team[holes_], is_complex = batch.reference.is_complex()]<class Site>(const Site& site,
                                                                                            int y) {
      // grad |v| = Re(conj(v) grad v) / |v|.
      const auto v = site(value, y);
      const auto level = is_complex ? sqrt(v.re * v.re + v.im * v.im) : v.re;
      const auto direction = is_complex ? scaled(v, 1.0F / max(level, 1e-30F)) : decltype(v){1.0F, 0.0F};
      return Sampled<ValueOf<Site>>{has_holes ? level + site(holes, y) : level,
                                    engine::multiply<true>(site(down, y), direction).re,
                                    engine::multiply<true>(site(across, y), direction).re};
    };
  }

  /// Keeps A, and gives its mean.
  template <class Team>
  WAVEFOLD_INLINE float sample_reference(const Team& team, bool has_holes) const {
    float count = 0;
    float total = 0;
    for (int phase = 0; phase < 4; ++phase) {
      const auto sampled = sample(team, phase, {}, has_holes);
      const Sampled<Plane> out = reference(team, phase);
      const auto sums = sum<2>(team, window_, [&](const auto& site) {
        const auto [level, down, across] = sampled(site, site.y);
        site.set(out.level, level);
        site.set(out.down, down);
        site.set(out.across, across);
        site.add(0, if_nan(level, 0.0F, 1.0F));
        site.add(1, if_nan(level, 0.0F, level));
      });
      count += sums[0];
      total += sums[1];
    }
    return total / count;
  }

  /// Adds a phase to the bands, which hold for each row of tiles the even columns and then the odd ones. B is
  /// taken about its chip's mean. Gives the count and the sum of B, and the sums for J.
  template <class Team>
  WAVEFOLD_INLINE std::array<float, 5> score_phase(const Team& team, int phase, float mean_a,
                                                   ChipCheck secondary, Offset shift) const {
    const auto sampled = sample(team, phase, shift, secondary.has_holes);
    const Sampled<Plane> first = reference(team, phase);
    const ComplexPlane scores = team[bands_].from({0, phase % 2 * window_.col});
    const ComplexPlane slopes = team[band_slopes_].from({0, phase % 2 * window_.col});
    return sum<5>(team, {kTiles, window_.col}, [&]<class Site>(const Site& site) {
      using Value = ValueOf<Site>;
      const auto edge = [&](int tile) { return (tile * 2 * window_.row / kTiles + 1 - phase / 2) / 2; };
      const int top = edge(site.y);
      Complex<Value> score = phase < 2 ? Complex<Value>{0.0F, 0.0F} : site(scores);
      Complex<Value> slope = phase < 2 ? Complex<Value>{0.0F, 0.0F} : site(slopes);
      const auto load = [&](int i) {
        return Sampled<Value>{site(first.level, top + i), site(first.down, top + i),
                              site(first.across, top + i)};
      };
      in_order<4>(edge(site.y + 1) - top, load, [&](int i, const Sampled<Value>& kept) {
        const auto [level, by, bx] = sampled(site, top + i);
        const Value a = kept.level - mean_a;
        const Value b = level - secondary.mean;
        const auto present = [&](Value value) { return if_nan(a + b, 0.0F, value); };
        score = score + Complex<Value>{present(a * by - b * kept.down), present(a * bx - b * kept.across)};
        slope = slope + Complex<Value>{present(kept.down), present(kept.across)};
        site.add(0, if_nan(b, 0.0F, 1.0F));
        site.add(1, if_nan(b, 0.0F, b));
        site.add(2, present(kept.down * by));
        site.add(3, present(kept.across * bx));
        site.add(4, present(kept.down * bx + kept.across * by));
      });
      site.set(scores, score);
      site.set(slopes, slope);
    });
  }

  /// Leaves in `bands_` each column's score over each row of tiles. B is not kept, so its mean m enters
  /// afterwards: 2 g = A grad B - B grad A + m grad A.
  template <class Team>
  WAVEFOLD_INLINE Newton sum_scores(const Team& team, float mean_a, ChipCheck secondary, Offset shift) const {
    std::array<float, 5> totals{};
    for (int phase = 0; phase < 4; ++phase) {
      const std::array<float, 5> sums = score_phase(team, phase, mean_a, secondary, shift);
      engine::unroll<5>([&](auto i) { totals[i] += sums[i]; });
    }
    const auto [count, total, jyy, jxx, jyx] = totals;
    const float mean_b = total / count;
    const auto [down, across] = sum<2>(team, {kTiles, 2 * window_.col}, [&](const auto& site) {
      const auto score = scaled(site(team[bands_]) + scaled(site(team[band_slopes_]), mean_b), 0.5F);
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
  ComplexSlot bands_;        ///< The parts are the scores down and across.
  ComplexSlot band_slopes_;  ///< The same sums of grad A.
  ComplexSlot tiles_;
  FarSlot reference_;
  FarSlot holes_;
};

}  // namespace wavefold::offsets
