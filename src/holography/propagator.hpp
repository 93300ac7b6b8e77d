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
        size_(fields.size),
        spectra_(spectra_of(std::move(fields), propagation.padding)),
        transfer_{spectra_.size, propagation.model == Model::fresnel,
                  propagation.band_limit.value_or(propagation.padding != Padding::none)} {}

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
    refocus(steps, {}, size_);
    return room_for(static_cast<int>(steps.size()));
  }

  /// One step for each field, with the results in the spectra's place.
  [[nodiscard]] Fields<Real> finally_at(const std::vector<PropagationStep>& steps) {
    results_ = spectra_;
    return at(steps);
  }

  /// What a stencil makes of a box in each of those results, which a GPU's passes never store.
  template <class Stencil>
  [[nodiscard]] auto measure_at(const std::vector<PropagationStep>& steps, Pair first, Pair size,
                                const Stencil& stencil) {
    return refocus(steps, first, size, stencil);
  }

  /// The same for the whole real parts after an even number of Fresnel steps: two in each plane, as its real
  /// and imaginary part.
  template <class Stencil>
  [[nodiscard]] auto measure_real_parts_at(const std::vector<PropagationStep>& steps,
                                           const Stencil& stencil) {
    const Fields<Real> factors = split_transfer(steps, 0.5);
    const Fields<Real> results = room_for(factors.items / 2);
    processor_.queue().each(results.folded(),
                            RefocusRealParts<Real>{results.planes(), spectra_.planes(), factors.data()});
    return processor_.transform(results, Sign::inverse, {}, stencil);
  }

 private:
  Fields<Real> spectra_of(Fields<Real> fields, Padding padding) const {
    if (padding == Padding::none) {
      processor_.transform(fields, Sign::forward);
      return fields;
    }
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
    processor_.transform(large, Sign::forward, {.load = Pad<Real>{fields.planes(), fills.get()}});
    return large;
  }

  Fields<Real> room_for(int items) {
    if (results_.items < items) results_ = processor_.make(items, grid());
    return {results_.memory, items, grid()};
  }

  Fields<Real> split_transfer(const std::vector<PropagationStep>& steps, double share) const {
    Fields<Real> factors = processor_.make(static_cast<int>(steps.size()), {1, grid().row + grid().col});
    processor_.queue().each(
        factors.batch(),
        SplitTransfer<Real>{factors.data(), transfer_, processor_.queue().upload(steps).get(), share});
    return factors;
  }

  template <class... Stencil>
  auto refocus(const std::vector<PropagationStep>& steps, Pair first, Pair size, const Stencil&... stencil) {
    const auto invert = [&](const auto& load) {
      return processor_.transform(room_for(static_cast<int>(steps.size())), Sign::inverse,
                                  {.load = load, .first = first, .size = size}, stencil...);
    };
    if (transfer_.is_fresnel)
      return invert(
          RefocusSeparably<Real>{spectra_.planes(), spectra_.items > 1, split_transfer(steps, 1).data()});
    const bool differ = std::ranges::adjacent_find(steps, std::not_equal_to{}) != steps.end();
    const int count = differ ? static_cast<int>(steps.size()) : 1;
    if (factors_.items < count) factors_ = processor_.make(count, grid() / 2 + 1);
    processor_.queue().each(
        {count, factors_.batch().extent},
        TabulateTransfer<Real>{factors_.data(), transfer_, processor_.queue().upload(steps).get()});
    return invert(Refocus<Real>{spectra_.planes(), spectra_.items > 1, factors_.planes(), differ});
  }

  const PlaneProcessor<Real>& processor_;
  Pair size_;
  Fields<Real> spectra_;
  Transfer transfer_;
  Fields<Real> factors_;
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
