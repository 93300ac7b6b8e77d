#pragma once

#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// A dark border about a wide lit area, as a field stop leaves. Its edge would capture the focus.
template <class Real>
class Surround {
 public:
  Surround() = default;
  /// It is absent unless the corners of this field are dark, and over a quarter of it is lit.
  Surround(const PlaneProcessor<Real>& processor, const Fields<Real>& field);

  explicit operator bool() const { return window_ != nullptr; }
  /// Fades each field over to its mean level before the edge, on any processor of its device.
  void fade(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const;

 private:
  Scratch<Real> window_;
};

extern template class Surround<float>;
extern template class Surround<double>;

}  // namespace wavefold::holography
