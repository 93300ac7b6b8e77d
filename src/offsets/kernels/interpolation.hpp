#pragma once

// A window's samples and their gradient at any fraction of a pixel, from the spectrum of a chip around it.

#include "offsets/kernels/chip.hpp"

namespace wavefold::offsets {

/// Detected samples and their gradient.
template <class T>
struct Sampled {
  T level;
  T down;
  T across;
};

class Interpolator {
 public:
  /// Around each window, so that the interpolation's ringing stays outside it.
  static constexpr int kPad = 8;

  Interpolator(Workspace& workspace, const Options& options)
      : window_(options.window),
        chip_(window_ + 2 * kPad),
        down_(workspace.line(chip_.row, chip_.col)),
        across_(workspace.line(chip_.col, chip_.row)),
        factors_(workspace.near_complex({4, std::max(chip_.row, chip_.col)})),
        spectrum_(workspace.spare_complex({chip_.col, chip_.row})),
        halfway_(workspace.near_complex(chip_)),
        slope_(workspace.spare_complex({chip_.row, window_.col})),
        holes_(workspace.far(window_)) {
    const auto free_until_sampled = workspace.mark();
    deramper_ = Deramper(workspace, chip_, options);
    workspace.rewind(free_until_sampled);
    value_ = workspace.near_complex({chip_.row, window_.col + 2});
  }

  /// Where the pad leaves the image it is mirrored, after deramping, as a mirror would reverse the carrier.
  template <class Team>
  WAVEFOLD_INLINE ChipCheck take_spectrum(const Team& team, const Patch& patch, Pair corner,
                                          Carrier carrier) const {
    constexpr int kClearance = 2;  // samples this near a hole are left out
    const ComplexPlane chip = team[halfway_];
    const Pair first = max(corner - kPad, patch.origin);
    const Pair size = min(corner + window_ + kPad, patch.origin + patch.size) - first;
    const Pair skipped = first - (corner - kPad);
    const ComplexPlane inside = chip.from(skipped);
    const ChipCheck check = patch.is_complex()
                                ? cut_chip(team, patch, first, size, true, inside)
                                : cut_level_chip(team, patch.fine.from(first - patch.origin), size, inside);
    if (check.has_holes) {
      team.each_index(window_.row * window_.col, [&](int i) {
        const Pair at{i / window_.col, i % window_.col};
        const Pair own = corner - patch.origin + at;
        team[holes_](at.row, at.col) =
            has_hole(patch.detected, max(own - kClearance, {}), min(own + kClearance, patch.size - 1)) ? NAN
                                                                                                       : 0;
      });
    }
    if (patch.is_complex()) deramper_.run(team, inside, size, carrier);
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
    team.transform({.line = down_,
                    .count = chip_.col,
                    .from = chip,
                    .to = team[spectrum_].transposed(),
                    .forward = true});
    return check;
  }

  /// Samples the window at x + shift. Gives a function of a site and a row, whose level is NaN near a hole.
  template <class Team>
  WAVEFOLD_INLINE auto sample(const Team& team, Offset shift, bool is_complex, bool has_holes) const {
    make_factors(team, shift);
    invert_across(team, 2);
    const ComplexPlane value = invert_down(team, 0, 0, team[value_]);
    const ComplexPlane down = invert_down(team, 1, 0, team[slope_]);
    invert_across(team, 3);
    const ComplexPlane across = invert_down(team, 0, 0, team[halfway_].from({0, kPad}));
    return [=, holes = team[holes_]]<class Site>(const Site& site, int y) {
      // grad |v| = Re(conj(v) grad v) / |v|.
      const auto v = site(value, y);
      const auto level = is_complex ? sqrt(v.re * v.re + v.im * v.im) : v.re;
      const auto direction = is_complex ? scaled(v, 1.0F / max(level, 1e-30F)) : decltype(v){1.0F, 0.0F};
      return Sampled<ValueOf<Site>>{has_holes ? level + site(holes, y) : level,
                                    engine::multiply<true>(site(down, y), direction).re,
                                    engine::multiply<true>(site(across, y), direction).re};
    };
  }

  /// The detected samples at x + shift, of the window and of one more pixel on each side. If the call before
  /// had the same shift across, its transforms along the rows are used again.
  template <class Team>
  WAVEFOLD_INLINE Plane sample_wider(const Team& team, Offset shift, bool is_complex,
                                     bool keeps_across) const {
    make_factors(team, shift);
    if (!keeps_across) invert_across(team, 2);
    const ComplexPlane values = invert_down(team, 0, 1, team[value_]);
    if (is_complex) {
      team.each(window_ + 2, [&](const auto& site) {
        const auto [re, im] = site(values);
        site.set(values.re, sqrt(re * re + im * im));
      });
    }
    return values.re;
  }

 private:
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

  template <class Team>
  WAVEFOLD_INLINE void invert_across(const Team& team, int factors) const {
    team.transform({.line = across_,
                    .count = chip_.row,
                    .from = team[spectrum_],
                    .to = team[halfway_].transposed(),
                    .factors = team[factors_].from({factors, 0}),
                    .inverse = true});
  }

  /// Only the window's columns, and `more` on each side. Gives the window with that margin.
  template <class Team>
  WAVEFOLD_INLINE ComplexPlane invert_down(const Team& team, int factors, int more, ComplexPlane to) const {
    team.transform({.line = down_,
                    .count = window_.col + 2 * more,
                    .from = team[halfway_].from({0, kPad - more}),
                    .to = to,
                    .factors = team[factors_].from({factors, 0}),
                    .inverse = true});
    return to.from({kPad - more, 0});
  }

  Pair window_;
  Pair chip_;
  LineSlot down_;
  LineSlot across_;
  Deramper deramper_;
  ComplexSlot factors_;
  Spare<ComplexSlot> spectrum_;  ///< Transposed, so that its many inverses across read it in order.
  ComplexSlot halfway_;          ///< Inverted across, not yet down.
  ComplexSlot value_;
  Spare<ComplexSlot> slope_;
  FarSlot holes_;  ///< If the last chip had any: NaN near them, and 0 elsewhere.
};

}  // namespace wavefold::offsets
