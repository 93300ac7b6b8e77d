#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wavefold/device.hpp"

namespace wavefold {

/// The instruction sets that the CPU's vector code is built for.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

std::string_view name_of(Isa isa);

/// The widest set that this CPU runs, or a narrower one named by the environment variable WAVEFOLD_ISA.
Isa chosen_isa();

/// The CPU or one usable GPU. `input` is where the job's data lives. Throws if a GPU asked for is unusable.
Device resolve(Device asked, Device input = Device::cpu());

/// The same for the execution's device. The first time that "auto" passes over an unusable GPU, it warns.
Device resolve(const Execution& execution, Device input = Device::cpu());

/// `execution`, with its device resolved for data on `input`.
inline Execution resolve_device_for(Execution execution, Device input) {
  if (execution.workers.empty()) execution.device = resolve(execution, input);
  return execution;
}

/// The number of threads that `asked` stands for: itself, or the usable cores for 0.
int resolve_threads(int asked);

inline void warn(const WarningCallback& callback, const std::string& message) {
  if (callback) callback(message);
}

}  // namespace wavefold
