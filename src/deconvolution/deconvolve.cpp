#include "wavefold/deconvolve.hpp"

#include <mutex>

#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/block_convolution.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/richardson_lucy.hpp"
#include "deconvolution/settings.hpp"
#include "engine/delegating_backend.hpp"

namespace wavefold {

using namespace deconvolution;

struct Deconvolver::State {
  State(const Shape& image, const Kernel& psf, const DeconvolveOptions& settled, const Execution& execution)
      : shape(image), warning(execution.warning), iteration(engine::extent_of(image), psf.extent, settled) {
    const std::string job = formatted("deconvolving a {} image", shape_text(shape));
    const blocks::Resources resources(execution, 4.0 * static_cast<double>(element_count(shape)));
    const blocks::WorkerConfig config = resources.best_config();
    const auto shortfall = resources.shortfall({config}, iteration.grid(), {.plan = iteration.needs(job)});
    // The host's share of the block-wise iteration is as large as the whole on the CPU.
    if (shortfall && !config.device.is_cuda() && execution.block.empty())
      throw MemoryError(formatted("{} {}", job, *shortfall));
    const std::vector<Kernel> kernels = RichardsonLucy::kernels(psf, settled);
    if (shortfall || !execution.block.empty()) {
      allocate_blocks(kernels, resources, job);
    } else {
      iteration.allocate(config, kernels, job);
      info = {.device = config.device,
              .path = std::string(iteration.backend().path()),
              .padded_shape = {},
              .workers = {config.device}};
    }
    info.padded_shape = engine::shape_of(iteration.grid(), shape.size());
  }

  /// The steps run on the host, on the same periodic grid, and only the convolutions are cut up.
  void allocate_blocks(const std::vector<Kernel>& kernels, const blocks::Resources& resources,
                       const std::string& job) {
    const Shape grid = engine::shape_of(iteration.grid(), shape.size());
    const engine::Needs needs = iteration.needs(job);
    convolution.emplace(
        ConvolutionJob{.name = job,
                       .shape = grid,
                       .boundary = Boundary::circular,
                       .other_host_bytes = engine::delegating_footprint(iteration.grid(), needs)},
        kernels, resources);
    std::vector<engine::TransferFunction> transfers(kernels.size());
    for (std::size_t kernel = 0; kernel < kernels.size(); ++kernel) {
      transfers[kernel] =
          engine::delegate_to([this, grid, kernel, &blocks = *convolution](
                                  const ArrayView& in, const OutputView& out, engine::Direction direction) {
            blocks.run(ArrayView(in.data, in.dtype, grid), OutputView{.data = out.data, .shape = grid},
                       {.kernel = kernel, .direction = direction, .checks_input = false},
                       [&](int /*done*/, int /*total*/) { repeat_progress(); });
          });
    }
    iteration.allocate(engine::make_delegating_backend(resources.threads(), iteration.grid(), needs),
                       std::move(transfers), kernels.front(), resources.threads());
    info = convolution->info();
  }

  Shape shape;
  WarningCallback warning;
  RichardsonLucy iteration;
  std::optional<BlockConvolution> convolution;
  PlanInfo info;
  std::function<void()> repeat_progress;  ///< Lets the caller cancel within an iteration.
  Turn turn;
};

Deconvolver::Deconvolver(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                         const Execution& execution) {
  const auto [kernel, settled] = checked_problem(shape, psf, options, execution.warning);
  state_ = std::make_unique<State>(shape, kernel, settled, execution);
}

Deconvolver::Deconvolver(Deconvolver&&) noexcept = default;
Deconvolver& Deconvolver::operator=(Deconvolver&&) noexcept = default;
Deconvolver::~Deconvolver() = default;

DeconvolveReport Deconvolver::run(const ArrayView& image, const OutputView& out,
                                  const ProgressCallback& progress) {
  State& state = *state_;
  const std::scoped_lock lock(state.turn);
  require_planned(state.shape, image, out);
  state.iteration.load(image);
  const auto output_ready = state.iteration.backend().prepare_output(out);
  std::pair reported{0, options().iterations.value_or(0)};
  state.repeat_progress = [&] {
    if (progress) progress(reported.first, reported.second);
  };
  const DeconvolveReport report = state.iteration.iterate([&](int done, int total) {
    reported = {done, total};
    state.repeat_progress();
  });
  state.iteration.read(out);
  warn_of_background(options(), report.mean, state.warning);
  return report;
}

const PlanInfo& Deconvolver::info() const { return state_->info; }

const DeconvolveOptions& Deconvolver::options() const { return state_->iteration.options(); }

Array deconvolve(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options,
                 const Execution& execution, const ProgressCallback& progress) {
  checked_extent(image, "the image");
  Array out = make_result(image.shape, image.device, "a deconvolution");
  Deconvolver plan(image.shape, psf, options, resolve_device_for(execution, image.device));
  plan.run(image, out, progress);
  return out;
}

}  // namespace wavefold
