#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "wavefold/choices.hpp"

namespace wavefold {

/// How a GPU stores spectra between the passes of an iteration or a search. Arithmetic is always in float32.
enum class Precision : std::uint8_t {
  automatic,  ///< In float16 where the volume is large and its values span a range that makes this safe.
  float32,
};

inline constexpr Choices<Precision, 2> kPrecisions{
    {{{"auto", Precision::automatic}, {"float32", Precision::float32}}}};

/// Where data lives or a job runs.
struct Device {
  enum class Kind : std::uint8_t { automatic, cpu, cuda };

  Kind kind = Kind::automatic;  ///< `automatic` is the GPU that holds the input, else any GPU, else the CPU.
  int index = 0;

  static constexpr Device cpu() { return {.kind = Kind::cpu}; }
  static constexpr Device cuda(int index = 0) { return {.kind = Kind::cuda, .index = index}; }
  /// Reads "auto", "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view name);

  [[nodiscard]] constexpr bool is_cuda() const { return kind == Kind::cuda; }
  [[nodiscard]] std::string name() const;
  friend bool operator==(const Device&, const Device&) = default;
};

struct DeviceInfo {
  Device device;
  std::string model;        ///< The maker's name for the processor.
  std::string code;         ///< The CPU's vector instructions ("avx2") or the GPU's architecture ("sm_90").
  int processors = 0;       ///< Usable cores, or a GPU's multiprocessors.
  std::int64_t memory = 0;  ///< Total bytes.
};

/// The CPU, then every GPU that this build can use.
std::vector<DeviceInfo> devices();

/// The bytes that the process can still get on the CPU or a GPU without harm.
double free_memory(Device device);

/// As in 13000; 0 in a build without CUDA.
int cuda_runtime_version();

/// Why no GPU can be used; empty if one can.
std::string cuda_unavailable_reason();

/// Called on the caller's thread, between iterations or blocks; it may repeat a count. An exception thrown
/// from it cancels the job.
using ProgressCallback = std::function<void(int done, int total)>;
using WarningCallback = std::function<void(const std::string& message)>;

/// While it lives, this thread's jobs call `check` many times a second, also those that report no progress.
/// An exception thrown from it cancels the job.
class CancelScope {
 public:
  explicit CancelScope(std::function<void()> check);
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

  /// Calls the check of this thread's innermost scope, if it has one.
  static void poll();

 private:
  std::function<void()> check_;
  const CancelScope* outer_;
};

/// How a job runs. None of this changes its result beyond rounding.
struct Execution {
  Device device{};
  int threads = 0;  ///< 0 uses every core that the process may run on, within its CPU quota.
  WarningCallback warning{};
  /// In place of `device`: several that share a job's blocks. A device may be listed more than once.
  std::vector<Device> workers{};
  std::int64_t memory_limit = 0;   ///< Bytes of host memory besides the caller's arrays; 0 is what is free.
  std::int64_t memory_in_use = 0;  ///< Bytes of the caller's that count against the host's memory too.
  std::int64_t gpu_memory_limit = 0;  ///< Bytes on each GPU; 0 is what is free.
  /// Forces blocks of at most this shape, halos included. By default they are used only when they are needed.
  std::vector<std::int64_t> block{};
  /// For a streamed job whose blocks another program hands out: the only one that is computed. -1 is none.
  std::optional<std::int64_t> only_block{};

  /// Sets `device` or `workers` from "cuda" or "cuda:0,cuda:1,cpu".
  void set_devices(std::string_view names);
};

void declare(OptionTable& table, Execution& execution);

/// The library's version, such as "0.1.0".
std::string_view version();

}  // namespace wavefold
