#pragma once

#include "engine/backend.hpp"
#include "engine/cuda/gpu_queue.hpp"
#include "engine/cuda/passes.hpp"

namespace wavefold::engine::cuda {

/// What the fused and the cuFFT back end share: a queue, volumes, transfers, maps and sums.
class GpuBackend : public Backend {
 public:
  Volume make_volume(Extent extent) final;
  Volume make_host_volume(Extent extent) final;
  void map(AnyStep step, Extent region) final;
  float largest(const Volume& source, Extent region) final { return largest_of(source.ref, region, false); }
  [[nodiscard]] std::future<void> prepare_output(const OutputView& target) const final;
  Sums sums() final;
  void keep_pace() override { queue_->keep_pace(); }
  [[nodiscard]] Device device() const final { return queue_->device(); }

 protected:
  GpuBackend(Device device, int threads, const Needs& needs);

  /// Throws unless the plan's needs fit, with `spectrum_bytes` for each transfer function and `own_bytes`
  /// more.
  void require_room(const Needs& needs, double spectrum_bytes, double own_bytes) const;
  /// From the queue's pool. It may outlive the back end.
  [[nodiscard]] std::shared_ptr<void> allocate_kept(std::int64_t bytes) const;
  float largest_of(VolumeRef source, Extent region, bool of_magnitudes);
  void launch_map(AnyStep step, MapPass pass);
  /// Where each of a pass's blocks adds its sums, or null if the step wants none.
  Sums* block_sums(AnyStep step, std::int64_t blocks);
  [[nodiscard]] GpuQueue& queue() const { return *queue_; }

 private:
  void write_reachable(const Volume& target, const ArrayView& source, Extent origin) final;
  void read_reachable(const Volume& source, const Destination& target, Extent origin) final;

  std::shared_ptr<GpuQueue> queue_;
  std::span<const void* const> maps_;
  Buffer sums_memory_{*queue_};
  Sums* block_sums_ = nullptr;
  int blocks_summed_ = 0;
};

/// A grid's kernels along z, y and x.
using FusedKernels = PerAxis<const TileKernel*>;
/// Nothing if a length has no fused pass whose tile fits this GPU.
std::optional<FusedKernels> find_fused_kernels(Device device, Extent grid, const Needs& needs);
std::unique_ptr<Backend> make_fused_backend(Device device, int threads, Extent grid, const Needs& needs,
                                            FusedKernels kernels);
std::unique_ptr<Backend> make_cufft_backend(Device device, int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cuda
