#include "wavefold/convolve.hpp"

#include <mutex>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/block_convolution.hpp"
#include "deconvolution/checks.hpp"

namespace wavefold {

using namespace deconvolution;

namespace {

/// A block outside of any pass.
struct LoneTask final : BlockTask {
  bool claim() override { return true; }
  void check() const override {}
};

}  // namespace

struct Convolver::State {
  State(const ConvolutionJob& job, const ArrayView& kernel, const Execution& execution)
      : shape(job.shape),
        convolution(job, {Kernel(kernel, "the kernel")},
                    blocks::Resources(execution, 4.0 * static_cast<double>(element_count(shape)))) {}

  Shape shape;
  BlockConvolution convolution;
  PlanInfo info = convolution.info();
  Turn turn;
};

Convolver::Convolver(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options,
                     const Execution& execution)
    : state_(std::make_unique<State>(checked_job(shape, kernel, options), kernel, execution)) {}

Convolver::Convolver(Convolver&&) noexcept = default;
Convolver& Convolver::operator=(Convolver&&) noexcept = default;
Convolver::~Convolver() = default;

void Convolver::run(const ArrayView& image, const OutputView& out, const ProgressCallback& progress) {
  State& state = *state_;
  const std::scoped_lock lock(state.turn);
  require_planned(state.shape, image, out);
  if (state.info.blocks == 1) {
    state.convolution.run_whole(image, out);
    if (progress) progress(1, 1);
    return;
  }
  Array copy;
  ArrayView source = view_on_host(image, copy);
  if (may_overlap(source, out.view())) {
    require_memory(Device::cpu(), 4.0 * static_cast<double>(element_count(state.shape)),
                   "convolving blocks in place");
    source = copy = to_host(source);
  }
  through_host(out, [&](const OutputView& target) { state.convolution.run(source, target, {}, progress); });
}

const PlanInfo& Convolver::info() const { return state_->info; }

Array convolve(const ArrayView& image, const ArrayView& kernel, const ConvolveOptions& options,
               const Execution& execution, const ProgressCallback& progress) {
  checked_extent(image, "the image");
  Array out = make_result(image.shape, image.device, "a convolution");
  Convolver plan(image.shape, kernel, options, resolve_device_for(execution, image.device));
  plan.run(image, out, progress);
  return out;
}

PlanInfo convolve(const Source& image, const Sink& out, const ArrayView& kernel,
                  const ConvolveOptions& options, const Execution& execution,
                  const ProgressCallback& progress) {
  ConvolutionJob job = checked_job(image.shape, kernel, options);
  job.streamed = image.dtype;
  BlockConvolution convolution(job, {Kernel(kernel, "the kernel")}, blocks::Resources(execution));
  convolution.run(image, out, {}, progress);
  return convolution.info();
}

struct BlockConvolver::State {
  BlockGrid grid;
  std::unique_ptr<ConvolutionPlan> plan;
  Turn turn{};
};

BlockConvolver::BlockConvolver(const BlockGrid& grid, const ArrayView& kernel, const ConvolveOptions& options,
                               const Execution& execution) {
  const ConvolutionJob job = checked_job(grid.shape(), kernel, options);
  const Kernel taps(kernel, "the kernel");
  const Block first = grid[0];
  for (std::size_t axis = 0; axis < kernel.shape.size(); ++axis) {
    const std::int64_t size = kernel.shape[axis];
    require(first.window.origin[axis] == -((size - 1) / 2) &&
                first.window.shape[axis] == first.core.shape[axis] + size - 1,
            "the grid's halo is not that of a kernel of {}", shape_text(kernel.shape));
  }
  const blocks::BlockSizes sizes = sizes_of(grid, job.geometry(taps.extent));
  const blocks::WorkerConfig config{.device = resolve(execution),
                                    .threads = resolve_threads(execution.threads)};
  state_ = std::make_shared<State>(
      grid, std::make_unique<ConvolutionPlan>(config, sizes, job.boundary, job.needs(sizes, taps.extent, 1)));
  state_->plan->transfers = {state_->plan->transform(taps)};
}

Worker BlockConvolver::worker(const ArrayView& image, const OutputView& out) const {
  require_planned(state_->grid.shape(), image, out);
  require(!image.device.is_cuda() && !out.device.is_cuda() && !may_overlap(image, out.view()),
          "blocks need the image and the output in host memory, and apart");
  return {.work = [state = state_, image, out](BlockTask& task) {
    require(task.block.window.origin == state->grid[task.index].window.origin &&
                task.block.window.shape == state->grid[task.index].window.shape,
            "the pass is over another grid than this convolver's");
    convolve_block(task, *state->plan, state->turn, image, out);
  }};
}

void BlockConvolver::run(std::int64_t index, const ArrayView& image, const OutputView& out) const {
  LoneTask task;
  task.index = index;
  task.block = state_->grid[index];
  worker(image, out).work(task);
}

}  // namespace wavefold
