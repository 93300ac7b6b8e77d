#include "wavefold/convolve.hpp"

#include <algorithm>
#include <mutex>

#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernel.hpp"
#include "deconvolution/steps.hpp"
#include "engine/lengths.hpp"

namespace wavefold {

using namespace deconvolution;

namespace {

/// The grid on which a periodic convolution gives the wanted one.
Extent grid_for(Extent image, Extent kernel, Boundary boundary) {
  const bool constant =
      boundary == Boundary::zero || boundary == Boundary::one;  // both faces share one margin
  const Extent padded = engine::fast_grid(
      per_axis([&](int n, int k) { return n + (constant ? k / 2 : k - 1); }, image, kernel));
  if (boundary != Boundary::circular) return padded;
  return per_axis([](int n, int fast, int wide) { return n == fast ? n : wide; }, image,
                  engine::fast_grid(image), padded);
}

AxisMap axis_map(int size, int kernel, int grid, Boundary boundary) {
  if (boundary == Boundary::zero || boundary == Boundary::one)
    return {.size = size, .grid = grid, .before = 0};
  return {.size = size,
          .grid = grid,
          .before = std::min((kernel - 1) / 2, grid - size),
          .outside = boundary == Boundary::mirror ? AxisMap::Outside::mirror : AxisMap::Outside::periodic};
}

}  // namespace

struct Convolver::State {
  Shape shape;
  PlanInfo info;
  std::unique_ptr<engine::Backend> backend;
  engine::Volume voxels;  ///< The image, then the result.
  engine::TransferFunction transfer;
  engine::Extend extend{};
  std::mutex turn;
};

Convolver::Convolver(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options,
                     const Execution& execution)
    : state_(std::make_unique<State>()) {
  const Boundary boundary = options.boundary;
  require(boundary != Boundary::free, "a convolution's boundary is mirror, circular, zero or one, not free");
  const Extent image = checked_extent(shape, "the image");
  require_same_axes(shape, kernel.shape, "the kernel");
  const Kernel taps(kernel, "the kernel");
  const Extent grid = grid_for(image, taps.extent, boundary);

  State& state = *state_;
  state.shape = shape;
  state.backend = engine::make_backend(resolve(execution.device), execution.threads, grid,
                                       {.job = concat("convolving a ", shape_text(shape), " image"),
                                        .steps = engine::code_of<Step>(),
                                        .volumes = {image, taps.extent}});
  state.info = {.device = state.backend->device(),
                .path = std::string(state.backend->path()),
                .padded_shape = engine::shape_of(grid, shape.size())};
  state.transfer = transfer_function(*state.backend, grid, taps);
  state.voxels = state.backend->make_volume(image);
  state.extend = {.source = state.voxels.ref,
                  .map = per_axis([&](int n, int k, int g) { return axis_map(n, k, g, boundary); }, image,
                                  taps.extent, grid),
                  .constant = boundary == Boundary::one ? 1.0F : 0.0F};
}

Convolver::Convolver(Convolver&&) noexcept = default;
Convolver& Convolver::operator=(Convolver&&) noexcept = default;
Convolver::~Convolver() = default;

void Convolver::run(const ArrayView& image, const OutputView& out) {
  State& state = *state_;
  const std::scoped_lock lock(state.turn);
  engine::Backend& backend = *state.backend;
  const auto output_ready = backend.prepare_output(out);
  load_image(backend, state.voxels, state.shape, image, out);
  backend.begin(Step{state.extend}, engine::extent_of(state.info.padded_shape));
  backend.filter(state.transfer, engine::Direction::convolve, Step{engine::Store{state.voxels.ref}},
                 engine::extent_of(state.shape), engine::Then::stop);
  backend.read(state.voxels, out);
}

const PlanInfo& Convolver::info() const { return state_->info; }

Array convolve(const ArrayView& image, const ArrayView& kernel, const ConvolveOptions& options,
               const Execution& execution) {
  Convolver plan(image.shape, kernel, options, near(execution, image.device));
  Array out(image.shape, DType::float32, image.device);
  plan.run(image, out);
  return out;
}

}  // namespace wavefold
