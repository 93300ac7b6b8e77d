#pragma once

// The largest value of a surface C, interpolated to fractions of a sample. The interpolant is A^T C A for a
// matrix of weights A, so it is formed on a sparse lattice, and in full only around the lattice's peaks.

#include <vector>

#include "offsets/kernels/correlation.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

/// Row n has sample n's weights at every `step`th fraction. A last row carries the imaginary part that the
/// Nyquist frequency has between samples.
std::vector<float> interpolation_weights(Interpolation method, int samples, int oversampling, int step);

class PeakFinder {
 public:
  PeakFinder() = default;
  /// `place(values)` gives a copy of a table on the device.
  template <class Place>
  PeakFinder(Workspace& workspace, int samples, const Options& options, const Place& place)
      : samples_(samples),
        oversampling_(options.surface_oversampling),
        step_(std::max(1, oversampling_ / 4)),
        is_sinc_(options.interpolation == Interpolation::sinc) {
    const auto table = [&](int step) {
      return Plane{place(interpolation_weights(options.interpolation, samples, oversampling_, step)),
                   ceil_div(samples * oversampling_, step)};
    };
    dense_weights_ = table(1);
    sparse_weights_ = table(step_);
    const int side = std::max(sparse_weights_.pitch, 2 * step_ + 1);
    halfway_ = workspace.near({side, samples + 1});
    values_ = workspace.near({side + 2, side + 2});
    summits_ = workspace.near({side, side});
  }

  /// The position is in fractions. Sinc interpolation looks only within two samples of `expected`.
  template <class Team>
  WAVEFOLD_INLINE engine::Largest run(const Team& team, Plane surface, Pair expected) const {
    constexpr int kMostSummits = 4;
    constexpr float kLatticeLoss = 0.08F;  // 1 - cos(pi / 8): how far a peak can rise above the lattice
    const Pair end = Pair{samples_, samples_} * oversampling_ - 1;
    const Pair low = is_sinc_ ? max((expected - 2) * oversampling_, {}) : Pair{};
    const Pair high = is_sinc_ ? min((expected + 2) * oversampling_, end) : end;
    const Pair first = (low + (step_ - 1)) / step_;
    const Pair size = high / step_ - first + 1;
    add_nyquist_term(team, surface);
    find_summits(team, surface, first, size);

    engine::Largest best{.value = -INFINITY, .at = low};
    for (int i = 0; i < kMostSummits; ++i) {
      const engine::Largest summit = team.argmax(team[summits_], size);
      if (!(summit.value > best.value - kLatticeLoss * fabsf(best.value))) break;
      if (team.leads()) team[summits_](summit.at.row, summit.at.col) = -INFINITY;
      const engine::Largest top = climb(team, surface, (first + summit.at) * step_, low, high);
      if (top.value > best.value) best = top;
    }
    return best;
  }

 private:
  /// The two imaginary parts multiply to minus the surface's alternating sum.
  template <class Team>
  WAVEFOLD_INLINE void add_nyquist_term(const Team& team, Plane surface) const {
    const auto [alternating] = sum<1>(team, {samples_, samples_ / 2}, [&](const auto& site) {
      const auto difference = site(surface.every({1, 2})) - site(surface.from({0, 1}).every({1, 2}));
      site.add(0, difference * (site.y % 2 == 0 ? 1.0F : -1.0F));
    });
    const float corner = -alternating;
    team.each_index(samples_ + 1,
                    [&](int i) { surface(samples_, i) = surface(i, samples_) = i == samples_ ? corner : 0; });
  }

  template <class Team>
  WAVEFOLD_INLINE void interpolate(const Team& team, Plane surface, Plane weights, Pair first, Pair size,
                                   Plane out) const {
    const auto combine = [&](Plane to, Pair extent, Plane factors, Plane rows) {
      team.each(extent, [&]<class Site>(const Site& site) {
        ValueOf<Site> total = 0.0F;
        in_order<6>(
            samples_ + 1, [&](int n) { return site(rows, n) * factors(site.y, n); },
            [&](int /*n*/, ValueOf<Site> term) { total = total + term; });
        site.set(to, total);
      });
    };
    combine(team[halfway_], {size.row, samples_ + 1}, weights.from({0, first.row}).transposed(), surface);
    combine(out, size, team[halfway_], weights.from({0, first.col}));
  }

  /// The lattice's local maxima, and minus infinity elsewhere.
  template <class Team>
  WAVEFOLD_INLINE void find_summits(const Team& team, Plane surface, Pair first, Pair size) const {
    const Plane values = team[values_].from({1, 1});
    team.each(size + 2, [&](const auto& site) { site.set(team[values_], -INFINITY); });
    interpolate(team, surface, sparse_weights_, first, size, values);
    team.each(size, [&](const auto& site) {
      const auto around = max(max(site(values.from({-1, 0})), site(values.from({1, 0}))),
                              max(site(values.from({0, -1})), site(values.from({0, 1}))));
      site.set(team[summits_], if_less(site(values), around, -INFINITY, site(values)));
    });
  }

  /// Moves to the largest value within a lattice step, until that is not on the neighbourhood's rim.
  template <class Team>
  WAVEFOLD_INLINE engine::Largest climb(const Team& team, Plane surface, Pair at, Pair low, Pair high) const {
    engine::Largest top{};
    for (int moves = 0; moves < 4 * samples_; ++moves, at = top.at) {
      const Pair first = max(at - step_, low);
      const Pair size = min(at + step_, high) - first + 1;
      interpolate(team, surface, dense_weights_, first, size, team[values_]);
      top = team.argmax(team[values_], size);
      top.at = top.at + first;
      if (max(min(top.at, at + (step_ - 1)), at - (step_ - 1)) == top.at) break;
    }
    return top;
  }

  int samples_ = 0;  ///< It is even.
  int oversampling_ = 1;
  int step_ = 1;
  bool is_sinc_ = false;
  Plane dense_weights_;
  Plane sparse_weights_;
  Slot halfway_;
  Slot values_;
  Slot summits_;
};

}  // namespace wavefold::offsets
