#pragma once

// The work of one device: its memory, loops (see "engine/loop.hpp"), programs (see "engine/team.hpp") and
// exact-size transforms. A field builds its loops and programs through the "compile_*" headers of
// "engine/cpu" and "engine/cuda".

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "core/devices.hpp"
#include "engine/elements.hpp"
#include "engine/exact_fft.hpp"
#include "engine/workspace.hpp"

namespace wavefold::engine {

namespace cpu {
/// A run of one item's rows.
struct Rows {
  Batch batch;
  int item;
  std::int64_t first;
  std::int64_t count;
  int part = 0;  ///< Of a histogram.
};
/// `state` is null for a map, and a histogram's `BinParts`.
template <Isa Set, class Body>
void run_rows(const void* body, const Rows& rows, void* state);
struct TeamMemory;
template <Isa Set, class Program>
void run_program(const void* program, const TeamMemory& memory, int index);
}  // namespace cpu

namespace cuda {
inline constexpr int kLoopThreads = 256;
inline constexpr int kHistogramWarps = 4;
template <class Body>
const void* loop_kernel();
/// The kernel that has its near planes in shared memory, or the one that has not.
template <class Program>
const void* program_kernel(bool shared);
}  // namespace cuda

struct LoopCode {
  using CpuFunction = void (*)(const void* body, const cpu::Rows& rows, void* state);

  std::array<CpuFunction, 3> on_cpu{};  ///< By `Isa`.
  const void* (*on_cuda)() = nullptr;
  int weight = 1;
};

struct ProgramCode {
  using CpuFunction = void (*)(const void* program, const cpu::TeamMemory& memory, int index);

  std::array<CpuFunction, 3> on_cpu{};  ///< By `Isa`.
  const void* (*on_cuda)(bool shared) = nullptr;
};

/// An array on a queue's device. It must not outlive the queue.
template <class T>
using Scratch = std::shared_ptr<T[]>;

/// Work on one device, done in order. One thread uses it at a time. It may read the caller's arrays there.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  [[nodiscard]] virtual Device device() const = 0;

  /// Uninitialised. Throws a `MemoryError` if the device has no room.
  template <class T>
  Scratch<T> allocate(std::int64_t count) {
    return std::static_pointer_cast<T[]>(allocate_bytes(count * static_cast<std::int64_t>(sizeof(T))));
  }
  template <class T>
  Scratch<T> upload(const std::vector<T>& values) {
    const Scratch<T> copy = allocate<T>(std::ssize(values));
    write_bytes(static_cast<void*>(copy.get()), static_cast<const void*>(values.data()),
                static_cast<std::int64_t>(values.size() * sizeof(T)));
    return copy;
  }
  template <class T>
  std::vector<T> download(const T* first, std::int64_t count) {
    std::vector<T> values(count);
    read_bytes(values.data(), first, count * static_cast<std::int64_t>(sizeof(T)));
    return values;
  }
  /// Copies a host array, in its own type and in C order, to memory that no work under way uses. It does not
  /// wait for that work.
  virtual void write(void* to, const ArrayView& from) = 0;
  /// Waits for the work so far, and copies from the device.
  virtual void read_bytes(void* to, const void* from, std::int64_t bytes) = 0;
  /// The array itself if it is on this device, and else a copy in its own type.
  Resident bring(const ArrayView& array);
  /// Copies voxels to an array on any device, and waits for the end.
  void read(const float* first, const OutputView& target);

  template <class Map>
  void each(Batch batch, const Map& map) {
    launch(code_of<Map>(), &map, batch, 0);
  }

  /// The state of each item.
  template <class Reduction, class State = typename Reduction::State>
  std::vector<State> reduce(Batch batch, const Reduction& reduction) {
    const Parts parts = launch(code_of<Reduction>(), &reduction, batch, sizeof(State));
    const auto* part = static_cast<const State*>(parts.states);
    std::vector<State> states(batch.items, State{});
    for (State& state : states) {
      for (std::int64_t i = 0; i < parts.per_item; ++i) state.merge(*part++);
    }
    return states;
  }

  /// The sums of each item's bins, item after item. Voxels in further bins are left out. The field must build
  /// `AddUpParts` too.
  template <class Histogram, int Count = Histogram::kTerms>
  std::vector<Totals<Count>> histogram(Batch batch, int bins, const Histogram& body) {
    const int parts = std::clamp(kMostBinParts / bins, 1, histogram_parts(batch));
    const auto totals = allocate<Totals<Count>>(std::int64_t{batch.items} * bins * parts);
    launch_histogram(code_of<Histogram>(), &body, batch, {totals.get(), bins, parts}, sizeof(Totals<Count>));
    return reduce({batch.items * bins, {1, 1, parts}}, AddUpParts<Count>{totals.get()});
  }

  /// Runs a program for each index below `count`.
  template <class Program>
  void run(const Program& program, const Workspace& workspace, int count) {
    static_assert(std::is_trivially_copyable_v<Program>, "a program is copied to the GPU byte by byte");
    ProgramCode code;
    code.on_cpu[0] = cpu::run_program<Isa::baseline, Program>;
#ifdef __x86_64__
    code.on_cpu[1] = cpu::run_program<Isa::avx2, Program>;
    code.on_cpu[2] = cpu::run_program<Isa::avx512, Program>;
#endif
#ifdef WAVEFOLD_WITH_CUDA
    code.on_cuda = cuda::program_kernel<Program>;
#endif
    if (count > 0) launch_teams(code, &program, workspace, count);
  }

  /// The unscaled DFTs of real volumes of any shape, as NumPy's `rfftn` gives them.
  virtual void forward(Batch batch, const float* volumes, Complex<float>* spectra) = 0;
  /// Its unscaled inverse. It destroys the spectra.
  virtual void inverse(Batch batch, Complex<float>* spectra, float* volumes) = 0;
  /// The unscaled DFT of each item, which is one plane of any shape, in place.
  virtual void transform(Batch batch, Complex<float>* planes, Sign sign) = 0;
  virtual void transform(Batch batch, Complex<double>* planes, Sign sign) = 0;
  virtual void wait() = 0;

 protected:
  /// A reduction's states before they are merged, on the host, until the next call.
  struct Parts {
    const void* states;
    std::int64_t per_item;
  };

 private:
  static constexpr int kMostBinParts = 1 << 20;

  template <class Body>
  static LoopCode code_of() {
    static_assert(std::is_trivially_copyable_v<Body>, "a loop's body is copied to the GPU byte by byte");
    LoopCode code;
    if constexpr (requires { Body::kWeight; }) code.weight = Body::kWeight;
    code.on_cpu[0] = cpu::run_rows<Isa::baseline, Body>;
#ifdef __x86_64__
    code.on_cpu[1] = cpu::run_rows<Isa::avx2, Body>;
    code.on_cpu[2] = cpu::run_rows<Isa::avx512, Body>;
#endif
#ifdef WAVEFOLD_WITH_CUDA
    code.on_cuda = cuda::loop_kernel<Body>;
#endif
    return code;
  }

  ArrayView reach(const ArrayView& array, std::shared_ptr<void>& storage);
  /// `state_bytes` is 0 for a map.
  virtual Parts launch(const LoopCode& code, const void* body, Batch batch, std::int64_t state_bytes) = 0;
  [[nodiscard]] virtual int histogram_parts(Batch batch) const = 0;
  virtual void launch_histogram(const LoopCode& code, const void* body, Batch batch, BinParts parts,
                                int bin_bytes) = 0;
  virtual void launch_teams(const ProgramCode& code, const void* program, const Workspace& workspace,
                            int count) = 0;
  virtual std::shared_ptr<void> allocate_bytes(std::int64_t bytes) = 0;
  virtual void write_bytes(void* to, const void* from, std::int64_t bytes) = 0;
  /// To the host or this device.
  virtual void read_array(const float* first, const OutputView& target) = 0;
};

/// Memory of a queue that grows when it must, and then loses its contents. Vectors may overhang its end.
class Buffer {
 public:
  explicit Buffer(Queue& queue) : queue_(&queue) {}

  template <class T>
  T* reserve(std::int64_t count) {
    return static_cast<T*>(reserve_bytes(count * static_cast<std::int64_t>(sizeof(T))));
  }

 private:
  void* reserve_bytes(std::int64_t bytes);

  Queue* queue_;
  std::int64_t bytes_ = 0;
  Scratch<std::byte> memory_;
};

/// A queue on `device`, which must be resolved. No more teams run at a time than have room for their
/// workspaces in `workspace_bytes`, but at least one does.
std::shared_ptr<Queue> make_queue(Device device, int threads, double workspace_bytes = 0);

namespace cpu {
std::shared_ptr<Queue> make_queue(int threads, double workspace_bytes);
}

}  // namespace wavefold::engine
