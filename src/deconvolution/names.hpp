#pragma once

// The options' choices as the command and the Python module spell them.

#include "core/choices.hpp"
#include "wavefold/deconvolve.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution {

inline constexpr Choices<Boundary, 4> kConvolutionBoundaries{"boundary",
                                                             {{{"mirror", Boundary::mirror},
                                                               {"circular", Boundary::circular},
                                                               {"zero", Boundary::zero},
                                                               {"one", Boundary::one}}}};

inline constexpr Choices<Boundary, 3> kDeconvolutionBoundaries{
    "boundary", {{{"free", Boundary::free}, {"mirror", Boundary::mirror}, {"circular", Boundary::circular}}}};

inline constexpr Choices<Acceleration, 4> kAccelerations{"acceleration",
                                                         {{{"auto", Acceleration::automatic},
                                                           {"heavy_ball", Acceleration::heavy_ball},
                                                           {"biggs_andrews", Acceleration::biggs_andrews},
                                                           {"none", Acceleration::none}}}};

inline constexpr Choices<BackProjector, 2> kBackProjectors{
    "back projector",
    {{{"matched", BackProjector::matched}, {"wiener_butterworth", BackProjector::wiener_butterworth}}}};

inline constexpr Choices<Start, 3> kStarts{
    "start", {{{"auto", Start::automatic}, {"flat", Start::flat}, {"image", Start::image}}}};

inline constexpr Choices<MultiviewMode, 4> kModes{"mode",
                                                  {{{"independent", MultiviewMode::independent},
                                                    {"efficient_bayesian", MultiviewMode::efficient_bayesian},
                                                    {"optimization_1", MultiviewMode::optimization_1},
                                                    {"optimization_2", MultiviewMode::optimization_2}}}};

inline constexpr Choices<MultiviewStart, 2> kMultiviewStarts{
    "start", {{{"fused", MultiviewStart::fused}, {"average", MultiviewStart::average}}}};

inline constexpr Choices<OsemRule, 2> kOsemRules{"osem, unless it is a number,",
                                                 {{{"min", OsemRule::min}, {"mean", OsemRule::mean}}}};

inline constexpr Choices<Boundary, 2> kOutsideRules{"outside",
                                                    {{{"one", Boundary::one}, {"mirror", Boundary::mirror}}}};

}  // namespace wavefold::deconvolution
