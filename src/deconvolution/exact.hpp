#pragma once

#include "core/text.hpp"
#include "deconvolution/block_convolution.hpp"
#include "deconvolution/richardson_lucy.hpp"
#include "engine/delegating_backend.hpp"

namespace wavefold::deconvolution {

/// The exact iteration: on one device if it fits there. Else a GPU keeps the spectra and reaches some volumes
/// on the host, or else all is on the host, with the convolutions in blocks.
class Exact {
 public:
  Exact(const Shape& shape, const Problem& problem, const blocks::Resources& resources, bool has_gaps)
      : iteration(engine::extent_of(shape), problem, has_gaps) {
    const std::string job =
        formatted("deconvolving a {} image{}", shape_text(shape), has_gaps ? " with gaps" : "");
    const blocks::WorkerConfig config = resources.best_config();
    const auto shortfall = resources.shortfall({config}, iteration.grid(), {.plan = iteration.needs(job)});
    const bool has_blocks = !resources.execution().block.empty();
    // The host's share of the block-wise iteration is as large as the whole on the CPU.
    if (shortfall && !config.device.is_cuda() && !has_blocks)
      throw MemoryError(formatted("{} {}", job, *shortfall));
    if (!has_blocks && !shortfall) {
      allocate_on(config, problem, job);
    } else if (has_blocks || !allocates_spilled(config, problem, resources, job)) {
      iteration = RichardsonLucy(engine::extent_of(shape), problem, has_gaps);
      allocate_blocks(shape.size(), problem, resources, job);
    }
    info.padded_shape = engine::shape_of(iteration.grid(), shape.size());
  }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;
  ~Exact() = default;

  RichardsonLucy iteration;
  PlanInfo info;
  double bytes = 0x1p60;                  ///< On its device. Blocks take all that they may.
  std::function<void()> repeat_progress;  ///< Lets the caller cancel within an iteration.

 private:
  void allocate_on(const blocks::WorkerConfig& config, const Problem& problem, const std::string& job) {
    iteration.allocate(config, problem, job);
    info = {.device = config.device,
            .path = std::string(iteration.backend().path()),
            .padded_shape = {},
            .workers = {config.device}};
    bytes = footprint(config.device, config.threads, iteration.grid(), iteration.needs(job));
  }

  /// Whether the iteration has found room on a GPU with some of its volumes on the host.
  bool allocates_spilled(const blocks::WorkerConfig& config, const Problem& problem,
                         const blocks::Resources& resources, const std::string& job) {
    const double whole = footprint(config.device, config.threads, iteration.grid(), iteration.needs(job));
    const double on_host = iteration.spill(whole - resources.room_on(config.device));
    if (resources.shortfall({config}, iteration.grid(),
                            {.plan = iteration.needs(job), .shared_bytes = on_host}))
      return false;
    try {
      allocate_on(config, problem, job);
    } catch (const Error&) {  // some systems pin little memory
      return false;
    }
    return true;
  }

  /// The steps run on the host, on the same periodic grid, and only the convolutions are cut up.
  void allocate_blocks(std::size_t axes, const Problem& problem, const blocks::Resources& resources,
                       const std::string& job) {
    const Shape grid = engine::shape_of(iteration.grid(), axes);
    const engine::Needs needs = iteration.needs(job);
    convolution_.emplace(
        ConvolutionJob{.name = job,
                       .shape = grid,
                       .boundary = Boundary::circular,
                       .other_host_bytes = engine::delegating_footprint(iteration.grid(), needs)},
        problem.kernels, resources);
    std::vector<engine::TransferFunction> transfers(problem.kernels.size());
    for (std::size_t kernel = 0; kernel < transfers.size(); ++kernel) {
      transfers[kernel] =
          engine::delegate_to([this, grid, kernel, &blocks = *convolution_](
                                  const ArrayView& in, const OutputView& out, engine::Direction direction) {
            blocks.run(ArrayView(in.data, in.dtype, grid), OutputView{.data = out.data, .shape = grid},
                       {.kernel = kernel, .direction = direction, .checks_input = false},
                       [&](int /*done*/, int /*total*/) { repeat_progress(); });
          });
    }
    iteration.allocate(engine::make_delegating_backend(resources.threads(), iteration.grid(), needs),
                       std::move(transfers), problem.psf());
    info = convolution_->info();
  }

  std::optional<BlockConvolution> convolution_;
};

}  // namespace wavefold::deconvolution
