#pragma once

// A window's scores g and curvatures J, kept for each of its 8 by 8 tiles. Their totals give Newton's step,
// and their differences the error of the offset, with no model of the noise.

#include "offsets/kernels/correlation.hpp"

namespace wavefold::offsets {

/// A symmetric 2 by 2 matrix times a vector.
WAVEFOLD_INLINE Offset times(const Covariance& matrix, Offset vector) {
  return {matrix.rows * vector.row + matrix.cross * vector.col,
          matrix.cross * vector.row + matrix.columns * vector.col};
}

class Tiles {
 public:
  static constexpr int kSide = 8;
  static constexpr int kCount = kSide * kSide;
  static constexpr int kTerms = 5;  ///< g down and across, and J down, across and mixed.

  struct Newton {
    Offset step;
    Covariance inverse;  ///< Of J.
    float trace;
    bool is_sound;  ///< J is positive definite, and a quarter of the tiles have data to show the error.
  };

  explicit Tiles(Workspace& workspace)
      : terms_(workspace.near({kTerms, kCount})),
        system_(workspace.near({kUnknowns, kColumns})),
        rests_(workspace.near_complex({1, kCount})) {}

  /// A row for each term, and a column for each tile.
  template <class Team>
  WAVEFOLD_INLINE Plane terms(const Team& team) const {
    return team[terms_];
  }

  template <class Team>
  WAVEFOLD_INLINE Newton solve(const Team& team) const {
    const auto [down, across, jyy, jxx, jyx, with_data] =
        sum<kTerms + 1>(team, {1, kCount}, [&](const auto& site) {
          engine::unroll<kTerms>([&](auto i) { site.add(i, site(team[terms_], i)); });
          const auto curvature = site(team[terms_], 2);
          site.add(kTerms, if_less(0.0F, max(curvature, 0.0F - curvature), 1.0F, 0.0F));
        });
    const float trace = jyy + jxx;  // taken out, so that the determinant stays in range
    const Covariance j{jyy / trace, jxx / trace, jyx / trace};
    const float determinant = j.rows * j.columns - j.cross * j.cross;
    const float scale = 1 / (determinant * trace);
    const Covariance inverse{j.columns * scale, j.rows * scale, -j.cross * scale};
    return {.step = times(inverse, {down, across}),
            .inverse = inverse,
            .trace = trace,
            .is_sound = trace > 0 && determinant > 0 && 4 * with_data >= kCount};
  }

  /// Under strain a window gives the motion where its texture is strongest, and not that of its centre. So a
  /// linear motion is fitted, g_k = J_k (step + d + G x_k) + r_k, and C = 1.2 J^-1 (sum w_kl r_k r_l^T) J^-1
  /// + d d^T. Tiles that touch share noise, so w is [1/2 1 1/2] on both axes.
  template <class Team>
  WAVEFOLD_INLINE Covariance covariance(const Team& team, const Newton& newton) const {
    const Plane system = team[system_];
    const ComplexPlane rests = team[rests_];
    fit_linear_motion(team, newton.trace);
    const auto fitted = [&](int term) {
      return Offset{system(2 * term, kUnknowns), system(2 * term + 1, kUnknowns)};
    };
    team.each_index(kCount, [&](int tile) {
      const Plane own = team[terms_].from({0, tile});
      const Offset motion = fitted(0) + fitted(1) * basis(1, tile) + fitted(2) * basis(2, tile);
      const Offset rest = times(
          newton.inverse, Offset{own(0, 0), own(1, 0)} - times({own(2, 0), own(3, 0), own(4, 0)}, motion));
      rests.set(0, tile, {rest.row, rest.col});
    });
    team.each_index(kCount, [&](int tile) {
      Complex<float> shared{};
      for (int i = 0; i < 9; ++i) {
        const Pair other{tile / kSide + i / 3 - 1, tile % kSide + i % 3 - 1};
        if (min(max(other, {}), {kSide - 1, kSide - 1}) != other) continue;
        shared = shared + scaled(rests(0, other.row * kSide + other.col),
                                 (i / 3 == 1 ? 1 : 0.5F) * (i % 3 == 1 ? 1 : 0.5F));
      }
      team[terms_](0, tile) = shared.re;
      team[terms_](1, tile) = shared.im;
    });
    const auto [rows, columns, cross] = sum<3>(team, {1, kCount}, [&](const auto& site) {
      const auto [down, across] = site(rests);
      site.add(0, down * site(team[terms_], 0));
      site.add(1, across * site(team[terms_], 1));
      site.add(2, down * site(team[terms_], 1));
    });
    constexpr float kLostToTheFit = 1.2F;
    constexpr float kLeast = 1e-8F;  // float32 resolves no better
    const Offset d = fitted(0) - newton.step;
    return {.rows = kLostToTheFit * rows + d.row * d.row + kLeast,
            .columns = kLostToTheFit * columns + d.col * d.col + kLeast,
            .cross = kLostToTheFit * cross + d.row * d.col};
  }

 private:
  static constexpr int kUnknowns = 6;  ///< The motion at the centre, and its change down and across.
  static constexpr int kColumns = kUnknowns + 1;

  /// 1, y and x.
  WAVEFOLD_INLINE static float basis(int term, int tile) {
    return term == 0 ? 1 : static_cast<float>(term == 1 ? tile / kSide : tile % kSide) - (kSide - 1) / 2.0F;
  }

  /// Leaves the solution in the system's last column. A small ridge settles the slopes where whole tiles lack
  /// data.
  template <class Team>
  WAVEFOLD_INLINE void fit_linear_motion(const Team& team, float trace) const {
    const Plane system = team[system_];
    team.each_index(kUnknowns * kColumns, [&](int entry) {
      const int row = entry / kColumns;
      const int column = entry % kColumns;
      const bool is_right_side = column == kUnknowns;
      int term = row % 2 == column % 2 ? 2 + row % 2 : 4;
      if (is_right_side) term = row % 2;
      float total = row == column && row >= 2 ? 1e-5F * trace : 0;
      for (int tile = 0; tile < kCount; ++tile)
        total +=
            basis(row / 2, tile) * basis(is_right_side ? 0 : column / 2, tile) * team[terms_](term, tile);
      system(row, column) = total;
    });
    team.each_index(1, [&](int /*index*/) { eliminate(system); });
  }

  /// Gauss-Jordan with pivots, as a weak window's system need not be definite. One thread works while the
  /// team waits, so its indices are constants, which keeps the rows in registers.
  WAVEFOLD_INLINE static void eliminate(Plane system) {
    using engine::unroll;
    std::array<std::array<float, kColumns>, kUnknowns> rows{};
    unroll<kUnknowns * kColumns>(
        [&](auto i) { rows[i / kColumns][i % kColumns] = system(i / kColumns, i % kColumns); });
    unroll<kUnknowns>([&](auto step) {
      auto& own = rows[step];
      unroll<kUnknowns>([&](auto row) {
        const auto other = rows[row];
        const bool is_better = row > step && fabsf(other[step]) > fabsf(own[step]);
        unroll<kColumns>([&](auto i) {
          rows[row][i] = is_better ? own[i] : other[i];
          own[i] = is_better ? other[i] : own[i];
        });
      });
      const float per_pivot = 1 / own[step];
      unroll<kColumns>([&](auto i) { own[i] *= per_pivot; });
      unroll<kUnknowns>([&](auto row) {
        const float factor = rows[row][step];
        if (row != step) unroll<kColumns>([&](auto i) { rows[row][i] -= factor * own[i]; });
      });
    });
    unroll<kUnknowns>([&](auto row) { system(row, kUnknowns) = rows[row][kUnknowns]; });
  }

  Slot terms_;
  Slot system_;
  ComplexSlot rests_;  ///< J^-1 r_k.
};

}  // namespace wavefold::offsets
