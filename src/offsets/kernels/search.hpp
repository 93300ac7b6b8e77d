#pragma once

// The refined estimator's search over whole pixels. With a correlation c over n independent samples, a lag
// scores z = atanh(c) sqrt(n - 3), which is a standard normal deviate between unrelated images.

#include "offsets/kernels/grade.hpp"

namespace wavefold::offsets {

/// Gives each window its peak, the chance that unrelated images reach it, and whether it has a rival.
class Search {
 public:
  static constexpr bool kHasSpares = true;

  Search(Workspace& workspace, const Options& options)
      : window_(options.window),
        search_(options.search),
        lags_(search_ * 2 + 1),
        grader_{lags_, options.snr_box, 0},
        surface_(workspace.spare(lags_)),
        counts_(workspace.spare(lags_)),
        squares_(workspace.far(lags_)),
        correlation_(workspace, window_, window_ + search_ * 2, lags_, true, Correlation::kLeastOverlap),
        down_(workspace.line(window_.row, window_.col)),
        across_(workspace.line(window_.col, window_.row)) {
    workspace.declare_spares_untransformed();
    workspace.rewind(correlation_.after_surface());
    scores_ = workspace.near(lags_ + 2);
    summits_ = workspace.near(lags_);
    workspace.rewind(correlation_.after_surface());
    chips_ = workspace.near_complex(window_);
    powers_ = workspace.near_complex(window_);
  }

  Batch batch;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int index) const {
    constexpr float kLeastLead = 2.5F;
    constexpr float kRivalsChance = 0.01F;
    Match& match = batch.matches[index];
    if (!correlate(team, match)) return;
    const Pair at = team.argmax(score(team, 1, 0), lags_).at;
    const float peak = team[surface_](at.row, at.col);
    const Plane around = team[scores_].from(at);
    float lowest = INFINITY;
    for (int i = 0; i < 9; ++i) lowest = fminf(lowest, around(i / 3, i % 3));
    if (peak == 0) return;  // only flat and dropped lags score exactly 0

    Estimate estimate{.offset = (at - search_).as<float>(),
                      .snr = grader_.snr_at(team, team[surface_], {peak, at}),
                      .peak = fminf(peak, 1),
                      .status = Status::at_border};
    if (lowest > -INFINITY) {
      float share = 0;
      float layers = 0;
      for (int layer = 0; layer < batch.reference.layers; ++layer) {
        const float own =
            independent_share(team, layer, match.corner, match.corner + match.gross + at - search_);
        share += own;
        layers += own > 0 ? 1.0F : 0.0F;
      }
      if (layers > 1) share /= layers * likeness(team, at, layers);
      const float best = score(team, share, 3 + uncertain_samples())(at.row, at.col);
      const auto [rival, rival_lag] = best_rival(team, at);
      estimate.false_match = chance_of(best);
      const bool is_close = (chance_of(rival) < kRivalsChance && best - rival < kLeastLead) ||
                            (rival > -INFINITY && may_pass_peak(team[surface_], rival_lag, at));
      estimate.status = is_close ? Status::ambiguous : Status::matched;
    }
    if (team.leads()) match.estimate = estimate;
  }

 private:
  /// Leaves the layers' mean surface, and at each lag the samples behind it; 0 of both where it is dropped.
  template <class Team>
  WAVEFOLD_INLINE bool correlate(const Team& team, const Match& match) const {
    const auto pixels = static_cast<float>(window_.row * window_.col);
    bool has_any = false;
    for (int layer = 0; layer < batch.reference.layers; ++layer) {
      team.start_fetch(correlation_.template_plane(team),
                       batch.reference.layer(layer).detected_from(match.corner), window_);
      team.fetch(correlation_.area_plane(team),
                 batch.secondary.layer(layer).detected_from(match.corner + match.gross - search_),
                 window_ + search_ * 2);
      const Correlation::Found found = correlation_.run(team);
      if (found == Correlation::Found::nothing) continue;
      team.each(lags_, [&]<class Site>(const Site& site) {
        ValueOf<Site> count = pixels;
        if (found == Correlation::Found::with_holes) count = site(correlation_.overlaps(team));
        count = if_less(count + 0.05F, Correlation::kLeastOverlap * pixels, 0.0F, count);
        ValueOf<Site> mean = site(correlation_.surface(team));
        if (batch.reference.layers > 1)
          site.set(team[squares_], mean * mean * count + (has_any ? site(team[squares_]) : 0.0F));
        if (has_any) {
          const auto before = site(team[counts_]);
          mean = (mean * count + site(team[surface_]) * before) / max(count + before, 1.0F);
          count = count + before;
        }
        site.set(team[surface_], mean);
        site.set(team[counts_], count);
      });
      has_any = true;
    }
    return has_any;
  }

  /// atanh(c) sqrt(share n - less) at each lag. Dropped lags, and a frame around all, have minus infinity.
  template <class Team>
  WAVEFOLD_INLINE Plane score(const Team& team, float share, float less) const {
    constexpr float kHighest = 0.9999F;
    const Plane scores = team[scores_].from({1, 1});
    team.each(lags_ + 2, [&](const auto& site) { site.set(team[scores_], -INFINITY); });
    team.each(lags_, [&](const auto& site) {
      const auto c = site(team[surface_]);
      const auto count = site(team[counts_]);
      // Higher correlations count alike, but keep their order.
      const auto strength = log(max(1.0F + c, 1 - kHighest) / max(1.0F - c, 1 - kHighest)) * 0.5F +
                            max(c - kHighest, 0.0F) * 100.0F;
      site.set(scores, if_less(count, 1.0F, -INFINITY, strength * sqrt(max(count * share - less, 0.1F))));
    });
    return scores;
  }

  /// A small window has too few samples to show its own grain well, so fewer of them count.
  [[nodiscard]] WAVEFOLD_INLINE float uncertain_samples() const {
    return max(32 - sqrt(static_cast<float>(window_.row * window_.col)), 0.0F) / 3;
  }

  /// `apart` at the lags that do not touch the peak, and else `touching`.
  template <class Site>
  WAVEFOLD_INLINE static ValueOf<Site> if_apart(const Site& site, Pair peak, ValueOf<Site> apart,
                                                float touching) {
    const auto across = site.columns() - static_cast<float>(peak.col);
    const bool is_near_row = site.y >= peak.row - 1 && site.y <= peak.row + 1;
    return if_less(across * across, is_near_row ? 1.5F : 0.0F, touching, apart);
  }

  /// How many of a stack's layers count as one. Away from the peak, their mean surface scatters less than
  /// their own only as far as they are independent.
  template <class Team>
  WAVEFOLD_INLINE float likeness(const Team& team, Pair peak, float layers) const {
    const auto [of_mean, of_layers] = sum<2>(team, lags_, [&](const auto& site) {
      const auto mean = site(team[surface_]);
      site.add(0, if_apart(site, peak, mean * mean * site(team[counts_]), 0));
      site.add(1, if_apart(site, peak, site(team[squares_]), 0));
    });
    return of_layers > 0 ? max(of_mean * layers / of_layers, 1.0F) : layers;
  }

  /// The highest local maximum of the scores that does not touch the peak.
  template <class Team>
  WAVEFOLD_INLINE engine::Largest best_rival(const Team& team, Pair peak) const {
    team.each(lags_, [&]<class Site>(const Site& site) {
      const auto own = site(team[scores_].from({1, 1}));
      ValueOf<Site> highest = own;
      engine::unroll<9>([&](auto i) { highest = max(highest, site(team[scores_].from({i / 3, i % 3}))); });
      site.set(team[summits_], if_apart(site, peak, if_less(own, highest, -INFINITY, own), -INFINITY));
    });
    return team.argmax(team[summits_], lags_);
  }

  /// Whether a high summit may pass the peak between whole lags. Of a pattern's repeats, the peak is merely
  /// the one that lies nearest to a whole lag. A parabola falls short of a narrow summit, so its gain is
  /// widened.
  [[nodiscard]] WAVEFOLD_INLINE bool may_pass_peak(Plane surface, Pair at, Pair peak) const {
    constexpr float kHigh = 0.85F;
    constexpr float kWidening = 1.5F;
    constexpr float kSlack = 0.01F;  // a window's edges skew the summits
    const auto height = [&](Pair lag) { return surface(lag.row, lag.col); };
    if (height(at) < kHigh) return false;
    // A repeat is bent as the peak is, so its lower neighbour is enough, and the border has one.
    const auto gain = [&](Pair step, int index, int count) {
      const float bend = 2 * height(peak) - height(peak - step) - height(peak + step);
      const float lower =
          fminf(height(index > 0 ? at - step : at + step), height(index + 1 < count ? at + step : at - step));
      const float slope = height(at) - lower - bend / 2;
      return slope * slope / (2 * max(bend, 1e-6F));
    };
    return height(at) + kWidening * (gain({1, 0}, at.row, lags_.row) + gain({0, 1}, at.col, lags_.col)) >=
           height(peak) - kSlack;
  }

  /// That the best of all lags reaches this score between unrelated images.
  WAVEFOLD_INLINE float chance_of(float deviate) const {
    return -expm1f(-0.5F * static_cast<float>(lags_.row * lags_.col) *
                   erfcf(deviate / std::numbers::sqrt2_v<float>));
  }

  /// Independent samples for each sample of the standardised chips t and s: 1 / (grain spikiness). The
  /// spikiness, mean(t^2 s^2) / (1 + 2 mean(t s)^2), is high where a few bright points make the match. 0
  /// without data.
  template <class Team>
  WAVEFOLD_INLINE float independent_share(const Team& team, int layer, Pair corner, Pair moved) const {
    const ComplexPlane chips = team[chips_];
    team.start_fetch(chips.re, batch.reference.layer(layer).detected_from(corner), window_);
    team.fetch(chips.im, batch.secondary.layer(layer).detected_from(moved), window_);
    const auto totals = sum<3>(team, window_, [&](const auto& site) {
      const auto [t, s] = site(chips);
      site.add(0, if_nan(t + s, 0.0F, 1.0F));
      site.add(1, if_nan(t + s, 0.0F, t));
      site.add(2, if_nan(t + s, 0.0F, s));
    });
    const float count = totals[0];
    const auto squares = sum<2>(team, window_, [&](const auto& site) {
      const auto [t, s] = site(chips);
      const auto first = if_nan(t + s, 0.0F, t - totals[1] / count);
      const auto second = if_nan(t + s, 0.0F, s - totals[2] / count);
      site.set(chips, {first, second});
      site.add(0, first * first);
      site.add(1, second * second);
    });
    const Complex<float> scales{sqrt(count / squares[0]), sqrt(count / squares[1])};
    if (!is_finite(scales.re + scales.im)) return 0;
    const auto [products, squared_products] = sum<2>(team, window_, [&](const auto& site) {
      const auto t = site(chips).re * scales.re;
      const auto s = site(chips).im * scales.im;
      site.set(chips, {t, s});
      site.add(0, t * s);
      site.add(1, t * s * t * s);
    });
    const float spikiness = squared_products / (count + 2 * products * products / count);
    return 1 / (max(grain(team, count), 1.0F) * max(spikiness, 1.0F));
  }

  /// The sum of the product of the chips' circular autocorrelations, over lags within a quarter of the
  /// window, or 8 pixels. With Z the spectrum of t + i s, their own spectra are (Z(k) + conj Z(-k)) / 2 and
  /// (Z(k) - conj Z(-k)) / 2i.
  template <class Team>
  WAVEFOLD_INLINE float grain(const Team& team, float count) const {
    const ComplexPlane chips = team[chips_];
    const ComplexPlane powers = team[powers_];
    const Pair near = max(window_ / 4, min(window_ / 2, Pair{8, 8}));
    team.transform({.line = across_,
                    .count = window_.row,
                    .from = chips.transposed(),
                    .to = chips.transposed(),
                    .forward = true});
    team.transform({.line = down_, .count = window_.col, .from = chips, .to = chips, .forward = true});
    const float scale = 0.25F / (count * static_cast<float>(window_.row * window_.col));
    const auto* rows = &team[down_].position[0];
    const auto* columns = &team[across_].position[0];
    team.each_index((window_.row / 2 + 1) * window_.col, [&](int i) {
      const Pair k{i / window_.col, i % window_.col};
      const Pair own{rows[k.row], columns[k.col]};
      const Pair other{rows[k.row == 0 ? 0 : window_.row - k.row],
                       columns[k.col == 0 ? 0 : window_.col - k.col]};
      const Complex<float> both = chips(own.row, own.col) + chips(other.row, other.col);
      const Complex<float> apart = chips(own.row, own.col) - chips(other.row, other.col);
      const Complex<float> power = scaled(
          Complex<float>{both.re * both.re + apart.im * apart.im, apart.re * apart.re + both.im * both.im},
          scale);
      powers.set(own.row, own.col, power);
      if (other.row != own.row) powers.set(other.row, other.col, power);
    });
    team.transform({.line = down_, .count = window_.col, .from = powers, .to = powers, .inverse = true});
    team.transform({.line = across_,
                    .count = near.row + 1,
                    .from = powers.transposed(),
                    .to = powers.transposed(),
                    .inverse = true});
    return sum<1>(team, {near.row + 1, window_.col}, [&](const auto& site) {
      const auto [t, s] = site(powers);
      const auto x = site.columns();
      const auto distance =
          if_less(x * 2.0F, static_cast<float>(window_.col), x, static_cast<float>(window_.col) - x);
      site.add(0, if_less(static_cast<float>(near.col), distance, 0.0F,
                          t * s * (2 * site.y % window_.row == 0 ? 1.0F : 2.0F)));  // both are even
    })[0];
  }

  Pair window_;
  Pair search_;
  Pair lags_;
  Grader grader_;
  Spare<Slot> surface_;
  Spare<Slot> counts_;
  FarSlot squares_;  ///< In a stack, the layers' sum of c^2 n.
  Correlation correlation_;
  LineSlot down_;
  LineSlot across_;
  Slot scores_;
  Slot summits_;
  ComplexSlot chips_;
  ComplexSlot powers_;
};

}  // namespace wavefold::offsets
