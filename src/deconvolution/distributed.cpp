#include "wavefold/distributed.hpp"

#include "core/text.hpp"
#include "deconvolution/block_convolution.hpp"

namespace wavefold::distributed {

using namespace deconvolution;

struct Convolution::State {
  State(const Shape& shape, const ArrayView& taps, const ConvolveOptions& options,
        const BlockAllowance& allowance)
      : job(checked_job(shape, taps, options)),
        kernel(taps, "the kernel"),
        grid(cut_into(geometry, block_within(allowance, geometry))) {}

  [[nodiscard]] Placement place(std::int64_t index) const {
    return {grid[index], job.shape, sizes.grid, job.boundary};
  }

  ConvolutionJob job;
  Kernel kernel;
  blocks::BlockGeometry geometry = job.geometry(kernel.extent);
  BlockGrid grid;
  blocks::BlockSizes sizes = sizes_of(grid, geometry);
  std::unique_ptr<ConvolutionPlan> plan;
};

Convolution::Convolution(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options,
                         const BlockAllowance& allowance)
    : state_(std::make_shared<State>(shape, kernel, options, allowance)) {}

const BlockGrid& Convolution::grid() const { return state_->grid; }

Box Convolution::source(std::int64_t index) const { return state_->place(index).source; }

void Convolution::prepare(const Execution& execution) {
  State& state = *state_;
  state.plan = std::make_unique<ConvolutionPlan>(blocks::Resources(execution).best_config(), state.sizes,
                                                 state.job.boundary,
                                                 state.job.needs(state.sizes, state.kernel.extent, 1));
  state.plan->transfers = {state.plan->transform(state.kernel)};
}

Array Convolution::run(std::int64_t index, const ArrayView& voxels) {
  const auto& plan = state_->plan;
  const Placement placement = state_->place(index);
  require(plan && voxels.shape == placement.source.shape, "block {} needs a plan and {} voxels, not {}",
          index, shape_text(placement.source.shape), shape_text(voxels.shape));
  Array core = make_result(grid()[index].core.shape, voxels.device, state_->job.name);
  plan->load({{.voxels = voxels, .position = placement.source.origin}}, placement, &state_->job.shape);
  plan->convolve(placement, plan->transfers.front());
  plan->read(placement, OutputView(core));
  return core;
}

}  // namespace wavefold::distributed
