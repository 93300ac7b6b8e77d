#pragma once

// The normalised correlation of a template t with a search area s, at every lag where t lies inside s.

#include "engine/lengths.hpp"
#include "engine/workspace.hpp"
#include "offsets/kernels/prepare.hpp"

namespace wavefold::offsets {

using engine::ComplexSlot;
using engine::FarSlot;
using engine::in_order;
using engine::LineSlot;
using engine::Slot;
using engine::Spare;
using engine::sum;
using engine::ValueOf;
using engine::Workspace;

class Correlation {
 public:
  static constexpr float kLeastOverlap = 0.3F;  ///< For a search over whole pixels.

  enum class Found : std::uint8_t {
    nothing,  ///< A sample is unusable, or either side is flat.
    whole,
    with_holes,
  };

  /// Lags at which less than the share `least_overlap` of the template has data on both sides score 0. The
  /// workspace is left so that later planes may overlap those that are free until `run`.
  Correlation(Workspace& workspace, Pair window, Pair area, Pair lags, bool has_holes, float least_overlap)
      : window_(window),
        area_(area),
        lags_(lags),
        grid_{engine::fast_length(area.row), engine::fast_length(area.col)},
        has_holes_(has_holes),
        least_overlap_(least_overlap),
        down_(workspace.line(grid_.row, grid_.col)),
        across_(workspace.line(grid_.col, grid_.row)),
        surface_(workspace.spare(lags + 1)),
        after_surface_(workspace.mark()),
        both_(workspace.near_complex(grid_)) {
    const auto free_until_run = workspace.mark();
    strips_ = workspace.spare_complex({lags.row, area.col});
    boxes_ = workspace.spare_complex(lags);
    workspace.rewind(free_until_run);
    if (!has_holes) return;
    kept_template_ = workspace.far(window);
    kept_area_ = workspace.far(area);
    terms_ = workspace.far({kTerms * lags.row, lags.col});
  }

  /// Where planes may lie that are used only after `run`.
  [[nodiscard]] Workspace::Mark after_surface() const { return after_surface_; }

  /// The places for t, which is stored backward, and s.
  template <class Team>
  WAVEFOLD_INLINE Plane template_plane(const Team& team) const {
    return team[both_].re.reversed(window_);
  }
  template <class Team>
  WAVEFOLD_INLINE Plane area_plane(const Team& team) const {
    return team[both_].im;
  }
  /// The result, with a spare row and column.
  template <class Team>
  WAVEFOLD_INLINE Plane surface(const Team& team) const {
    return team[surface_];
  }

  /// After a run with holes: at each lag, the samples that have data on both sides.
  template <class Team>
  WAVEFOLD_INLINE Plane overlaps(const Team& team) const {
    return team[terms_];
  }

  template <class Team>
  WAVEFOLD_INLINE Found run(const Team& team) const {
    const ComplexPlane both = team[both_];
    const auto [t, s] = levels(team);
    if (!is_finite(t.mean + s.mean))
      return has_holes_ && run_with_holes(team) ? Found::with_holes : Found::nothing;
    if (!is_finite(t.scale + s.scale) || t.scale == 0 || s.scale == 0) return Found::nothing;

    const auto moments = sum<2>(team, grid_, [&, t = t, s = s](const auto& site) {
      const auto [re, im] = site(both);
      const auto value = within(site, window_, (re - t.mean) * t.scale);
      site.set(both, {value, within(site, area_, (im - s.mean) * s.scale)});
      site.add(0, value);
      site.add(1, value * value);
    });
    sum_boxes(team, both.im);
    const Plane products = cross(team);

    const float share = 1 / static_cast<float>(window_.row * window_.col);
    const float t_mean = moments[0] * share;
    const float t_energy = moments[1] - moments[0] * t_mean;
    team.each(lags_, [&](const auto& site) {
      const auto [total, squares] = site(team[boxes_]);
      const auto s_energy = squares - total * total * share;
      const auto score = (site(products) * cross_scale() - total * t_mean) / sqrt(s_energy * t_energy);
      site.set(surface(team),
               if_less(squares * 1e-5F + 1e-9F, s_energy, score, 0.0F));  // else it is rounding
    });
    return Found::whole;
  }

 private:
  static constexpr int kTerms = 6;

  /// (v - mean) scale has about the wanted energy.
  struct Level {
    float mean;
    float scale;
  };

  /// The value where the site lies in a rectangle at the origin, and else 0.
  template <class Site>
  WAVEFOLD_INLINE static ValueOf<Site> within(const Site& site, Pair size, ValueOf<Site> value) {
    return if_less(site.columns(), static_cast<float>(site.y < size.row ? size.col : 0), value, 0.0F);
  }

  /// Of t and s, for unit energy. Sums are taken about the first sample, so they are exactly 0 if all are
  /// alike.
  template <class Team>
  WAVEFOLD_INLINE std::array<Level, 2> levels(const Team& team) const {
    const ComplexPlane both = team[both_];
    const Complex<float> first = both(0, 0);
    const auto sums = sum<4>(team, area_, [&](const auto& site) {
      const auto [re, im] = site(both);
      const auto t = within(site, window_, re - first.re);
      const auto s = im - first.im;
      site.add(0, t);
      site.add(1, t * t);
      site.add(2, s);
      site.add(3, s * s);
    });
    const auto level = [](float pivot, float total, float squares, Pair size) {
      const auto count = static_cast<float>(size.row * size.col);
      return Level{.mean = pivot + total / count,
                   .scale = 1 / sqrt(max(squares - total * (total / count), squares / count))};
    };
    return {level(first.re, sums[0], sums[1], window_), level(first.im, sums[2], sums[3], area_)};
  }

  /// Row u of `out` is the sum of `term(u)` to `term(u + width - 1)`. Nothing is ever subtracted, so a bright
  /// sample does not spoil the sums without it.
  template <class Site, class Term>
  WAVEFOLD_INLINE static void slide(const Site& site, int width, int count, ComplexPlane out,
                                    const Term& term) {
    using Sum = Complex<ValueOf<Site>>;
    for (int first = 0; first < count; first += width) {
      const int end = std::min(first + width, count);
      const int last = first + width - 1;
      Sum total{0.0F, 0.0F};
      in_order<8>(
          width, [&](int i) { return term(last - i); },
          [&](int i, Sum value) {
            total = total + value;
            if (last - i < end) site.set(out, last - i, total);
          });
      total = {0.0F, 0.0F};
      in_order<4>(
          end - first - 1, [&](int i) { return std::array{term(last + 1 + i), site(out, first + 1 + i)}; },
          [&](int i, const std::array<Sum, 2>& loaded) {
            total = total + loaded[0];
            site.set(out, first + 1 + i, loaded[1] + total);
          });
    }
  }

  /// The sums of s and s^2 under the template at each lag, as the two parts of `boxes_`.
  template <class Team>
  WAVEFOLD_INLINE void sum_boxes(const Team& team, Plane area) const {
    const ComplexPlane strips = team[strips_];
    team.each({1, area_.col}, [&]<class Site>(const Site& site) {
      slide(site, window_.row, lags_.row, strips, [&](int y) {
        const auto value = site(area, y);
        return Complex<ValueOf<Site>>{value, value * value};
      });
    });
    team.each({1, lags_.row}, [&](const auto& site) {
      slide(site, window_.col, lags_.col, team[boxes_].transposed(),
            [&](int x) { return site(strips.transposed(), x); });
    });
  }

  /// The sums of t(x) s(x + u), over `cross_scale`. With z = t(-x) + i s, the imaginary part of z convolved
  /// with itself is twice that, so one complex transform each way serves both sides. Both are 0 in the rest
  /// of the grid.
  template <class Team>
  WAVEFOLD_INLINE Plane cross(const Team& team) const {
    const ComplexPlane both = team[both_];
    const ComplexPlane rows = both.transposed();
    const ComplexPlane wanted = rows.from({0, window_.row - 1});
    team.transform({.line = across_, .count = area_.row, .from = rows, .to = rows, .forward = true});
    team.transform({.line = down_,
                    .count = grid_.col,
                    .from = both,
                    .to = both,
                    .forward = true,
                    .square = true,
                    .inverse = true});
    team.transform({.line = across_, .count = lags_.row, .from = wanted, .to = wanted, .inverse = true});
    return both.im.from(window_ - 1);
  }
  WAVEFOLD_INLINE float cross_scale() const { return 0.5F / static_cast<float>(grid_.row * grid_.col); }

  /// Copies a plane with mean 0 and variance 1 over its samples with data. False if that cannot be.
  template <class Team>
  WAVEFOLD_INLINE static bool standardize(const Team& team, Plane to, Plane from, Pair size) {
    const auto [count, total] = sum<2>(team, size, [&](const auto& site) {
      site.add(0, if_nan(site(from), 0.0F, 1.0F));
      site.add(1, if_nan(site(from), 0.0F, site(from)));
    });
    const float mean = total / count;
    const auto [squares] = sum<1>(team, size, [&](const auto& site) {
      const auto value = if_nan(site(from), 0.0F, site(from) - mean);
      site.add(0, value * value);
    });
    const float scale = sqrt(count / squares);
    team.each(size, [&](const auto& site) { site.set(to, (site(from) - mean) * scale); });
    return is_finite(scale) && scale > 0;
  }

  /// Every sum runs over the samples that have data on both sides (Padfield, 2012). Term k is the sum of
  /// t^a s^b with (a, b) = (0, 0), (1, 0), (2, 0), (0, 1), (0, 2) and (1, 1).
  template <class Team>
  WAVEFOLD_INLINE bool run_with_holes(const Team& team) const {
    const ComplexPlane both = team[both_];
    if (!standardize(team, team[kept_template_], both.re, window_)) return false;
    if (!standardize(team, team[kept_area_], both.im, area_)) return false;
    const auto raise = [&](Plane to, Plane from, Pair size, int power) {
      team.each(size, [&]<class Site>(const Site& site) {
        ValueOf<Site> value = 1.0F;
        for (int i = 0; i < power; ++i) value = value * site(from);
        site.set(to, if_nan(site(from), 0.0F, value));
      });
    };
    const auto term = [&](int k) { return team[terms_].from({k * lags_.row, 0}); };
    for (int k = 0; k < kTerms; ++k) {
      team.each(grid_, [&](const auto& site) { site.set(both, {0.0F, 0.0F}); });
      raise(both.re, team[kept_template_], window_, k == 5 ? 1 : (k < 3 ? k : 0));
      raise(both.im, team[kept_area_], area_, k == 5 ? 1 : (k < 3 ? 0 : k - 2));
      const Plane products = cross(team);
      team.each(lags_, [&](const auto& site) { site.set(term(k), site(products) * cross_scale()); });
    }
    const auto pixels = static_cast<float>(window_.row * window_.col);
    team.each(lags_, [&](const auto& site) {
      const auto count = site(term(0));
      const auto t = site(term(1));
      const auto s = site(term(3));
      const auto t_energy = site(term(2)) - t * t / count;
      const auto s_energy = site(term(4)) - s * s / count;
      auto score = (site(term(5)) - t * s / count) / sqrt(t_energy * s_energy);
      score = if_less(1e-4F * pixels, if_less(t_energy, s_energy, t_energy, s_energy), score, 0.0F);
      site.set(surface(team), if_less(count + 0.05F, least_overlap_ * pixels, 0.0F, score));
    });
    return true;
  }

  Pair window_;
  Pair area_;
  Pair lags_;
  Pair grid_;
  bool has_holes_;
  float least_overlap_;
  LineSlot down_;
  LineSlot across_;
  Spare<Slot> surface_;
  Workspace::Mark after_surface_;
  ComplexSlot both_;
  Spare<ComplexSlot> strips_;
  Spare<ComplexSlot> boxes_;
  FarSlot kept_template_;
  FarSlot kept_area_;
  FarSlot terms_;
};

}  // namespace wavefold::offsets
