#include "deconvolution/block_convolution.hpp"

#include <algorithm>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernels/steps.hpp"
#include "engine/lengths.hpp"

namespace wavefold::deconvolution {
namespace {

/// The grid on which a periodic convolution of the whole image gives the wanted one.
Extent grid_for(Extent image, Extent kernel, Boundary boundary) {
  const bool constant = boundary == Boundary::zero || boundary == Boundary::one;  // both faces share a margin
  const Extent padded = engine::fast_grid(
      per_axis([&](int n, int k) { return n + (constant ? k / 2 : k - 1); }, image, kernel));
  if (boundary != Boundary::circular) return padded;
  return per_axis([](int n, int fast, int wide) { return n == fast ? n : wide; }, image,
                  engine::fast_grid(image), padded);
}

blocks::Layout lay_out(const ConvolutionJob& job, const std::vector<Kernel>& kernels,
                       const blocks::Resources& resources) {
  const Extent kernel = kernels.front().extent;
  const auto memory = [&](const blocks::BlockSizes& sizes) {
    return blocks::BlockMemory{
        .plan = job.needs(sizes, kernel, static_cast<int>(kernels.size())),
        .lane_bytes = job.streamed ? blocks::streamed_bytes(sizes.window, sizes.core, *job.streamed) : 0,
        .shared_bytes = job.other_host_bytes};
  };
  if (resources.devices().size() == 1 && !job.streamed) {
    if (auto whole = whole_layout(job.geometry(kernel), resources, memory)) return *std::move(whole);
  }
  return choose_layout(job.geometry(kernel), resources, resources.configs(2, job.streamed.has_value()),
                       memory);
}

}  // namespace

ConvolutionJob checked_job(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options) {
  require(options.boundary != Boundary::free,
          "a convolution's boundary is mirror, circular, zero or one, not free");
  checked_extent(shape, "the image");
  require_same_axes(shape, kernel.shape, "the kernel");
  return {.name = formatted("convolving a {} image", shape_text(shape)),
          .shape = shape,
          .boundary = options.boundary};
}

blocks::BlockGeometry ConvolutionJob::geometry(Extent kernel) const {
  return {.job = name,
          .shape = shape,
          .halo = per_axis([](int size) { return size - 1; }, kernel),
          .whole_grid = grid_for(engine::extent_of(shape), kernel, boundary)};
}

engine::Needs ConvolutionJob::needs(const blocks::BlockSizes& sizes, Extent kernel, int kernels) const {
  return {.job = name,
          .steps = engine::code_of<Step>(),
          .volumes = {sizes.window, kernel},
          .transfer_functions = kernels};
}

ConvolutionPlan::ConvolutionPlan(const blocks::WorkerConfig& config, const blocks::BlockSizes& sizes,
                                 Boundary boundary, const engine::Needs& needs)
    : grid_(sizes.grid),
      boundary_(boundary),
      backend_(engine::make_backend(config.device, config.threads, grid_, needs)),
      voxels_(backend_->make_volume(sizes.window)) {}

void ConvolutionPlan::load(const std::vector<blocks::Piece>& pieces, const Placement& placement,
                           const Shape* checked) {
  for (const blocks::Piece& piece : pieces) backend_->write(voxels_, piece.voxels, piece.origin);
  if (checked == nullptr) return;
  backend_->map(engine::AnyStep(Step{engine::Inspect{voxels_.ref}}).summed(),
                engine::extent_of(placement.source.shape));
  const engine::Sums sums = backend_->sums();
  const double magnitudes = sums[engine::Inspect::kMagnitudeSum] / engine::Inspect::kShrink;
  for (std::size_t i = 0; !std::isfinite(magnitudes) && i < pieces.size(); ++i) {
    Array storage;
    inspect_on_host(view_on_host(pieces[i].voxels, storage), "the image",
                    pieces[i].voxels.shape == *checked ? Shape{} : pieces[i].position);
  }
  require_transformable(magnitudes, "the image");
}

void ConvolutionPlan::convolve(const Placement& placement, const engine::TransferFunction& transfer,
                               engine::Direction direction) {
  const float constant = boundary_ == Boundary::one ? 1.0F : 0.0F;
  backend_->begin(Step{engine::Extend{.source = voxels_.ref, .map = placement.map, .constant = constant}},
                  grid_);
  backend_->filter(transfer, direction, Step{engine::Store{voxels_.ref}}, placement.end, engine::Then::stop);
}

void convolve_block(BlockTask& task, ConvolutionPlan& plan, Turn& turn, const blocks::Input& input,
                    const blocks::Output& output, const Filtering& filtering) {
  const Placement placement = plan.place(task.block, input.shape());
  std::vector<blocks::Piece> pieces = input.read(placement.source);
  std::unique_lock lock(turn);
  plan.load(pieces, placement, filtering.checks_input ? &input.shape() : nullptr);
  pieces.clear();
  plan.convolve(placement, plan.transfers[filtering.kernel], filtering.direction);
  output.deliver(task, std::move(lock), [&](const engine::Destination& core) { plan.read(placement, core); });
}

BlockConvolution::BlockConvolution(const ConvolutionJob& job, const std::vector<Kernel>& kernels,
                                   const blocks::Resources& resources)
    : BlockConvolution(job, kernels, lay_out(job, kernels, resources)) {}

BlockConvolution::BlockConvolution(const ConvolutionJob& job, const std::vector<Kernel>& kernels,
                                   const blocks::Layout& layout)
    : pool_(layout, [&](const blocks::WorkerConfig& config) {
        const engine::Needs needs =
            job.needs(layout.sizes, kernels.front().extent, static_cast<int>(kernels.size()));
        auto plan = std::make_unique<ConvolutionPlan>(config, layout.sizes, job.boundary, needs);
        for (const Kernel& kernel : kernels) plan->transfers.push_back(plan->transform(kernel));
        return plan;
      }) {}

void BlockConvolution::run(const blocks::Input& input, const blocks::Output& output,
                           const Filtering& filtering, const ProgressCallback& progress) {
  pool_.run(
      [&](BlockTask& task, auto& station) {
        convolve_block(task, *station.plan, station.turn, input, output, filtering);
      },
      progress);
}

void BlockConvolution::run_whole(const ArrayView& image, const OutputView& out) {
  ConvolutionPlan& plan = pool_.lead();
  const auto output_ready = plan.backend().prepare_output(out);
  const Placement placement = plan.place(pool_.layout().blocks[0], image.shape);
  plan.load({{.voxels = image}}, placement, &image.shape);
  plan.convolve(placement, plan.transfers.front());
  plan.read(placement, out);
}

}  // namespace wavefold::deconvolution
