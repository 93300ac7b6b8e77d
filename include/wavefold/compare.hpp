#pragma once

// Comparing volumes, in the conventions of cryo-EM. Arrays are [z, y, x]; vectors and matrices act on
// (x, y, z); angles are in degrees; higher scores are better.

#include "wavefold/compare/align.hpp"
#include "wavefold/compare/filter.hpp"
#include "wavefold/compare/fsc.hpp"
#include "wavefold/compare/masks.hpp"
#include "wavefold/compare/match.hpp"
#include "wavefold/compare/poses.hpp"
#include "wavefold/compare/postprocess.hpp"
#include "wavefold/compare/scores.hpp"
#include "wavefold/compare/templates.hpp"
