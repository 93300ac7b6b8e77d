#pragma once

#include <array>

#include "core/cuda_support.hpp"
#include "engine/backend.hpp"
#include "engine/cuda/passes.hpp"

namespace wavefold::engine::cuda {

/// What the fused and the cuFFT back end share: the stream, volumes, transfers, maps and sums.
class GpuBackend : public Backend {
 public:
  Volume make_volume(Extent extent) final;
  void map(AnyStep step, Extent region) final;
  float largest(const Volume& source, Extent region) final;
  [[nodiscard]] std::future<void> prepare_output(const OutputView& target) const final;
  Sums sums() final;
  void keep_pace() final;
  [[nodiscard]] Device device() const final { return device_; }

 protected:
  /// The device must be current.
  GpuBackend(Device device, int threads, const Needs& needs);

  /// Throws unless the plan's needs fit, with `spectrum_bytes` for each transfer function and `own_bytes`
  /// more.
  void require_room(const Needs& needs, double spectrum_bytes, double own_bytes) const;
  void launch_map(AnyStep step, MapPass pass);
  /// Where each of a pass's blocks adds its sums, or null if the step wants none.
  Sums* block_sums(AnyStep step, std::int64_t blocks);
  void launch(const void* kernel, dim3 blocks, int threads, int shared_bytes, const void* pass,
              const void* step = nullptr) const;
  void synchronize() const;
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

 private:
  void write_reachable(const Volume& target, const ArrayView& source, Extent origin) final;
  void read_reachable(const Volume& source, const Destination& target, Extent origin) final;
  void follow_default_stream() const;

  Device device_;
  int threads_;
  const void* map_kernel_;
  gpu::Stream stream_ = gpu::make_stream();
  gpu::Event caller_ready_ = gpu::make_event();
  std::array<gpu::Event, 2> pace_{gpu::make_event(), gpu::make_event()};
  std::shared_ptr<void> block_sums_;
  std::int64_t block_sums_capacity_ = 0;
  int blocks_summed_ = 0;
};

/// Null if a length has no fused pass, or its tile does not fit this GPU.
std::unique_ptr<Backend> make_fused_backend(Device device, int threads, Extent grid, const Needs& needs);
std::unique_ptr<Backend> make_cufft_backend(Device device, int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cuda
