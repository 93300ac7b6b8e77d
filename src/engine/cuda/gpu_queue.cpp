#include "engine/cuda/gpu_queue.hpp"

#include <algorithm>
#include <climits>
#include <mutex>

#include "core/memory.hpp"
#include "core/text.hpp"
#include "engine/cuda/transfers.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::check;
using gpu::DeviceScope;

struct Shelf {
  std::mutex mutex;
  std::map<int, std::vector<std::unique_ptr<GpuQueue>>> by_gpu;  ///< The last one used comes last.
};

Shelf& shelf() {
  static auto* kept = new Shelf;  // never destroyed: CUDA may be gone by then
  return *kept;
}

}  // namespace

std::shared_ptr<void> Spares::take(Device device, std::int64_t bytes, std::int64_t most) {
  const auto spare = std::ranges::min_element(
      blocks_, {}, [&](const Block& block) { return block.bytes >= bytes ? block.bytes : INT64_MAX; });
  std::shared_ptr<void> memory;
  if (spare != blocks_.end() && spare->bytes >= bytes && spare->bytes <= most) {
    bytes = spare->bytes;
    memory = std::move(spare->memory);
    blocks_.erase(spare);
  } else {
    if (static_cast<double>(bytes) > kAlwaysFits && static_cast<double>(bytes) > free_memory(device)) trim(0);
    require_memory(device, static_cast<double>(bytes), "the job");
    memory = allocate(device, bytes);
  }
  return {memory.get(), [this, bytes, memory](void* /*same*/) { blocks_.push_front({memory, bytes}); }};
}

std::int64_t Spares::trim(std::int64_t most) {
  std::int64_t kept = 0;
  blocks_.remove_if([&](const Block& block) {
    const bool fits = kept + block.bytes <= most;
    kept += fits ? block.bytes : 0;
    return !fits;
  });
  return kept;
}

std::shared_ptr<GpuQueue> GpuQueue::borrow(Device device, int threads, double workspace_bytes) {
  std::unique_ptr<GpuQueue> queue;
  std::unique_lock lock(shelf().mutex);
  if (auto& idle = shelf().by_gpu[device.index]; !idle.empty()) {
    queue = std::move(idle.back());
    idle.pop_back();
  }
  lock.unlock();
  if (!queue) {
    const DeviceScope scope(device.index);
    queue = std::make_unique<GpuQueue>(device);
  }
  queue->threads_ = threads;
  queue->teams_ = std::make_unique<Teams>(*queue, workspace_bytes);
  return {queue.release(), [](GpuQueue* used) { shelve(std::unique_ptr<GpuQueue>(used)); }};
}

void GpuQueue::shelve(std::unique_ptr<GpuQueue> queue) {
  constexpr std::size_t kMostQueues = 16;  // a stream of frames has the most
  constexpr int kShareKept = 32;           // of the GPU's memory, by all idle queues together
  // A job that failed may still be reading the caller's arrays.
  if (!std::exchange(queue->is_idle_, true)) cudaStreamSynchronize(queue->stream_.get());
  queue->teams_.reset();
  queue->reserve_work_area(0);
  const DeviceInfo& info = gpu::info_of(queue->device());
  std::unique_lock lock(shelf().mutex);
  auto& idle = shelf().by_gpu[info.device.index];
  idle.push_back(std::move(queue));
  if (idle.size() > kMostQueues) idle.erase(idle.begin());
  lock.unlock();
  trim_idle(info.device.index, info.memory / kShareKept);
}

std::int64_t GpuQueue::trim_idle(int index, std::int64_t most) {
  const std::scoped_lock lock(shelf().mutex);
  const auto& idle = shelf().by_gpu[index];
  std::int64_t kept = 0;
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (auto own = idle.rbegin(); own != idle.rend(); ++own) kept += (*own)->spares_.trim(most - kept);
  return kept;
}

GpuQueue::GpuQueue(Device device) : info_(gpu::info_of(device)) {
  static constexpr gpu::IdleMemory kKeeper{[](int index) { return trim_idle(index, INT64_MAX); },
                                           [](int index) { trim_idle(index, 0); }};
  gpu::idle_memory = &kKeeper;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "create a CUDA stream");
  stream_.reset(stream);
}

cudaStream_t GpuQueue::stream() {
  is_idle_ = false;
  return stream_.get();
}

void GpuQueue::wait() {
  if (!is_idle_) check(cudaStreamSynchronize(stream_.get()), "finish the GPU's work");
  is_idle_ = true;
}

void GpuQueue::keep_pace() {
  const DeviceScope scope(device().index);
  std::swap(pace_[0], pace_[1]);
  check(cudaEventRecord(pace_[0].get(), stream()), "record an event");
  check(cudaEventSynchronize(pace_[1].get()), "finish the GPU's work");
}

// Other queues may be starting the same kernel with more, so it is allowed all that there is.
const GpuQueue::Readied& GpuQueue::ready(const Kernel& kernel) {
  Readied& known = readied_[kernel];
  if (known.wave > 0) return known;
  const DeviceScope scope(device().index);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel.function), "load a kernel");
  const auto fixed = static_cast<int>(attributes.sharedSizeBytes);
  const int room = gpu::survey().shared_bytes.at(device().index) - fixed;
  if (kernel.shared_bytes > 0)
    check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize, room),
          "load a kernel");
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, kernel.threads,
                                                      kernel.shared_bytes),
        "size a kernel");
  // Code for an older GPU cannot wait.
  return known = {blocks * processors(), kernel.starts_early && attributes.ptxVersion >= 90,
                  fixed + kernel.shared_bytes};
}

void GpuQueue::start_kernel(const Kernel& kernel, dim3 blocks, void** arguments) {
  const DeviceScope scope(device().index);
  const Readied& known = ready(kernel);
  // Under a cap, a kernel must fail where it would on the smaller GPU.
  if (kernel.shared_bytes > 0 && known.shared_bytes > gpu::shared_memory(device()))
    throw DeviceError(formatted("a kernel needs {} bytes of shared memory, but {} allows {}",
                                known.shared_bytes, device().name(), gpu::shared_memory(device())));
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization, .pad = {}, .val = {}};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch{
      blocks, static_cast<unsigned>(kernel.threads), static_cast<std::size_t>(kernel.shared_bytes), stream(),
      &early, known.starts_early ? 1U : 0U};
  check(cudaLaunchKernelExC(&launch, kernel.function, arguments), "start a kernel");
}

const CufftPlan& GpuQueue::plan_for(Batch batch, CufftPlan::Kind kind) {
  constexpr std::size_t kMostPlans = 16;
  const auto kept = std::ranges::find_if(plans_, [&](const KeptPlan& one) {
    return one.items == batch.items && one.extent == batch.extent && one.kind == kind;
  });
  if (kept != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, kept);
  } else {
    const DeviceScope scope(device().index);
    wait();
    if (plans_.size() == kMostPlans) plans_.pop_back();
    plans_.push_front(
        {batch.items, batch.extent, kind, std::make_unique<CufftPlan>(batch, kind, stream_.get())});
  }
  return *plans_.front().plan;
}

template <class... Arguments>
void GpuQueue::run_plan(Batch batch, CufftPlan::Kind kind, Arguments... arguments) {
  const DeviceScope scope(device().index);
  const CufftPlan& plan = plan_for(batch, kind);
  is_idle_ = false;
  plan.run(arguments...,
           (work_area_ && plan.work_bytes() <= work_bytes_ ? work_area_ : allocate_bytes(plan.work_bytes()))
               .get());
}

void GpuQueue::run_load(Batch batch, const AnyLoop& load, void* values) {
  start({load.code.on_cuda(false), kLoopThreads}, blocks_of_map(batch, 1), load.body, &batch, &values);
}

bool GpuQueue::run_forward(const RealTransform& job) {
  if (job.load && passes_.suit(job.batch.extent)) return passes_.forward(job);
  const Scratch<float> loaded = job.load ? allocate<float>(job.batch.voxels()) : nullptr;
  if (job.load) run_load(job.batch, job.load, loaded.get());
  run_plan(job.batch, CufftPlan::Kind::real_forward,
           job.load ? loaded.get() : const_cast<float*>(job.volumes), job.spectra);
  return false;
}

void GpuQueue::inverse(Batch batch, Complex<float>* spectra, float* volumes) {
  run_plan(batch, CufftPlan::Kind::real_inverse, volumes, spectra);
}

Parts GpuQueue::run_transform(const PlaneTransform& job) {
  if ((job.hooks.load || job.finish) && !job.is_double && passes_.suit(job.batch.extent, job.reach))
    return passes_.transform(job);
  if (job.hooks.load) run_load(job.batch, job.hooks.load, job.planes);
  run_plan(job.batch, job.is_double ? CufftPlan::Kind::complex128 : CufftPlan::Kind::complex64, job.planes,
           job.sign);
  return job.finish ? launch(job.finish, job.finished(), job.state_bytes) : Parts{};
}

dim3 GpuQueue::blocks_of_map(Batch batch, int width) const {
  const std::int64_t plane = std::int64_t{batch.extent.y} * batch.extent.x;
  const std::int64_t planes = std::int64_t{batch.items} * batch.extent.z;
  require(std::max(plane, planes) <= INT_MAX, "a plane of {} voxels is too large for a GPU", plane);
  const auto per_plane = ceil_div<std::int64_t>(plane, width * kLoopThreads);
  const std::int64_t wanted = std::int64_t{64} * processors();
  return {static_cast<unsigned>(per_plane),
          static_cast<unsigned>(std::min(planes, ceil_div(wanted, per_plane)))};
}

Parts GpuQueue::launch(const AnyLoop& loop, Batch batch, std::int64_t state_bytes) {
  if (state_bytes == 0) {
    start({loop.code.on_cuda(false), kLoopThreads},
          blocks_of_map(batch, loop.has_whole_packs ? kLoopPack : 1), loop.body, &batch);
    return {};
  }
  const Kernel kernel{loop.code.on_cuda(false), threads_of_reduction(loop.has_whole_packs)};
  const auto most = ceil_div<std::int64_t>(batch.voxels_per_item(), 4 * kernel.threads);
  const dim3 blocks(batch.items, std::clamp<std::int64_t>(blocks_in_a_wave(kernel) / batch.items, 1, most));
  void* parts = pinned(state_bytes * blocks.x * blocks.y);
  start(kernel, blocks, loop.body, &batch, &parts);
  wait();
  return {.states = parts, .per_item = blocks.y};
}

int GpuQueue::histogram_parts(Batch batch) const {
  const auto groups = ceil_div<std::int64_t>(std::int64_t{batch.extent.z} * batch.extent.y, kHistogramWarps);
  return static_cast<int>(std::clamp<std::int64_t>(9 * processors() / batch.items, 1, groups));
}

void GpuQueue::launch_histogram(const AnyLoop& loop, Batch batch, BinParts parts, int bin_bytes) {
  constexpr int kSharedBytes = 48 << 10;
  const int windows = ceil_div(parts.bins, kSharedBytes / kHistogramWarps / bin_bytes);
  const int window = ceil_div(parts.bins, windows);
  start({loop.code.on_cuda(false), 32 * kHistogramWarps, kHistogramWarps * window * bin_bytes},
        dim3(batch.items, parts.parts, windows), loop.body, &batch, &parts, &window);
}

void GpuQueue::launch_teams(const ProgramCode& code, const void* program, const Workspace& workspace,
                            int count) {
  teams_->launch(code, program, workspace, count);
}

void* GpuQueue::pinned(std::int64_t bytes) {
  constexpr std::int64_t kLeastBytes = 64 << 10;  // pinning anew takes far longer than a reduction
  if (bytes > pinned_bytes_) {
    bytes = std::max(bytes, kLeastBytes);
    const DeviceScope scope(device().index);
    void* memory = nullptr;
    check(cudaMallocHost(&memory, 2 * bytes), "allocate pinned memory");
    pinned_ = {memory, cudaFreeHost};
    pinned_bytes_ = 2 * bytes;
  }
  return pinned_.get();
}

std::shared_ptr<void> GpuQueue::allocate_bytes(std::int64_t bytes) {
  return spares_.take(device(), bytes, 2 * bytes + 4096);
}

void GpuQueue::free_spares() {
  spares_.trim(0);
  trim_idle(device().index, 0);
}

void GpuQueue::reserve_work_area(std::int64_t bytes) {
  work_area_ = bytes > 0 ? allocate_exactly(bytes) : nullptr;
  work_bytes_ = bytes;
}

std::shared_ptr<void> GpuQueue::allocate_exactly(std::int64_t bytes) {
  constexpr std::int64_t kMuch = 4 << 20;
  if (bytes >= kMuch && !spares_.has(bytes)) free_spares();
  return spares_.take(device(), bytes, bytes);
}

void GpuQueue::require_room(double bytes, std::string_view job) {
  if (bytes > kAlwaysFits && bytes > free_memory(device())) free_spares();
  require_memory(device(), bytes, job);
}

void GpuQueue::write(void* to, const ArrayView& from) { upload_bytes(device(), threads_, to, from); }

void GpuQueue::write_bytes(void* to, const void* from, std::int64_t bytes) {
  const DeviceScope scope(device().index);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copy to or from the GPU");
}

void GpuQueue::read_bytes(void* to, const void* from, std::int64_t bytes) {
  wait();  // a copy to pageable memory that had to wait would hold up the other queues' calls
  write_bytes(to, from, bytes);
  wait();
}

void GpuQueue::read_array(const float* first, const OutputView& target) {
  if (target.device.is_cuda()) return read_bytes(target.data, first, 4 * element_count(target.shape));
  const Extent extent = extent_of(target.shape);
  wait();
  cuda::download(device(), threads_, {const_cast<float*>(first), std::int64_t{extent.y} * extent.x, extent.x},
                 target);
}

}  // namespace wavefold::engine::cuda
