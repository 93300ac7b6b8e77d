#pragma once

#include "core/choices.hpp"
#include "wavefold/compare.hpp"

namespace wavefold::compare {

inline constexpr Choices<Counting, 3> kCountings{
    "counting", {{{"full", Counting::full}, {"relion", Counting::relion}, {"eman", Counting::eman}}}};
inline constexpr Choices<Convention, 3> kConventions{
    "convention", {{{"relion", Convention::relion}, {"eman", Convention::eman}, {"tom", Convention::tom}}}};
inline constexpr Choices<Score, 5> kScores{"score",
                                           {{{"constrained", Score::constrained},
                                             {"ccc", Score::ccc},
                                             {"dot", Score::dot},
                                             {"ccc_tomo", Score::ccc_tomo},
                                             {"fsc_tomo", Score::fsc_tomo}}}};

}  // namespace wavefold::compare
