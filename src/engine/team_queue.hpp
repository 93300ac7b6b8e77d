#pragma once

// Running programs (see "engine/team.hpp"). A field builds each of its programs for the CPU through
// "engine/cpu/compile_programs.hpp", and for the GPU through "engine/cuda/compile_programs.cuh".

#include <array>
#include <memory>

#include "core/devices.hpp"
#include "engine/workspace.hpp"
#include "wavefold/array.hpp"

namespace wavefold::engine {

namespace cpu {
struct TeamMemory;
template <Isa Set, class Program>
void run_program(const void* program, const TeamMemory& memory, int index);
}  // namespace cpu

namespace cuda {
/// The kernel that has its near planes in shared memory, or the one that has not.
template <class Program>
const void* program_kernel(bool shared);
}  // namespace cuda

struct ProgramCode {
  using CpuFunction = void (*)(const void* program, const cpu::TeamMemory& memory, int index);

  std::array<CpuFunction, 3> on_cpu{};  ///< By `Isa`.
  const void* (*on_cuda)(bool shared) = nullptr;
};

/// Work on one device, done in order. One thread uses it at a time.
class TeamQueue {
 public:
  TeamQueue() = default;
  TeamQueue(const TeamQueue&) = delete;
  TeamQueue& operator=(const TeamQueue&) = delete;
  virtual ~TeamQueue() = default;

  /// Runs a program for each index below `count`. It may read arrays that the caller has on the device.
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
    if (count > 0) launch(code, &program, workspace, count);
  }

  /// Copies a host array, in its own type and in C order, to memory on the device that is not in use.
  virtual void write(void* to, const ArrayView& from) = 0;
  /// Waits for the programs, and copies from the device.
  virtual void read(void* to, const void* from, std::int64_t bytes) = 0;

 private:
  virtual void launch(const ProgramCode& code, const void* program, const Workspace& workspace,
                      int count) = 0;
};

/// No more teams run at a time than have room for their workspaces in `most_bytes`, but at least one does.
std::unique_ptr<TeamQueue> make_team_queue(Device device, int threads, double most_bytes);

/// Memory on a device that grows when it must, and then loses its contents.
class Buffer {
 public:
  explicit Buffer(Device device) : device_(device) {}

  template <class T>
  T* reserve(std::int64_t count) {
    return static_cast<T*>(reserve_bytes(count * static_cast<std::int64_t>(sizeof(T))));
  }

 private:
  void* reserve_bytes(std::int64_t bytes);

  Device device_;
  std::int64_t bytes_ = 0;
  std::shared_ptr<void> memory_;
};

namespace cpu {
std::unique_ptr<TeamQueue> make_team_queue(int threads, double most_bytes);
}
namespace cuda {
std::unique_ptr<TeamQueue> make_team_queue(Device device, int threads, double most_bytes);
}

}  // namespace wavefold::engine
