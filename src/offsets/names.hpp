#pragma once

#include "core/choices.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

inline constexpr Choices<Estimator, 2> kEstimators{
    "estimator", {{{"refined", Estimator::refined}, {"ampcor", Estimator::ampcor}}}};
inline constexpr Choices<Deramp, 4> kDeramps{"deramp",
                                             {{{"magnitude", Deramp::magnitude},
                                               {"carrier", Deramp::carrier},
                                               {"none", Deramp::none},
                                               {"tops", Deramp::tops}}}};
inline constexpr Choices<Axes, 3> kAxes{
    "deramp_axes", {{{"both", Axes::both}, {"rows", Axes::rows}, {"columns", Axes::columns}}}};
inline constexpr Choices<Interpolation, 2> kInterpolations{
    "interpolation", {{{"fft", Interpolation::fft}, {"sinc", Interpolation::sinc}}}};
inline constexpr Choices<Prefilter, 3> kPrefilters{
    "prefilter",
    {{{"none", Prefilter::none}, {"high_pass", Prefilter::high_pass}, {"wallis", Prefilter::wallis}}}};

/// "64x48".
inline std::string pair_text(Pair pair) { return concat(pair.row, "x", pair.col); }

}  // namespace wavefold::offsets
