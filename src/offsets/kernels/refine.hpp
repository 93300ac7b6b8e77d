#pragma once

// The refined estimator. A and B are the two windows, oversampled twice, detected and standardised; B is
// sampled at x + d. With the score g = (A grad B - B grad A) / 2 and J the symmetric part of
// sum grad A grad B^T, Newton's step is d += J^-1 sum g. The layers of a stack add their g and J.

#include "offsets/kernels/interpolation.hpp"
#include "offsets/kernels/tiles.hpp"

namespace wavefold::offsets {

class Refine {
 public:
  static constexpr bool kHasSpares = true;

  Refine(Workspace& workspace, const Options& options, const std::array<Carrier, 2>& carriers)
      : window_(options.window),
        carriers_(carriers),
        interpolator_(workspace, options),
        tiles_(workspace),
        nearby_(workspace.near({kNearby, kNearby})),
        bands_(workspace.spare({kBands * Tiles::kSide, window_.col})),
        reference_(workspace.far({3 * 4 * window_.row, window_.col})) {}

  Batch batch;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int index) const {
    constexpr int kMostSteps = 4;
    constexpr float kSettled = 3e-3F;  // the step after such a one is below 3e-4 pixels
    Match& match = batch.matches[index];
    if (match.estimate.status != Status::matched && match.estimate.status != Status::ambiguous) return;
    const Offset lag = match.estimate.offset;
    const Pair moved = match.corner + match.gross + lag.as<int>();
    const int layers = batch.reference.layers;
    const auto longest = [](Offset one) { return max(fabsf(one.row), fabsf(one.col)); };
    Chips chips{};
    Offset shift{};
    Tiles::Newton newton{};
    float peak = 0;
    // Round 0 finds the start, and each later one takes a step. The first step only has to come close, for
    // which the two phases on the diagonal do.
    for (int round = 0; round <= kMostSteps; ++round) {
      const bool is_rough = round == 1;
      team.each_index(round == 0 ? kNearby * kNearby : Tiles::kTerms * Tiles::kCount, [&](int i) {
        (round == 0 ? team[nearby_](i / kNearby, i % kNearby)
                    : tiles_.terms(team)(i / Tiles::kCount, i % Tiles::kCount)) = 0;
      });
      peak = 0;
      for (int layer = 0; layer < layers; ++layer) {
        if (round == 0 || layers > 1) chips = load(team, layer, match.corner, moved);
        if (!(chips.variance > 0)) continue;
        if (round == 0) {
          add_nearby(team, chips);
        } else {
          peak += add_scores(team, chips, shift, is_rough ? 3 : 1) / static_cast<float>(layers);
        }
      }
      if (round == 0) {
        shift = start(team);
        continue;
      }
      newton = tiles_.solve(team);
      if (newton.is_sound) shift = shift + max(min(newton.step, {0.5F, 0.5F}), {-0.5F, -0.5F});
      if (!is_rough && (!newton.is_sound || longest(newton.step) < kSettled)) break;
    }
    const Covariance covariance = tiles_.covariance(team, newton);
    if (!team.leads()) return;
    if (newton.is_sound && longest(shift) <= 1.5F && longest(newton.step) <= 0.1F &&
        is_finite(covariance.rows + covariance.columns)) {
      match.estimate.offset = lag + shift;
      match.estimate.covariance = covariance;
      match.estimate.peak = fminf(peak, 1);
    } else {
      match.estimate.status = Status::not_refined;
    }
  }

 private:
  static constexpr int kNearby = 5;                 ///< Half-pixel lags within a pixel of the peak.
  static constexpr int kBands = Tiles::kTerms + 2;  ///< The tiles' terms, and grad A.

  /// What is known of a layer whose A is kept, and whose B has its spectrum at hand.
  struct Chips {
    float mean;  ///< Of A, as is the next.
    float variance;
    ChipCheck secondary;
  };

  /// The four phases are the shifts by 0 or 1/2 across, and within those, down.
  WAVEFOLD_INLINE static Offset shift_of(int phase) { return Pair{phase % 2, phase / 2}.as<float>() / 2; }

  template <class Team>
  WAVEFOLD_INLINE Sampled<Plane> reference(const Team& team, int phase) const {
    const Plane first = team[reference_].from({3 * phase * window_.row, 0});
    return {first, first.from({window_.row, 0}), first.from({2 * window_.row, 0})};
  }

  /// One sum for each column and each row of tiles.
  template <class Team>
  WAVEFOLD_INLINE Plane band(const Team& team, int term) const {
    return team[bands_].from({term * Tiles::kSide, 0});
  }

  template <class Team>
  WAVEFOLD_INLINE Chips load(const Team& team, int layer, Pair corner, Pair moved) const {
    const bool has_holes =
        interpolator_.take_spectrum(team, batch.reference.layer(layer), corner, carriers_[0]).has_holes;
    std::array<float, 3> totals{};
    for (int phase = 0; phase < 4; ++phase) {
      const auto sampled =
          interpolator_.sample(team, shift_of(phase), batch.reference.is_complex(), has_holes);
      const Sampled<Plane> out = reference(team, phase);
      const auto sums = sum<3>(team, window_, [&](const auto& site) {
        const auto [level, down, across] = sampled(site, site.y);
        site.set(out.level, level);
        site.set(out.down, down);
        site.set(out.across, across);
        site.add(0, if_nan(level, 0.0F, 1.0F));
        site.add(1, if_nan(level, 0.0F, level));
        site.add(2, if_nan(level, 0.0F, level * level));
      });
      engine::unroll<3>([&](auto i) { totals[i] += sums[i]; });
    }
    const float mean = totals[1] / totals[0];
    return {
        .mean = mean,
        .variance = totals[2] / totals[0] - mean * mean,
        .secondary = interpolator_.take_spectrum(team, batch.secondary.layer(layer), moved, carriers_[1])};
  }

  /// Adds the products of A's whole pixels with B at the nearby lags.
  template <class Team>
  WAVEFOLD_INLINE void add_nearby(const Team& team, const Chips& chips) const {
    for (int phase = 0; phase < 4; ++phase) {
      const Plane b =
          interpolator_.sample_wider(team, shift_of(phase), batch.reference.is_complex(), phase % 2 == 1);
      const auto products = sum<9>(team, window_, [&](const auto& site) {
        const auto level = site(reference(team, 0).level);
        const auto a = if_nan(level, 0.0F, level - chips.mean);
        engine::unroll<9>(
            [&](auto i) { site.add(i, a * (site(b.from({i / 3, i % 3})) - chips.secondary.mean)); });
      });
      team.each_index(1, [&](int /*index*/) {
        engine::unroll<9>([&](auto i) {
          const Pair at{i / 3 * 2 + phase % 2, i % 3 * 2 + phase / 2};
          if (at.row < kNearby && at.col < kNearby)
            team[nearby_](at.row, at.col) += products[i] / chips.variance;
        });
      });
    }
  }

  /// The best nearby lag, improved by a parabola on each axis that has room for one.
  template <class Team>
  WAVEFOLD_INLINE Offset start(const Team& team) const {
    const engine::Largest best = team.argmax(team[nearby_], {kNearby, kNearby});
    const Plane top = team[nearby_].from(best.at);
    const auto along = [&](int index, Pair step) {
      const bool has_room = index > 0 && index < kNearby - 1;
      const float before = has_room ? top(-step.row, -step.col) : best.value;
      const float after = has_room ? top(step.row, step.col) : best.value;
      const float curvature = 2 * best.value - before - after;
      return (static_cast<float>(index) + (curvature > 0 ? (after - before) / (2 * curvature) : 0)) / 2 - 1;
    };
    return {along(best.at.row, {1, 0}), along(best.at.col, {0, 1})};
  }

  /// Adds a phase to the bands. With a and b about their chips' means, it gives the count and the sums of a,
  /// b, a^2, b^2 and a b.
  template <class Team>
  WAVEFOLD_INLINE std::array<float, 6> score_phase(const Team& team, int phase, const Chips& chips,
                                                   Offset shift) const {
    const auto sampled = interpolator_.sample(team, shift + shift_of(phase), batch.reference.is_complex(),
                                              chips.secondary.has_holes);
    const Sampled<Plane> first = reference(team, phase);
    return sum<6>(team, {Tiles::kSide, window_.col}, [&]<class Site>(const Site& site) {
      using Value = ValueOf<Site>;
      const int top = site.y * window_.row / Tiles::kSide;
      std::array<Value, kBands> totals{};
      engine::unroll<kBands>([&](auto i) { totals[i] = phase == 0 ? Value(0.0F) : site(band(team, i)); });
      const auto load_kept = [&](int i) {
        return Sampled<Value>{site(first.level, top + i), site(first.down, top + i),
                              site(first.across, top + i)};
      };
      in_order<4>((site.y + 1) * window_.row / Tiles::kSide - top, load_kept,
                  [&](int row, const Sampled<Value>& kept) {
                    const Sampled<Value> moved = sampled(site, top + row);
                    const auto present = [&](Value value) {
                      return if_nan(kept.level + moved.level, 0.0F, value);
                    };
                    const Value a = present(kept.level - chips.mean);
                    const Value b = present(moved.level - chips.secondary.mean);
                    const Value ay = present(kept.down);
                    const Value ax = present(kept.across);
                    const std::array<Value, kBands> terms{a * moved.down - b * ay,
                                                          a * moved.across - b * ax,
                                                          ay * moved.down,
                                                          ax * moved.across,
                                                          ay * moved.across + ax * moved.down,
                                                          ay,
                                                          ax};
                    engine::unroll<kBands>([&](auto i) { totals[i] = totals[i] + terms[i]; });
                    const std::array<Value, 6> moments{present(1.0F), a, b, a * a, b * b, a * b};
                    engine::unroll<6>([&](auto i) { site.add(i, moments[i]); });
                  });
      engine::unroll<kBands>([&](auto i) { site.set(band(team, i), totals[i]); });
    });
  }

  /// Adds a layer to the tiles, and gives its correlation. B is not kept, so its mean m enters afterwards:
  /// 2 g = A grad B - B grad A + m grad A.
  template <class Team>
  WAVEFOLD_INLINE float add_scores(const Team& team, const Chips& chips, Offset shift, int phase_step) const {
    std::array<float, 6> totals{};
    for (int phase = 0; phase < 4; phase += phase_step) {
      const std::array<float, 6> sums = score_phase(team, phase, chips, shift);
      engine::unroll<6>([&](auto i) { totals[i] += sums[i]; });
    }
    const auto [count, a, b, aa, bb, ab] = totals;
    const float mean_b = b / count;
    const float scale = count / (sqrt(aa - a * (a / count)) * sqrt(bb - b * mean_b));
    if (!is_finite(scale)) return 0;
    team.each_index(Tiles::kTerms * Tiles::kCount, [&](int i) {
      const int term = i / Tiles::kCount;
      const Pair tile{i % Tiles::kCount / Tiles::kSide, i % Tiles::kSide};
      const int end = (tile.col + 1) * window_.col / Tiles::kSide;
      float total = 0;
      for (int x = tile.col * window_.col / Tiles::kSide; x < end; ++x)
        total += band(team, term)(tile.row, x) +
                 (term < 2 ? mean_b * band(team, Tiles::kTerms + term)(tile.row, x) : 0);
      tiles_.terms(team)(term, i % Tiles::kCount) += total * (term == 2 || term == 3 ? scale : scale / 2);
    });
    return (ab - a * mean_b) * scale / count;
  }

  Pair window_;
  std::array<Carrier, 2> carriers_;
  Interpolator interpolator_;
  Tiles tiles_;
  Slot nearby_;
  Spare<Slot> bands_;
  FarSlot reference_;  ///< A and its gradient, at the four phases.
};

}  // namespace wavefold::offsets
