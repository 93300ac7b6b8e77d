#pragma once

#include "holography/kernels/waves.hpp"
#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// Throws unless all its lengths are positive.
void require_optics(const Optics& optics);
void require_collimated(const Optics& optics, std::string_view job);
/// About as far as a field of this size can be propagated: the critical distance, or its width if that is
/// more.
double reach_of(const Optics& optics, Pair size);
/// Throws if z is not finite or at the source, and warns if it is far beyond that reach.
void check_distance(double z, const Optics& optics, Pair size, const WarningCallback& warning);
/// On a grid of this size. A diverging beam is a collimated one with the pitch and z over the magnification.
PropagationStep step_of(double z, const Optics& optics, Pair grid);

inline Pair padded_size(Pair size, const Propagation& propagation) {
  return propagation.padding == Padding::none ? size : size * 2;
}

/// Keeps the spectra of some fields, for any number of distances.
template <class Real>
class Propagator {
 public:
  /// The fields are spent.
  Propagator(const PlaneProcessor<Real>& processor, Fields<Real> fields, const Propagation& propagation)
      : processor_(processor),
        spectra_(padded(std::move(fields), propagation.padding)),
        transfer_{spectra_.size, propagation.model == Model::fresnel,
                  propagation.band_limit.value_or(propagation.padding != Padding::none)} {
    processor.transform(spectra_, Sign::forward);
  }

  [[nodiscard]] Pair grid() const { return spectra_.size; }

  /// Multiplies the spectra by a Gaussian with these deviations, in cycles per pixel.
  void soften(RowCol<double> deviations) const {
    processor_.modulate(spectra_, [&](auto axis, int index) {
      const double gain = std::exp(
          -0.5 * std::pow(1.0 * absolute_index(index, axis(grid())) / axis(grid()) / axis(deviations), 2));
      return Complex<double>{gain > 1e-12 ? gain : 0, 0};
    });
  }

  /// One step for each field, or any number for one field. Each result is the corner of a plane of the grid.
  [[nodiscard]] Fields<Real> at(const std::vector<PropagationStep>& steps) {
    const Fields<Real> results = room_for(static_cast<int>(steps.size()));
    return inverted(results, Refocus<Real>{results.planes(), spectra_.planes(), spectra_.items > 1, transfer_,
                                           processor_.queue().upload(steps).get()});
  }

  /// One step for each field, in the spectra's own memory.
  [[nodiscard]] Fields<Real> finally_at(const std::vector<PropagationStep>& steps) {
    results_ = spectra_;
    return at(steps);
  }

  /// The real parts after an even number of Fresnel steps: two in each plane, as its real and imaginary part.
  [[nodiscard]] Fields<Real> real_parts_at(const std::vector<PropagationStep>& steps) {
    const Fields<Real> factors =
        processor_.make(static_cast<int>(steps.size()), {1, grid().row + grid().col});
    processor_.queue().each(factors.batch(), SplitTransfer<Real>{factors.data(), transfer_,
                                                                 processor_.queue().upload(steps).get()});
    const Fields<Real> results = room_for(factors.items / 2);
    return inverted(results, RefocusRealParts<Real>{results.planes(), spectra_.planes(), factors.data()});
  }

 private:
  Fields<Real> padded(Fields<Real> fields, Padding padding) const {
    if (padding == Padding::none) return fields;
    std::vector<Complex<Real>> fill(fields.items);
    if (padding == Padding::mean) {
      const int rim = 2 * (fields.size.row + fields.size.col - 2);
      std::ranges::transform(
          processor_.queue().reduce(fields.over({1, rim}), RimSum<Real>{fields.planes()}), fill.begin(),
          [&](const Totals<2>& totals) {
            return narrowed<Real>(Complex<double>{totals.sum[0] / rim, totals.sum[1] / rim});
          });
    }
    const Scratch<Complex<Real>> fills = padding == Padding::edge ? nullptr : processor_.queue().upload(fill);
    Fields<Real> large = processor_.make(fields.items, fields.size * 2);
    processor_.queue().each(large.batch(), Pad<Real>{large.data(), fields.planes(), fills.get()});
    return large;
  }

  Fields<Real> room_for(int items) {
    if (results_.items < items) results_ = processor_.make(items, grid());
    return {results_.memory, items, grid()};
  }

  template <class Multiply>
  Fields<Real> inverted(const Fields<Real>& results, const Multiply& multiply) const {
    processor_.queue().each(results.folded(), multiply);
    processor_.transform(results, Sign::inverse);
    return results;
  }

  const PlaneProcessor<Real>& processor_;
  Fields<Real> spectra_;
  Transfer transfer_;
  Fields<Real> results_;
};

/// Each field at its own distance. They are spent, and without padding the results take their place.
template <class Real>
Fields<Real> propagated(const PlaneProcessor<Real>& processor, Fields<Real> fields,
                        const std::vector<double>& z, const Optics& optics, const Propagation& propagation) {
  std::vector<PropagationStep> steps(z.size());
  std::ranges::transform(z, steps.begin(), [&, grid = padded_size(fields.size, propagation)](double own) {
    return step_of(own, optics, grid);
  });
  return Propagator(processor, std::move(fields), propagation).finally_at(steps);
}

/// Throws unless the Fresnel transform can take that distance, and warns if it aliases.
void check_fresnel_transform(double z, const Optics& optics, Pair size, const WarningCallback& warning);
template <class Real>
void fresnel_transform_in_place(const PlaneProcessor<Real>& processor, const Fields<Real>& fields, double z,
                                const Optics& optics);

}  // namespace wavefold::holography
