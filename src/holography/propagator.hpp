#pragma once

#include "holography/bench.hpp"
#include "holography/loops/waves.hpp"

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
Hop hop_of(double z, const Optics& optics, Pair grid);

inline Pair padded_size(Pair size, const Propagation& propagation) {
  return propagation.padding == Padding::none ? size : size * 2;
}

/// Keeps the spectra of some fields, for any number of distances.
template <class Real>
class Propagator {
 public:
  /// The fields are spent.
  Propagator(const Bench<Real>& bench, Fields<Real> fields, const Propagation& propagation)
      : bench_(bench),
        spectra_(padded(std::move(fields), propagation.padding)),
        transfer_{spectra_.size, propagation.model == Model::fresnel,
                  propagation.band_limit.value_or(propagation.padding != Padding::none)} {
    bench.transform(spectra_, Sign::forward);
  }

  [[nodiscard]] Pair grid() const { return spectra_.size; }

  /// One hop for each field, or any number for one field. Each result is the corner of a plane of the grid.
  [[nodiscard]] Fields<Real> at(const std::vector<Hop>& hops) {
    const Fields<Real> results = room_for(static_cast<int>(hops.size()));
    return inverted(results, Refocus<Real>{results.planes(), spectra_.planes(), spectra_.items > 1, transfer_,
                                           bench_.queue().upload(hops).get()});
  }

  /// One hop for each field, in the spectra's own memory.
  [[nodiscard]] Fields<Real> finally_at(const std::vector<Hop>& hops) {
    results_ = spectra_;
    return at(hops);
  }

  /// The real parts after an even number of Fresnel hops: two in each plane, as its real and imaginary part.
  [[nodiscard]] Fields<Real> real_parts_at(const std::vector<Hop>& hops) {
    const Fields<Real> factors = bench_.make(static_cast<int>(hops.size()), {1, grid().row + grid().col});
    bench_.queue().each(factors.batch(),
                        SplitTransfer<Real>{factors.data(), transfer_, bench_.queue().upload(hops).get()});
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
          bench_.queue().reduce(fields.over({1, rim}), RimSum<Real>{fields.planes()}), fill.begin(),
          [&](const Totals<2>& totals) {
            return narrowed<Real>(Complex<double>{totals.sum[0] / rim, totals.sum[1] / rim});
          });
    }
    const Scratch<Complex<Real>> fills = padding == Padding::edge ? nullptr : bench_.queue().upload(fill);
    Fields<Real> large = bench_.make(fields.items, fields.size * 2);
    bench_.queue().each(large.batch(), Pad<Real>{large.data(), fields.planes(), fills.get()});
    return large;
  }

  Fields<Real> room_for(int items) {
    if (results_.items < items) results_ = bench_.make(items, grid());
    return {results_.memory, items, grid()};
  }

  template <class Multiply>
  Fields<Real> inverted(const Fields<Real>& results, const Multiply& multiply) const {
    bench_.queue().each(results.folded(), multiply);
    bench_.transform(results, Sign::inverse);
    return results;
  }

  const Bench<Real>& bench_;
  Fields<Real> spectra_;
  Transfer transfer_;
  Fields<Real> results_;
};

/// All fields at one distance. They are spent.
template <class Real>
Fields<Real> propagated(const Bench<Real>& bench, Fields<Real> fields, double z, const Optics& optics,
                        const Propagation& propagation) {
  const std::vector hops(fields.items, hop_of(z, optics, padded_size(fields.size, propagation)));
  return Propagator(bench, std::move(fields), propagation).finally_at(hops);
}

}  // namespace wavefold::holography
