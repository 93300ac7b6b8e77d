#pragma once

// The work of one device: its memory, loops (see "engine/loop.hpp"), programs (see "engine/team.hpp") and
// exact-size transforms (see "engine/hooks.hpp"). A field builds its loops and programs through the
// "compile_*" headers of "engine/cpu" and "engine/cuda".

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/code.hpp"
#include "engine/elements.hpp"
#include "engine/hooks.hpp"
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
/// `state` is null for a map, a histogram's `BinParts`, and where a load puts its values.
template <Isa Set, class Body>
void run_rows(const void* body, const Rows& rows, void* state);
struct TeamMemory;
template <Isa Set, class Program>
void run_program(const void* program, const TeamMemory& memory, int index);
}  // namespace cpu

namespace cuda {
inline constexpr int kLoopThreads = 256;
/// Wide loads keep the memory busy from one block on each processor, which leaves few parts to merge.
constexpr int threads_of_reduction(bool has_whole_packs) { return has_whole_packs ? 1024 : kLoopThreads; }
inline constexpr int kLoopPack = 4;
inline constexpr int kHistogramWarps = 4;
/// The pass in which the body is a hook, or its own loop.
template <class Body>
const void* loop_kernel(bool in_pass);
/// Where a team's near planes lie: in shared memory in one of their layouts, or in global memory.
enum class Near : std::uint8_t { roomy, tight, global };
/// Null for a tight layout that the program has not.
template <class Program>
const void* program_kernel(Near near);
}  // namespace cuda

using RowsFunction = void(const void* body, const cpu::Rows& rows, void* state);
using ProgramFunction = void(const void* program, const cpu::TeamMemory& memory, int index);
using ProgramCode = Code<ProgramFunction, const void*(cuda::Near near)>;

/// A reference to a loop's body or a hook, with its code. A default one is absent.
struct AnyLoop {
  const void* body = nullptr;
  Code<RowsFunction, const void*(bool in_pass)> code;
  int weight = 1;
  bool has_whole_packs = false;

  AnyLoop() = default;
  template <class Body>
    requires std::is_aggregate_v<Body>
  AnyLoop(const Body& own)
      : body(&own),
        code(code.of<Body>([]<Isa Set> { return cpu::run_rows<Set, Body>; },
                           []<class Own> { return cuda::loop_kernel<Own>; })) {
    if constexpr (requires { Body::kWeight; }) weight = Body::kWeight;
    has_whole_packs = requires { Body::kHasWholePacks; };
  }

  explicit operator bool() const { return body != nullptr; }
};

/// What a transform of planes takes, and how much of it is wanted. The rest of the planes is left undefined.
struct PlaneHooks {
  AnyLoop load{};  ///< In place of the planes' values.
  Pair first{};
  std::optional<Pair> size{};  ///< Of the box from `first` on.
  double band = INFINITY;      ///< In place of a box: the frequencies up to so many cycles per pixel.
};

struct PlaneTransform {
  Batch batch;
  void* planes;
  bool is_double;
  Sign sign;
  PlaneHooks hooks;
  AnyLoop finish{};  ///< A `Stored` or `Reduced`, with the next two.
  int reach = 0;
  std::int64_t state_bytes = 0;

  [[nodiscard]] Pair wanted() const { return hooks.size.value_or(Pair{batch.extent.y, batch.extent.x}); }
  [[nodiscard]] Batch finished() const {
    return {batch.items, {1, wanted().row - reach, wanted().col - reach}};
  }
};

struct RealTransform {
  Batch batch;
  AnyLoop load;  ///< Without one it reads the volumes.
  const float* volumes;
  Complex<float>* spectra;
  double band = INFINITY;  ///< Beyond so many cycles per voxel the spectra are undefined.
  AnyLoop binned{};        ///< A `Binned`, with the next two.
  BinParts* parts = nullptr;
  int terms = 0;
};

/// A reduction's states before they are merged, on the host, until the next call.
struct Parts {
  const void* states = nullptr;
  std::int64_t per_item = 0;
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
  /// The memory that a job may spend on larger batches, which a GPU ends with fewer idle processors.
  [[nodiscard]] virtual std::int64_t ample_bytes(const Execution& /*execution*/) const { return 0; }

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
  /// The same in rising order. There must be no NaN.
  virtual std::vector<float> download_sorted(const float* first, int count) = 0;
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
    launch(map, batch, 0);
  }

  /// The state of each item.
  template <class Reduction, class State = typename Reduction::State>
  std::vector<State> reduce(Batch batch, const Reduction& reduction) {
    return merged<State>(launch(reduction, batch, sizeof(State)), batch.items);
  }

  /// The sums of each item's bins, item after item. Voxels in further bins are left out. The field must build
  /// `AddUpParts` too.
  template <class Histogram, int Count = Histogram::kTerms>
  std::vector<Totals<Count>> histogram(Batch batch, int bins, const Histogram& body) {
    const int parts = std::clamp(kMostBinParts / bins, 1, histogram_parts(batch));
    return added_up<Count>(batch.items, bins, parts, [&](BinParts& room) {
      launch_histogram(body, batch, room, sizeof(Totals<Count>));
    });
  }
  /// The same for the spectra of the two volumes that a hook loads. No bin may reach beyond the `band`.
  template <LoadHook Load, class Binning, int Count = Binning::kTerms>
  std::vector<Totals<Count>> histogram(Extent size, const Load& load, double band, int bins,
                                       const Binning& binning) {
    const Batch both{2, size};
    const auto spectra = allocate<Complex<float>>(both.half().voxels());
    const Binned<Binning> body{binning, spectra.get(), spectra.get() + both.half().voxels_per_item(), size};
    const int parts = std::clamp(kMostBinParts / bins, 1, histogram_parts(body.loop(1)));
    return added_up<Count>(1, bins, parts, [&](BinParts& room) {
      if (!run_forward({both, load, nullptr, spectra.get(), band, body, &room, Count}))
        launch_histogram(body, body.loop(1), room, sizeof(Totals<Count>));
    });
  }

  /// Runs a program for each index below `count`.
  template <class Program>
  void run(const Program& program, const Workspace& workspace, int count) {
    const auto code = ProgramCode::of<Program>([]<Isa Set> { return cpu::run_program<Set, Program>; },
                                               []<class Own> { return cuda::program_kernel<Own>; });
    if (count > 0) launch_teams(code, &program, workspace, count);
  }

  /// The unscaled DFTs of real volumes of any shape, as NumPy's `rfftn` gives them.
  void forward(Batch batch, const float* volumes, Complex<float>* spectra) {
    run_forward({batch, {}, volumes, spectra});
  }
  /// Its unscaled inverse. It destroys the spectra.
  virtual void inverse(Batch batch, Complex<float>* spectra, float* volumes) = 0;

  /// The unscaled DFT of each item, which is one plane of any shape, in place.
  template <class Real>
  void transform(Batch batch, Complex<Real>* planes, Sign sign, const PlaneHooks& hooks = {}) {
    run_transform({batch, planes, std::is_same_v<Real, double>, sign, hooks});
  }
  /// The same with the result given to a store or a stencil. The planes are only room for the work.
  template <class Real, class Finish>
  auto transform(Batch batch, Complex<Real>* planes, Sign sign, const PlaneHooks& hooks,
                 const Finish& finish) {
    constexpr bool kIsDouble = std::is_same_v<Real, double>;
    const PlaneBoxes<Complex<Real>> boxes{
        planes + std::int64_t{hooks.first.row} * batch.extent.x + hooks.first.col,
        {batch.extent.y, batch.extent.x}};
    if constexpr (requires { Finish::kReach; }) {
      using State = typename Finish::State;
      return merged<State>(run_transform({batch, planes, kIsDouble, sign, hooks,
                                          Reduced<Finish>{finish, boxes}, Finish::kReach, sizeof(State)}),
                           batch.items);
    } else {
      run_transform({batch, planes, kIsDouble, sign, hooks, Stored<Finish>{finish, boxes}});
    }
  }
  virtual void wait() = 0;

 private:
  static constexpr int kMostBinParts = 1 << 20;

  template <class State>
  static std::vector<State> merged(Parts parts, int items) {
    const auto* part = static_cast<const State*>(parts.states);
    std::vector<State> states(items, State{});
    for (State& state : states) {
      for (std::int64_t i = 0; i < parts.per_item; ++i) state.merge(*part++);
    }
    return states;
  }

  /// `fill` may use fewer parts.
  template <int Count, class Fill>
  std::vector<Totals<Count>> added_up(int items, int bins, int most_parts, const Fill& fill) {
    const auto totals = allocate<Totals<Count>>(std::int64_t{items} * bins * most_parts);
    BinParts parts{totals.get(), bins, most_parts};
    fill(parts);
    return reduce({items * bins, {1, 1, parts.parts}}, AddUpParts<Count>{parts});
  }

  ArrayView reach(const ArrayView& array, std::shared_ptr<void>& storage);
  /// `state_bytes` is 0 for a map.
  virtual Parts launch(const AnyLoop& loop, Batch batch, std::int64_t state_bytes) = 0;
  [[nodiscard]] virtual int histogram_parts(Batch batch) const = 0;
  virtual void launch_histogram(const AnyLoop& loop, Batch batch, BinParts parts, int bin_bytes) = 0;
  virtual void launch_teams(const ProgramCode& code, const void* program, const Workspace& workspace,
                            int count) = 0;
  /// Says whether it did the binning, in place of storing the spectra.
  virtual bool run_forward(const RealTransform& job) = 0;
  virtual Parts run_transform(const PlaneTransform& job) = 0;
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
