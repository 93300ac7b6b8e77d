#pragma once

// The course of a multi-view job: survey, first estimate, and visits to the views.

#include "deconvolution/multiview/plan.hpp"

namespace wavefold::deconvolution::multiview {

/// Reports the visits to views that are done. Called with a pass's counts, it repeats the last report.
struct Steps {
  const ProgressCallback& progress;
  int total;
  int done = 0;

  void operator()(int /*blocks done*/ = 0, int /*blocks*/ = 0) const {
    if (progress) progress(done, total);
  }
};

/// On the one worker of a layout that is not cut. It fills all of `result`.
void run_resident(const Problem& problem, const blocks::Layout& layout, const Execution& execution,
                  Steps& steps, MultiviewResult& result);

/// With the views and `out` on the host. It fills all of `result` but the image.
void run_in_blocks(const Problem& problem, const blocks::Layout& layout, const Execution& execution,
                   Steps& steps, const OutputView& out, MultiviewResult& result);

}  // namespace wavefold::deconvolution::multiview
