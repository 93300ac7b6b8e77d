#pragma once

// The two programs of the ampcor estimator. Each team matches one window.

#include "offsets/kernels/chip.hpp"
#include "offsets/kernels/grade.hpp"
#include "offsets/kernels/peak.hpp"

namespace wavefold::offsets {

/// Correlates the detected samples over the whole search range, and grades the peak.
class CoarseMatch {
 public:
  CoarseMatch(Workspace& workspace, const Options& options, bool has_holes)
      : window_(options.window),
        search_(options.search),
        grader_{search_ * 2 + 1, options.snr_box, static_cast<float>(window_.row * window_.col)},
        correlation_(workspace, window_, window_ + search_ * 2, grader_.lags, has_holes,
                     Correlation::kLeastOverlap) {}

  Batch batch;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int index) const {
    Match& match = batch.matches[index];
    team.start_fetch(correlation_.template_plane(team), batch.reference.detected_from(match.corner), window_);
    team.fetch(correlation_.area_plane(team),
               batch.secondary.detected_from(match.corner + match.gross - search_), window_ + search_ * 2);
    if (correlation_.run(team) == Correlation::Found::nothing) return;
    const Estimate estimate = grader_.run(team, correlation_.surface(team));
    if (team.leads() && estimate.peak != 0) match.estimate = estimate;  // only flat lags score exactly 0
  }

 private:
  Pair window_;
  Pair search_;
  Grader grader_;
  Correlation correlation_;
};

/// Correlates oversampled chips around the coarse peak, and interpolates that surface.
class FineMatch {
 public:
  template <class Place>
  FineMatch(Workspace& workspace, const Options& options, bool has_holes, const Place& place)
      : window_(options.window),
        search_(options.search),
        zoom_(std::min({options.zoom, search_.row, search_.col})),
        factor_(options.raw_oversampling),
        fractions_(factor_ * options.surface_oversampling),
        has_holes_(has_holes),
        correlation_(workspace, window_ * factor_, chip_size(1) * factor_, Pair{2, 2} * (zoom_ * factor_),
                     has_holes, 0.01F),
        chip_(workspace.near_complex(chip_size(1))),
        shift_(workspace.near_complex({1, std::max(chip_size(1).row, chip_size(1).col)})),
        deramper_(workspace, chip_size(1), options) {
    for (int side = 0; side < 2; ++side) {
      down_[side] = workspace.line(chip_size(side).row, chip_size(side).col);
      across_[side] = workspace.line(chip_size(side).col, chip_size(side).row);
    }
    workspace.rewind(correlation_.after_surface());
    peak_finder_ = PeakFinder(workspace, 2 * zoom_ * factor_, options, place);
  }

  Batch batch;

  template <class Team>
  WAVEFOLD_INLINE void run(const Team& team, int index) const {
    Match& match = batch.matches[index];
    if (match.estimate.status == Status::invalid) return;
    const Pair coarse_lag = match.estimate.offset.as<int>();
    const Pair first_lag = min(max(coarse_lag - zoom_, Pair{} - search_), search_ - 2 * zoom_);
    const Pair area_corner = match.corner + match.gross + first_lag;
    const bool keeps_sign = has_negative(team, batch.reference, match.corner, chip_size(0)) ||
                            has_negative(team, batch.secondary, area_corner, chip_size(1));
    for (int side = 0; side < 2; ++side) {
      oversample(team, side, side == 0 ? match.corner : area_corner, keeps_sign,
                 side == 0 ? correlation_.template_plane(team) : correlation_.area_plane(team));
    }
    if (correlation_.run(team) == Correlation::Found::nothing) {
      if (team.leads()) match.estimate = {};
      return;
    }
    const auto peak = peak_finder_.run(team, correlation_.surface(team), (coarse_lag - first_lag) * factor_);
    if (!team.leads()) return;
    match.estimate.offset =
        first_lag.as<float>() + peak.at.template as<float>() / static_cast<float>(fractions_);
    match.estimate.peak = peak.value;
  }

 private:
  /// Side 0 is the reference, and 1 the secondary.
  WAVEFOLD_INLINE Pair chip_size(int side) const { return window_ + 2 * zoom_ * side; }

  /// Real samples that are never negative are amplitudes, and are detected as complex ones are.
  template <class Team>
  WAVEFOLD_INLINE static bool has_negative(const Team& team, const Patch& patch, Pair corner, Pair size) {
    if (!patch.may_be_negative) return false;
    const Plane samples = patch.detected_from(corner);
    return sum<1>(team, size,
                  [&](const auto& site) { site.add(0, if_less(site(samples), 0.0F, 1.0F, 0.0F)); })[0] > 0;
  }

  /// Oversampling by r interleaves r^2 copies of the chip, each shifted by a multiple of 1 / r. They are
  /// visited back and forth, so that each comes from the one before by a shift along one axis.
  template <class Team>
  WAVEFOLD_INLINE void oversample(const Team& team, int side, Pair corner, bool keeps_sign, Plane out) const {
    const Patch& patch = side == 0 ? batch.reference : batch.secondary;
    const Pair size = chip_size(side);
    const ComplexPlane chip = team[chip_];
    const bool holed = cut_chip(team, patch, corner, size, has_holes_, chip).has_holes;
    if (patch.is_complex()) deramper_.run(team, chip, size, {});
    for (int visit = 0; visit < factor_ * factor_; ++visit) {
      const int row = visit / factor_;
      const int along = visit % factor_;
      const bool backward = row % 2 == 1;
      if (visit > 0) {
        const bool down = along == 0;
        shift(team, down ? down_[side] : across_[side], down ? size.col : size.row,
              down ? chip : chip.transposed(), (backward && !down ? -1.0F : 1.0F) / factor_);
      }
      const Plane phase = out.from({row, backward ? factor_ - 1 - along : along}).every({factor_, factor_});
      team.each(size, [&](const auto& site) {
        const auto [re, im] = site(chip);
        site.set(phase, keeps_sign ? re : sqrt(re * re + im * im));
      });
    }
    if (!holed) return;
    team.each_index(size.row * size.col, [&](int i) {
      const Pair at{i / size.col, i % size.col};
      if (!has_hole(patch.detected_from(corner), at, min(at + 1, size - 1))) return;
      for (int k = 0; k < factor_ * factor_; ++k) out.from(at * factor_)(k / factor_, k % factor_) = NAN;
    });
  }

  /// v(y) becomes v(y + distance). The Nyquist frequency counts as positive.
  template <class Team>
  WAVEFOLD_INLINE void shift(const Team& team, LineSlot line, int count, ComplexPlane chip,
                             float distance) const {
    const int length = team[line].length;
    const float share = 1 / static_cast<float>(length);
    team.each_index(length, [&](int k) {
      const float angle = 2 * std::numbers::pi_v<float> * (2 * k > length ? k - length : k) * share;
      team[shift_].set(0, team[line].position[k], scaled(phasor(angle * distance), share));
    });
    team.transform({.line = line,
                    .count = count,
                    .from = chip,
                    .to = chip,
                    .forward = true,
                    .factors = team[shift_],
                    .inverse = true});
  }

  Pair window_;
  Pair search_;
  int zoom_;
  int factor_;
  int fractions_;  ///< To a pixel.
  bool has_holes_;
  Correlation correlation_;
  ComplexSlot chip_;
  ComplexSlot shift_;
  Deramper deramper_;
  LineSlot down_[2];
  LineSlot across_[2];
  PeakFinder peak_finder_;
};

}  // namespace wavefold::offsets
