#pragma once

// Loops that give the sharpness at many depths from a spectrum U, without forming the images.
//
// The difference across two rows is v = sum of V(k) H(k) exp(i k.r), with V = U (exp(2 i ky) - 1) / N, and
// Fresnel's H is a chirp of |ky| times one of |kx|. Over the periodic plane
//
//   sum of (Re v)^2 = N / 2 (sum of |V|^2 + Re sum of V(k) V(-k) H(k)^2).
//
// The last sum, and each line of v at the edges, is a matrix that no depth changes, times the chirps.

#include "holography/kernels/waves.hpp"

namespace wavefold::holography {

/// exp(2 i ky) - 1 as 2 i sin(ky) exp(i ky), which has no difference of near numbers.
template <class Real>
WAVEFOLD_INLINE Complex<Real> two_row_difference(int y, Pair size) {
  const Complex<Real> turn = turned<Real>(static_cast<double>(y) / size.row);
  return scaled(Complex<Real>{-turn.im, turn.re}, 2 * turn.im * static_cast<Real>(1.0 / size.row / size.col));
}

/// Turns U into V.
template <class Real>
struct Differentiate {
  Planes<Real> spectrum;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    spectrum(at) = multiply(spectrum(at), two_row_difference<Real>(at.y, spectrum.size));
  }
};

template <class Real>
struct SumPower {
  using State = Totals<1>;
  const Complex<Real>* values;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    state.merge({power_of(narrowed<double>(values[at.index]))});
  }
};

/// Matrices with a row for each |k| of the axis that is summed, and a column for each index of the axis that
/// is kept. They are stored in panels of columns, which a sum reads from end to end.
template <class Real>
struct FoldedMatrices {
  static constexpr int kPanel = 32;
  Complex<Real>* data;
  int summed;  ///< That axis' length.
  int kept;

  [[nodiscard]] WAVEFOLD_INLINE int rows() const { return summed / 2 + 1; }
  [[nodiscard]] WAVEFOLD_INLINE int panels() const { return (kept + kPanel - 1) / kPanel; }
  [[nodiscard]] WAVEFOLD_INLINE Complex<Real>& at(int matrix, int row, int column) const {
    return data[((std::int64_t{matrix} * panels() + column / kPanel) * rows() + row) * kPanel +
                column % kPanel];
  }
};

/// The matrices of v's last two rows, or its last two columns. The loop runs over [matrix][row][column].
template <class Real>
struct FoldEdges {
  FoldedMatrices<Real> matrices;
  const Complex<Real>* differences;
  std::int64_t summed_stride;
  std::int64_t kept_stride;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const Complex<Real>* line = differences + at.x * kept_stride;
    const int opposite = engine::opposite_index(at.y, matrices.summed);
    const Complex<Real> turn = turned<Real>((at.z - 2.0) * at.y / matrices.summed);
    const Complex<Real> both =
        multiply(line[at.y * summed_stride], turn) + multiply(line[opposite * summed_stride], conj(turn));
    matrices.at(at.z, at.y, at.x) = scaled(both, static_cast<Real>(opposite == at.y ? 0.5 : 1));
  }
};

/// The matrix of V(k) V(-k). The row of -ky is that of ky mirrored, and so has the same total.
template <class Real>
struct FoldProducts {
  FoldedMatrices<Real> matrices;
  Planes<Real> differences;
  Real scale;  ///< For each factor, so that the product stays in range.

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const int y = engine::opposite_index(at.y, differences.size.row);
    const int x = engine::opposite_index(at.x, differences.size.col);
    const Complex<Real> product =
        multiply(scaled(differences(at), scale), scaled(differences.row(0, y)[x], scale));
    matrices.at(0, at.y, at.x) = scaled(product, static_cast<Real>(y == at.y ? 1 : 2));
  }
};

/// A value for each of a group of depths.
template <class Real>
struct alignas(16) AtDepths {
  static constexpr int kCount = 16;
  Real re[kCount];
  Real im[kCount];
};

/// One axis' factor of H, or of H^2. Each item is a group of depths, y is |k|, and x a depth of the group.
template <class Real>
struct TabulateChirps {
  AtDepths<Real>* chirps;
  Transfer transfer;
  const PropagationStep* steps;
  bool is_vertical;
  int power;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    PropagationStep step = steps[at.item * AtDepths<Real>::kCount + at.x];
    step.z *= power;
    const Complex<Real> factor = transfer.at<Real>(step, is_vertical ? at.y : 0, is_vertical ? 0 : at.y);
    AtDepths<Real>& entry = chirps[at.index / AtDepths<Real>::kCount];
    entry.re[at.x] = factor.re;
    entry.im[at.x] = factor.im;
  }
};

/// Sums a part of a matrix's column with the summed axis' chirp. Each item is a group of depths, and the loop
/// runs over [matrix][part][panel][column]. The sums are [depth][matrix][part][column].
template <class Real>
struct SumWithChirps {
  static constexpr int kWeight = 1024;
  static constexpr int kDepths = AtDepths<Real>::kCount;
  Complex<Real>* sums;
  FoldedMatrices<Real> matrices;
  int count;  ///< Of the matrices.
  int parts;
  const AtDepths<Real>* chirps;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    const int column = at.y * matrices.kPanel + at.x;
    if (column >= matrices.kept) return;
    const int part = at.z % parts;
    const Complex<Real>* entries = &matrices.at(at.z / parts, 0, column);
    AtDepths<Real> total{};
    for (int k = matrices.rows() * part / parts, end = matrices.rows() * (part + 1) / parts; k < end; ++k) {
      const Complex<Real> entry = entries[std::int64_t{k} * matrices.kPanel];
      const AtDepths<Real>& chirp = chirps[at.item * matrices.rows() + k];
      for (int d = 0; d < kDepths; ++d) {
        total.re[d] = total.re[d] + entry.re * chirp.re[d] - entry.im * chirp.im[d];
        total.im[d] = total.im[d] + entry.re * chirp.im[d] + entry.im * chirp.re[d];
      }
    }
    for (int d = 0; d < kDepths; ++d) {
      const std::int64_t line = std::int64_t{at.item * kDepths + d} * count * parts + at.z;
      sums[line * matrices.kept + column] = {total.re[d], total.im[d]};
    }
  }
};

/// Adds up those parts, and multiplies by the kept axis' chirp. Each item is a depth, and y a matrix.
template <class Real>
struct FinishLines {
  static constexpr int kDepths = AtDepths<Real>::kCount;
  Complex<Real>* spectra;
  const Complex<Real>* sums;
  int parts;
  int length;
  const AtDepths<Real>* chirps;

  WAVEFOLD_INLINE void operator()(Voxel at) const {
    Complex<Real> total{};
    for (int part = 0; part < parts; ++part)
      total = total + sums[(at.index - at.x) * parts + part * length + at.x];
    const AtDepths<Real>& chirp = chirps[at.item / kDepths * (length / 2 + 1) + absolute_index(at.x, length)];
    spectra[at.index] =
        multiply(total, Complex<Real>{chirp.re[at.item % kDepths], chirp.im[at.item % kDepths]});
  }
};

}  // namespace wavefold::holography
