#pragma once

// The steps that a reconstruction takes over from the functions of their own, on fields that are on a
// processor. Each is defined beside that function, for float and double.

#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// The search by a named metric. The field is spent. If it `skips_first_slope`, scores that fall from the
/// lower end do not count.
template <class Real>
Focus find_focus(const PlaneProcessor<Real>& processor, Fields<Real> field, Interval interval,
                 const Optics& optics, const FocusOptions& options, bool skips_first_slope,
                 const WarningCallback& warning, const ProgressCallback& progress);

/// Throws unless it has at least 2x2 pixels, within a field of this size.
void require_region(const Box& roi, Pair size);

/// The carrier of an off-axis frame to the nearest bin, or none for one that is in line.
template <class Real>
std::optional<RowCol<double>> find_sideband(const PlaneProcessor<Real>& processor,
                                            const Measured<Real>& frame, bool may_be_ruling);

/// The strongest frequency. The frame is spent.
template <class Real>
Carrier carrier_of(const PlaneProcessor<Real>& processor, const Fields<Real>& frame, double exclude = 0.05);

/// Throws if none was found, and warns if it is doubtful.
void check_carrier(const Carrier& carrier, const WarningCallback& warning);

/// From the holograms' amplitudes to the objects' transmissions. The amplitudes are spent.
template <class Real>
Fields<Real> without_twin(const PlaneProcessor<Real>& processor, const Fields<Real>& amplitudes,
                          const std::vector<double>& depths, const Optics& optics, const TwinOptions& options,
                          const ProgressCallback& progress = {});

/// From one amplitude for each height, which are spent, to the object's field in the corner of a plane.
template <class Real>
Fields<Real> retrieved(const PlaneProcessor<Real>& processor, const Fields<Real>& amplitudes,
                       const std::vector<double>& heights, const Optics& optics,
                       const ProgressCallback& progress);

/// Of the fields' corners.
template <class Real>
Fields<Real> phases_of(const PlaneProcessor<Real>& processor, const Fields<Real>& fields, Pair size);
/// Gives the number of residues. The fields that the phases are of, if there are any, weight the edges.
template <class Real>
std::int64_t unwrap_in_place(const PlaneProcessor<Real>& processor, const Fields<Real>& phases,
                             const Fields<Real>* fields, UnwrapMethod method, bool congruent = true);
/// Warns if there are any.
void check_residues(std::int64_t residues, const WarningCallback& warning);
template <class Real>
void flatten_in_place(const PlaneProcessor<Real>& processor, const Fields<Real>& phases,
                      const FlattenOptions& options);

}  // namespace wavefold::holography
