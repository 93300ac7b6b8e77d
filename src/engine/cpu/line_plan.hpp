#pragma once

#include <memory>
#include <vector>

#include "engine/butterfly.hpp"

namespace wavefold::engine::cpu {

/// Every radix up to this has a butterfly; a larger prime factor goes through Bluestein's algorithm.
inline constexpr int kLargestRadix = 13;

/// The stages of a complex transform of any length, as plain data for the vector code.
template <class Real>
struct Line {
  struct Stage {
    int radix;
    int stride;  ///< Between a butterfly's elements.
    const Complex<Real>* twiddles;
    // For a large prime p, the DFT is chirp x (chirp x input convolved with conj chirp).
    const Line* convolution = nullptr;
    const Complex<Real>* chirp = nullptr;           ///< exp(-pi i n^2 / p).
    const Complex<Real>* chirp_spectrum = nullptr;  ///< Of its conjugate, scaled, in `convolution`'s order.
  };

  int length = 0;
  int scratch = 0;  ///< Elements of scratch memory that a transform needs.
  int stage_count = 0;
  const Stage* stages = nullptr;
  const int* position = nullptr;  ///< Where each frequency lies in the spectrum.
};

/// Owns the tables of a `Line`.
template <class Real>
class LinePlan {
 public:
  explicit LinePlan(int length);
  LinePlan(const LinePlan&) = delete;
  LinePlan& operator=(const LinePlan&) = delete;
  ~LinePlan() = default;

  [[nodiscard]] const Line<Real>& line() const { return line_; }

 private:
  void add_chirp(typename Line<Real>::Stage& stage);

  Line<Real> line_;
  std::vector<typename Line<Real>::Stage> stages_;
  std::vector<int> position_;
  std::vector<std::vector<Complex<Real>>> tables_;
  std::vector<std::unique_ptr<LinePlan>> convolutions_;
};

extern template class LinePlan<float>;
extern template class LinePlan<double>;

}  // namespace wavefold::engine::cpu
