#pragma once

// Choosing the count of iterations: a fifth of a sample's voxels is hidden from the fit, and the count is
// the one that predicts them best.

#include "blocks/resources.hpp"
#include "deconvolution/sample.hpp"
#include "deconvolution/settings.hpp"

namespace wavefold::deconvolution {

struct HeldOutRun {
  int iterations = 1;
  std::vector<double> losses{};  ///< Of each iteration that was tried, over the variance of the data.

  [[nodiscard]] double loss() const { return losses.empty() ? 1 : losses[iterations - 1]; }
};

/// If the whole sample does not fit in memory, a part of it is used.
HeldOutRun run_held_out(Sample sample, const Problem& given, const blocks::Resources& resources);

/// Whether the whole sample fits beside what the resources have in use.
bool fits_held_out(const Sample& sample, const Problem& problem, const blocks::Resources& resources);

}  // namespace wavefold::deconvolution
