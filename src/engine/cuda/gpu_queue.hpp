#pragma once

#include <algorithm>
#include <list>
#include <map>

#include "core/cuda_support.hpp"
#include "core/gpu.hpp"
#include "engine/cuda/cufft.hpp"
#include "engine/cuda/line_passes.hpp"
#include "engine/cuda/teams.hpp"

namespace wavefold::engine::cuda {

/// Memory that one stream has given back. The stream's later work may use it at once.
class Spares {
 public:
  /// A block of up to `most` bytes will do.
  std::shared_ptr<void> take(Device device, std::int64_t bytes, std::int64_t most);
  [[nodiscard]] bool has(std::int64_t bytes) const {
    return std::ranges::count(blocks_, bytes, &Block::bytes) > 0;
  }
  /// Keeps up to `most` bytes, and says how many. It prefers the latest blocks, which a repeated job needs.
  std::int64_t trim(std::int64_t most);

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::int64_t bytes;
  };

  std::list<Block> blocks_;  ///< The one that came back last comes first.
};

/// One stream, on which all of a job's kernels start: passes, loops and programs. It follows the default
/// stream, where DLPack's producers make their arrays ready.
class GpuQueue final : public Queue {
 public:
  /// It goes back to a shelf with its plans and some of its memory, because making those takes longer than
  /// most jobs.
  static std::shared_ptr<GpuQueue> borrow(Device device, int threads, double workspace_bytes = 0);
  /// The device must be current.
  explicit GpuQueue(Device device);

  [[nodiscard]] Device device() const override { return info_.device; }
  [[nodiscard]] std::int64_t ample_bytes(const Execution& execution) const override {
    return execution.gpu_memory_limit > 0 ? 0 : info_.memory / 128;
  }
  [[nodiscard]] int processors() const { return info_.processors; }
  [[nodiscard]] int threads() const { return threads_; }
  /// For work that is about to be put on it, while the device is current.
  cudaStream_t stream();
  void wait() override;
  /// Waits for the work before the previous call: the device stays busy, and the host stays close.
  void keep_pace();

  /// The arguments are the addresses of the kernel's own.
  template <class... Arguments>
  void start(const Kernel& kernel, dim3 blocks, const Arguments*... arguments) {
    void* all[] = {const_cast<void*>(static_cast<const void*>(arguments))...};
    start_kernel(kernel, blocks, all);
  }
  /// How many of a kernel's blocks the GPU runs at a time.
  int blocks_in_a_wave(const Kernel& kernel) { return ready(kernel).wave; }
  /// It lasts until another is asked for.
  const CufftPlan& plan_for(Batch batch, CufftPlan::Kind kind);

  std::vector<float> download_sorted(const float* first, int count) override;
  void write(void* to, const ArrayView& from) override;
  void read_bytes(void* to, const void* from, std::int64_t bytes) override;
  void inverse(Batch batch, Complex<float>* spectra, float* volumes) override;

  /// For memory that a planner has counted. Before it takes much that is new, it frees what earlier jobs
  /// left, so that both together do not pass a limit.
  std::shared_ptr<void> allocate_exactly(std::int64_t bytes);
  /// For cuFFT, until the queue is given back.
  void reserve_work_area(std::int64_t bytes);
  /// Throws unless the GPU has so much free, if need be with what earlier jobs left.
  void require_room(double bytes, std::string_view job);
  /// Host memory that kernels write directly.
  void* pinned(std::int64_t bytes);

 private:
  struct KeptPlan {
    int items;
    Extent extent;
    CufftPlan::Kind kind;
    std::unique_ptr<CufftPlan> plan;
  };

  struct Readied {
    int wave = 0;
    bool starts_early = false;
    int shared_bytes = 0;  ///< With the kernel's static ones.
  };

  const Readied& ready(const Kernel& kernel);
  static void shelve(std::unique_ptr<GpuQueue> queue);
  /// Leaves a GPU's idle queues at most so many spare bytes, the latest first, and says how many they have.
  static std::int64_t trim_idle(int index, std::int64_t most);
  /// Its own, and those of the idle queues.
  void free_spares();
  void start_kernel(const Kernel& kernel, dim3 blocks, void** arguments);
  template <class... Arguments>
  void run_plan(Batch batch, CufftPlan::Kind kind, Arguments... arguments);
  [[nodiscard]] dim3 blocks_of_map(Batch batch, int width) const;
  void run_load(Batch batch, const AnyLoop& load, void* values);

  Parts launch(const AnyLoop& loop, Batch batch, std::int64_t state_bytes) override;
  [[nodiscard]] int histogram_parts(Batch batch) const override;
  void launch_histogram(const AnyLoop& loop, Batch batch, BinParts parts, int bin_bytes) override;
  void launch_teams(const ProgramCode& code, const void* program, const Workspace& workspace,
                    int count) override;
  bool run_forward(const RealTransform& job) override;
  Parts run_transform(const PlaneTransform& job) override;
  std::shared_ptr<void> allocate_bytes(std::int64_t bytes) override;
  void write_bytes(void* to, const void* from, std::int64_t bytes) override;
  void read_array(const float* first, const OutputView& target) override;

  DeviceInfo info_;
  int threads_ = 1;
  gpu::Stream stream_;
  bool is_idle_ = false;
  std::array<gpu::Event, 2> pace_{gpu::make_event(), gpu::make_event()};
  Spares spares_;
  std::shared_ptr<void> work_area_;
  std::int64_t work_bytes_ = 0;
  std::map<Kernel, Readied> readied_;
  std::list<KeptPlan> plans_;  ///< The last one used comes first.
  std::shared_ptr<void> pinned_;
  std::int64_t pinned_bytes_ = 0;
  LinePasses passes_{*this};
  std::unique_ptr<Teams> teams_;  ///< While it is borrowed.
};

}  // namespace wavefold::engine::cuda
