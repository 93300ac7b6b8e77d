#pragma once

// A user's whole job as one function, from inputs to outputs and a report, in the target wavefold::workflows.
// There is one for each command. Without an `output`, the results come back in the report.

#include "wavefold/workflows/catalog.hpp"
#include "wavefold/workflows/compare.hpp"
#include "wavefold/workflows/deconvolution.hpp"
#include "wavefold/workflows/general.hpp"
#include "wavefold/workflows/holography.hpp"
#include "wavefold/workflows/offsets.hpp"
