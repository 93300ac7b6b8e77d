#include "engine/loop_queue.hpp"

#include <algorithm>
#include <climits>
#include <list>
#include <map>
#include <mutex>

#include "core/cuda_support.hpp"
#include "core/gpu.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "engine/cuda/cufft.hpp"
#include "engine/cuda/transfers.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::check;
using gpu::DeviceScope;

/// Memory that one stream has given back. The stream's later work may use it at once.
class Spares {
 public:
  std::shared_ptr<void> take(Device device, std::int64_t bytes) {
    const auto spare = blocks_.lower_bound(bytes);
    std::shared_ptr<void> memory;
    if (spare != blocks_.end() && spare->first <= 2 * bytes + 4096) {
      bytes = spare->first;
      memory = std::move(blocks_.extract(spare).mapped());
    } else {
      if (static_cast<double>(bytes) > kAlwaysFits && static_cast<double>(bytes) > free_memory(device))
        trim(0);
      require_memory(device, static_cast<double>(bytes), "the job");
      memory = allocate(device, bytes);
    }
    return {memory.get(), [this, bytes, memory](void* /*same*/) { blocks_.emplace(bytes, memory); }};
  }

  /// Frees the largest blocks until at most `most` bytes are left.
  void trim(std::int64_t most) {
    auto block = blocks_.begin();
    for (; block != blocks_.end() && block->first <= most; ++block) most -= block->first;
    blocks_.erase(block, blocks_.end());
  }

 private:
  std::multimap<std::int64_t, std::shared_ptr<void>> blocks_;
};

class GpuLoops final : public LoopQueue {
 public:
  explicit GpuLoops(Device device) : device_(device), info_(gpu::info_of(device)) {
    // A blocking stream: it follows the default stream, where DLPack's producers make their arrays ready.
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream), "create a CUDA stream");
    stream_.reset(stream);
    const std::int64_t bytes = std::int64_t{sizeof(unsigned)} * kMostBlocksPerProcessor * info_.processors;
    counters_ = wavefold::allocate(device, bytes);
    check(cudaMemsetAsync(counters_.get(), 0, bytes, stream), "clear memory");
  }

  [[nodiscard]] Device device() const override { return device_; }
  void wait() override {
    if (!is_idle_) check(cudaStreamSynchronize(stream_.get()), "finish the GPU's work");
    is_idle_ = true;
  }

  void forward(Batch batch, const float* volumes, Complex<float>* spectra) override {
    run_plan(batch, CufftPlan::Kind::real_forward, const_cast<float*>(volumes), spectra);
  }
  void inverse(Batch batch, Complex<float>* spectra, float* volumes) override {
    run_plan(batch, CufftPlan::Kind::real_inverse, volumes, spectra);
  }
  void transform(Batch batch, Complex<float>* planes, Sign sign) override {
    run_plan(batch, CufftPlan::Kind::complex64, planes, sign);
  }
  void transform(Batch batch, Complex<double>* planes, Sign sign) override {
    run_plan(batch, CufftPlan::Kind::complex128, planes, sign);
  }

  void start_job(int threads) { threads_ = threads; }
  void end_job() {
    constexpr int kShareKept = 32;
    if (!is_idle_)
      cudaStreamSynchronize(stream_.get());  // a job that failed may still be reading the caller's arrays
    spares_.trim(info_.memory / kShareKept);
  }

 private:
  static constexpr int kMostBlocksPerProcessor = 2048 / kLoopThreads;

  struct KeptPlan {
    int items;
    Extent extent;
    CufftPlan::Kind kind;
    std::unique_ptr<CufftPlan> plan;
  };

  template <class... Arguments>
  void run_plan(Batch batch, CufftPlan::Kind kind, Arguments... arguments) {
    constexpr std::size_t kMostPlans = 16;
    const DeviceScope scope(device_.index);
    const auto kept = std::ranges::find_if(plans_, [&](const KeptPlan& one) {
      return one.items == batch.items && one.extent == batch.extent && one.kind == kind;
    });
    if (kept != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, kept);
    } else {
      wait();
      if (plans_.size() == kMostPlans) plans_.pop_back();
      plans_.push_front(
          {batch.items, batch.extent, kind, std::make_unique<CufftPlan>(batch, kind, stream_.get())});
    }
    const CufftPlan& plan = *plans_.front().plan;
    is_idle_ = false;
    plan.run(arguments..., allocate_bytes(plan.work_bytes()).get());
  }

  Parts launch(const LoopCode& code, const void* body, Batch batch, std::int64_t state_bytes) override {
    const DeviceScope scope(device_.index);
    if (state_bytes == 0) {
      start(code, blocks_of_map(batch), kLoopThreads, 0, body, &batch);
      return {};
    }
    const dim3 blocks = blocks_of_reduction(code, batch);
    void* results = pinned(state_bytes * batch.items);
    const std::shared_ptr<void> scratch = allocate_bytes(state_bytes * blocks.x * blocks.y);
    void* parts = scratch.get();
    void* finished = counters_.get();
    start(code, blocks, kLoopThreads, 0, body, &batch, &results, &parts, &finished);
    wait();
    return {.states = results, .per_item = 1};
  }

  template <class... Arguments>
  void start(const LoopCode& code, dim3 blocks, int threads, int shared_bytes,
             const Arguments*... arguments) {
    void* all[] = {const_cast<void*>(static_cast<const void*>(arguments))...};
    check(cudaLaunchKernel(code.on_cuda(), blocks, threads, all, shared_bytes, stream()), "start a kernel");
  }

  /// For work that is about to be put on it.
  cudaStream_t stream() {
    is_idle_ = false;
    return stream_.get();
  }

  [[nodiscard]] int histogram_parts(Batch batch) const override {
    const auto groups =
        ceil_div<std::int64_t>(std::int64_t{batch.extent.z} * batch.extent.y, kHistogramWarps);
    return static_cast<int>(std::clamp<std::int64_t>(8 * info_.processors / batch.items, 1, groups));
  }

  void launch_histogram(const LoopCode& code, const void* body, Batch batch, BinParts parts,
                        int bin_bytes) override {
    constexpr int kSharedBytes = 48 << 10;
    const DeviceScope scope(device_.index);
    const int windows = ceil_div(parts.bins, kSharedBytes / kHistogramWarps / bin_bytes);
    const int window = ceil_div(parts.bins, windows);
    start(code, dim3(batch.items, parts.parts, windows), 32 * kHistogramWarps,
          kHistogramWarps * window * bin_bytes, body, &batch, &parts, &window);
  }

  [[nodiscard]] dim3 blocks_of_map(Batch batch) const {
    const std::int64_t plane = std::int64_t{batch.extent.y} * batch.extent.x;
    const std::int64_t planes = std::int64_t{batch.items} * batch.extent.z;
    require(std::max(plane, planes) <= INT_MAX, "a plane of {} voxels is too large for a GPU", plane);
    const auto per_plane = ceil_div<std::int64_t>(plane, kLoopThreads);
    const std::int64_t wanted = std::int64_t{64} * info_.processors;
    return {static_cast<unsigned>(per_plane),
            static_cast<unsigned>(std::min(planes, ceil_div(wanted, per_plane)))};
  }

  /// One wave of blocks.
  dim3 blocks_of_reduction(const LoopCode& code, Batch batch) {
    int& per_processor = blocks_per_processor_[code.on_cuda];
    if (per_processor == 0)
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, code.on_cuda(), kLoopThreads, 0),
            "size a kernel");
    const auto most = ceil_div<std::int64_t>(batch.voxels_per_item(), 4 * kLoopThreads);
    return {static_cast<unsigned>(batch.items),
            static_cast<unsigned>(
                std::clamp<std::int64_t>(per_processor * info_.processors / batch.items, 1, most))};
  }

  /// Host memory that kernels write directly.
  void* pinned(std::int64_t bytes) {
    if (bytes > pinned_bytes_) {
      void* memory = nullptr;
      check(cudaMallocHost(&memory, 2 * bytes), "allocate pinned memory");
      pinned_ = {memory, cudaFreeHost};
      pinned_bytes_ = 2 * bytes;
    }
    return pinned_.get();
  }

  std::shared_ptr<void> allocate_bytes(std::int64_t bytes) override { return spares_.take(device_, bytes); }

  void write_bytes(void* to, const void* from, std::int64_t bytes) override {
    const DeviceScope scope(device_.index);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copy to or from the GPU");
  }
  void read_bytes(void* to, const void* from, std::int64_t bytes) override {
    write_bytes(to, from, bytes);
    wait();
  }
  void write_array(void* to, const ArrayView& from) override {
    wait();
    upload_bytes(device_, threads_, to, from);
  }
  void read_array(const float* first, const OutputView& target) override {
    if (target.device.is_cuda()) return read_bytes(target.data, first, 4 * element_count(target.shape));
    const Extent extent = extent_of(target.shape);
    wait();
    cuda::download(device_, threads_,
                   {const_cast<float*>(first), std::int64_t{extent.y} * extent.x, extent.x}, target);
  }

  Device device_;
  DeviceInfo info_;
  int threads_ = 1;
  gpu::Stream stream_;
  bool is_idle_ = false;
  Spares spares_;
  std::shared_ptr<void> counters_;  ///< One for each item of a reduction that has several blocks.
  std::map<const void* (*)(), int> blocks_per_processor_;
  std::list<KeptPlan> plans_;  ///< The last one used comes first.
  std::shared_ptr<void> pinned_;
  std::int64_t pinned_bytes_ = 0;
};

struct IdleQueues {
  std::mutex mutex;
  std::map<int, std::unique_ptr<GpuLoops>> by_gpu;
};

IdleQueues& idle_queues() {
  static auto* kept = new IdleQueues;  // never destroyed: CUDA may be gone by then
  return *kept;
}

}  // namespace

std::shared_ptr<LoopQueue> make_loop_queue(Device device, int threads) {
  std::unique_lock lock(idle_queues().mutex);
  std::unique_ptr<GpuLoops> queue = std::move(idle_queues().by_gpu[device.index]);
  lock.unlock();
  if (!queue) {
    const DeviceScope scope(device.index);
    queue = std::make_unique<GpuLoops>(device);
  }
  queue->start_job(threads);
  return {queue.release(), [](GpuLoops* used) {
            std::unique_ptr<GpuLoops> spare(used);
            spare->end_job();
            const std::scoped_lock shelving(idle_queues().mutex);
            std::swap(spare, idle_queues().by_gpu[used->device().index]);
          }};
}

}  // namespace wavefold::engine::cuda
