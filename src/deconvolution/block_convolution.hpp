#pragma once

// Overlap-save convolution. A whole volume is the case of one block.

#include <optional>

#include "blocks/ends.hpp"
#include "blocks/worker_pool.hpp"
#include "deconvolution/kernel.hpp"
#include "deconvolution/window.hpp"

namespace wavefold::deconvolution {

struct ConvolutionJob {
  std::string name;
  Shape shape;
  Boundary boundary;
  std::optional<DType> streamed{};  ///< The source's type, if the ends are streams.
  double other_host_bytes = 0;

  [[nodiscard]] blocks::BlockGeometry geometry(engine::Extent kernel) const;
  [[nodiscard]] engine::Needs needs(const blocks::BlockSizes& sizes, engine::Extent kernel,
                                    int kernels) const;
};

ConvolutionJob checked_job(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options);

/// Convolves one block at a time, on one device.
class ConvolutionPlan {
 public:
  ConvolutionPlan(const blocks::WorkerConfig& config, const blocks::BlockSizes& sizes, Boundary boundary,
                  const engine::Needs& needs);

  [[nodiscard]] engine::TransferFunction transform(const Kernel& kernel) {
    return transfer_function(*backend_, grid_, kernel);
  }
  [[nodiscard]] Placement place(const Block& block, const Shape& image) const {
    return {block, image, grid_, boundary_};
  }
  /// Takes the voxels of a placement's source, and unless `checked` is null, makes sure that they are finite.
  void load(const std::vector<blocks::Piece>& pieces, const Placement& placement, const Shape* checked);
  void convolve(const Placement& placement, const engine::TransferFunction& transfer,
                engine::Direction direction = engine::Direction::convolve);
  void read(const Placement& placement, const engine::Destination& core) {
    backend_->read(voxels_, core, placement.core);
  }
  [[nodiscard]] const engine::Backend& backend() const { return *backend_; }

  std::vector<engine::TransferFunction> transfers;  ///< Kept for the plan's user.

 private:
  engine::Extent grid_;
  Boundary boundary_;
  std::unique_ptr<engine::Backend> backend_;
  engine::Volume voxels_;  ///< The window, then the result.
};

/// What one pass does.
struct Filtering {
  std::size_t kernel = 0;
  engine::Direction direction = engine::Direction::convolve;  ///< Correlation needs odd sizes.
  bool checks_input = true;
};

/// Reads a block's window, convolves it while it holds `turn`, and delivers its core.
void convolve_block(BlockTask& task, ConvolutionPlan& plan, Turn& turn, const blocks::Input& input,
                    const blocks::Output& output, const Filtering& filtering = {});

/// Passes over a volume with kernels of one shape, on all workers.
class BlockConvolution {
 public:
  BlockConvolution(const ConvolutionJob& job, const std::vector<Kernel>& kernels,
                   const blocks::Resources& resources);

  /// Arrays are on the host, and do not overlap.
  void run(const blocks::Input& input, const blocks::Output& output, const Filtering& filtering,
           const ProgressCallback& progress);
  /// For a layout of one block: on the caller's thread, with arrays anywhere.
  void run_whole(const ArrayView& image, const OutputView& out);
  [[nodiscard]] PlanInfo info() const { return info_of(pool_.layout(), pool_.lead().backend()); }

 private:
  BlockConvolution(const ConvolutionJob& job, const std::vector<Kernel>& kernels,
                   const blocks::Layout& layout);

  blocks::WorkerPool<ConvolutionPlan> pool_;
};

}  // namespace wavefold::deconvolution
