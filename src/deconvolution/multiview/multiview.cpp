#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/multiview/projectors.hpp"
#include "deconvolution/multiview/runs.hpp"
#include "engine/lengths.hpp"
#include "wavefold/psf.hpp"

namespace wavefold {
namespace {

using namespace deconvolution;
using namespace deconvolution::multiview;
using engine::Extent;

Problem checked_problem(std::span<const ArrayView> views, std::span<const ArrayView> psfs,
                        std::span<const ArrayView> weights, const MultiviewOptions& options,
                        const WarningCallback& warning) {
  require(!views.empty(), "there are no views");
  require(psfs.size() == views.size(), "there are {} views, but {} PSFs", views.size(), psfs.size());
  require(weights.empty() || weights.size() == views.size(), "there are {} views, but {} weights",
          views.size(), weights.size());
  require(options.iterations >= 1 && options.iterations < 1 << 20,
          "iterations must be at least 1 and under a million, not {}", options.iterations);
  require(std::isfinite(options.tikhonov) && options.tikhonov >= 0,
          "tikhonov must be finite and at least 0, not {}", options.tikhonov);
  require(std::isfinite(options.osem) && options.osem > 0, "osem must be finite and positive, not {}",
          options.osem);
  require(options.outside == Boundary::one || options.outside == Boundary::mirror,
          "outside must be one or mirror");
  Problem problem{{views.begin(), views.end()}, {weights.begin(), weights.end()}, {}, {}, options};
  const auto require_shape = [&](const ArrayView& array, const std::string& name) {
    checked_extent(array, name);
    require(array.shape == problem.shape(), "{} has shape {}, but view 0 has {}", name,
            shape_text(array.shape), shape_text(problem.shape()));
  };
  for (std::size_t view = 0; view < views.size(); ++view) {
    require_shape(views[view], formatted("view {}", view));
    if (!weights.empty()) require_shape(weights[view], formatted("the weight of view {}", view));
    require_same_axes(problem.shape(), psfs[view].shape, formatted("the PSF of view {}", view));
    (void)Kernel(psfs[view], formatted("the PSF of view {}", view));
    problem.psfs.push_back(unit_psf(psf::usable(psfs[view], options.prepare_psf, {}, warning).taps,
                                    formatted("the PSF of view {}", view)));
  }
  if (options.start_image) require_shape(*options.start_image, "the start image");
  return problem;
}

/// A block does both convolutions, so its halo is twice a convolution's.
blocks::BlockGeometry geometry_of(const Problem& problem) {
  const Extent reach = problem.reach();
  return {.job = problem.job(),
          .shape = problem.shape(),
          .halo = per_axis([](int half) { return 4 * half; }, reach),
          .whole_grid = engine::fast_grid(per_axis([](int size, int half) { return size + 2 * half; },
                                                   engine::extent_of(problem.shape()), reach))};
}

/// If no block fits, the PSFs give up their faint tails, a little at a time.
blocks::Layout lay_out_blocks(Problem& problem, const blocks::Resources& resources) {
  const auto attempt = [&] {
    return choose_layout(geometry_of(problem), resources, resources.configs(2, false),
                         [&](const blocks::BlockSizes& sizes) {
                           return blocks::BlockMemory{.plan = Plan::needs(problem, sizes, false),
                                                      .shared_bytes = 2 * problem.volume_bytes()};
                         });
  };
  const std::vector<Kernel> whole = problem.psfs;
  double lost = 0;
  for (double share = 1e-4;; share *= 5) {
    try {
      blocks::Layout layout = attempt();
      if (lost > 0) {
        warn(resources.execution().warning,
             formatted(
                 "to fit a block in memory, the PSFs were trimmed, which took up to {:.2g} % of their energy",
                 100 * lost));
      }
      return layout;
    } catch (const MemoryError&) {
      if (share > 3e-3) throw;
    }
    for (std::size_t view = 0; view < whole.size(); ++view) {
      Kernel& psf = problem.psfs[view] =
          whole[view].resized(per_axis([](int half) { return 2 * half + 1; }, whole[view].reach(share)));
      lost = std::max(lost, 1 - std::reduce(psf.taps.begin(), psf.taps.end()));
      psf.normalize("the PSF");
    }
  }
}

}  // namespace

MultiviewResult deconvolve_multiview(std::span<const ArrayView> views, std::span<const ArrayView> psfs,
                                     std::span<const ArrayView> weights, const MultiviewOptions& options,
                                     const Execution& execution, const ProgressCallback& progress) {
  Problem problem = checked_problem(views, psfs, weights, options, execution.warning);
  problem.calibrations = calibrate(views, weights, problem.psfs, options, execution);
  const blocks::Resources resources(resolve_device_for(execution, views.front().device),
                                    problem.volume_bytes());
  const auto whole = whole_layout(geometry_of(problem), resources, [&](const blocks::BlockSizes& sizes) {
    engine::Needs needs = Plan::needs(problem, sizes, true);
    needs.transfer_functions = std::max(needs.transfer_functions, 5);  // room to blur the first estimate
    return blocks::BlockMemory{.plan = needs};
  });
  const blocks::Layout layout = whole ? *whole : lay_out_blocks(problem, resources);
  Steps steps{.progress = progress, .total = options.iterations * static_cast<int>(views.size())};
  problem.projectors = back_projectors(problem.psfs, options.mode, resources.threads(), [&] {
    if (progress) progress(0, steps.total);
  });

  MultiviewResult result{.image = make_result(problem.shape(), views.front().device, problem.job()),
                         .info = {}};
  for (const Calibration& view : problem.calibrations) {
    result.backgrounds.push_back(view.background);
    result.gains.push_back(view.gain);
  }
  if (whole) {
    run_resident(problem, layout, resources.execution(), steps, result);
    return result;
  }
  std::deque<Array> copies;
  for (auto* arrays : {&problem.views, &problem.weights}) {
    for (ArrayView& array : *arrays) array = view_on_host(array, copies.emplace_back());
  }
  through_host(result.image, [&](const OutputView& out) {
    run_in_blocks(problem, layout, resources.execution(), steps, out, result);
  });
  return result;
}

}  // namespace wavefold
