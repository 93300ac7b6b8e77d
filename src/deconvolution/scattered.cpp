#include "deconvolution/scattered.hpp"

#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/richardson_lucy.hpp"
#include "deconvolution/tiles.hpp"

namespace wavefold::deconvolution {

ScatteredConvolution::ScatteredConvolution(const Shape& shape, const ArrayView& kernel,
                                           const ConvolveOptions& options, const blocks::Allowance& allowance)
    : job_(checked_job(shape, kernel, options)),
      kernel_(kernel, "the kernel"),
      grid_(cut_into(cutting_, allowance.block_for(cutting_))) {}

void ScatteredConvolution::prepare(const Execution& execution) {
  plan_ = std::make_unique<ConvolutionPlan>(blocks::Resources(execution).best_seat(), sizes_, job_.boundary,
                                            job_.needs(sizes_, kernel_.extent, 1));
  plan_->transfers = {plan_->transform(kernel_)};
}

Array ScatteredConvolution::run(std::int64_t index, const ArrayView& voxels) {
  const Placement placement = place(index);
  require(plan_ && voxels.shape == placement.source.shape, "block ", index, " needs a plan and ",
          shape_text(placement.source.shape), " voxels, not ", shape_text(voxels.shape));
  Array core = make_result(grid_[index].core.shape, voxels.device, job_.name);
  plan_->load({{.voxels = voxels, .position = placement.source.origin}}, placement, &job_.shape);
  plan_->convolve(placement, plan_->transfers.front());
  plan_->read(placement, OutputView(core));
  return core;
}

BlockGrid scattered_tiles(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                          const Shape& overlap, const blocks::Allowance& allowance,
                          const WarningCallback& warning) {
  const Problem problem = checked_problem(shape, psf, options, warning);
  const Extent reach = overlap.empty() ? usual_overlap(problem.psf) : checked_overlap(overlap, shape.size());
  blocks::Cutting cutting = tile_cutting(shape, problem, reach);
  cutting.tiles = false;  // even tiles are counted like blocks
  BlockGrid grid =
      BlockGrid::even_tiles(shape, allowance.block_for(cutting), engine::shape_of(reach, shape.size()));
  if (grid.size() > 1) require_independent(options);
  warn_of_tiles(grid, reach, warning);
  return grid;
}

}  // namespace wavefold::deconvolution
