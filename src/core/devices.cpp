#include "core/devices.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/control_groups.hpp"
#include "core/gpu.hpp"
#include "core/memory.hpp"
#include "core/system.hpp"
#include "core/text.hpp"

namespace wavefold {
namespace {

constexpr std::array<std::string_view, 3> kIsaNames{"baseline", "avx2", "avx512"};

Isa widest_isa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) return Isa::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Isa::avx2;
#endif
  return Isa::baseline;
}

}  // namespace

std::string_view version() { return WAVEFOLD_VERSION; }

int cuda_runtime_version() { return gpu::runtime_version(); }

Device Device::parse(std::string_view name) {
  if (name == "auto") return {};
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int index = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, index).ptr == end && index >= 0) return cuda(index);
  }
  throw ArgumentError(formatted("device must be auto, cpu, cuda or cuda:N, not \"{}\"", name));
}

void Execution::set_devices(std::string_view names) {
  const std::vector<std::string_view> listed = words_of(names, ", ");
  device = Device::parse(listed.empty() ? names : listed.front());
  workers.clear();
  if (listed.size() > 1) std::ranges::transform(listed, std::back_inserter(workers), Device::parse);
}

std::string Device::name() const {
  if (is_cuda()) return formatted("cuda:{}", index);
  return kind == Kind::cpu ? "cpu" : "auto";
}

std::string_view name_of(Isa isa) { return kIsaNames.at(static_cast<std::size_t>(isa)); }

Isa chosen_isa() {
  const char* asked = std::getenv("WAVEFOLD_ISA");
  if (asked == nullptr || *asked == '\0') return widest_isa();
  const auto* found = std::ranges::find(kIsaNames, asked);
  require(found != kIsaNames.end(), "WAVEFOLD_ISA must be baseline, avx2 or avx512, not \"{}\"", asked);
  return std::min(widest_isa(), static_cast<Isa>(found - kIsaNames.begin()));
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all = gpu::survey().usable;
  all.insert(all.begin(), {.device = Device::cpu(),
                           .model = cpu_model(),
                           .code = std::string(name_of(chosen_isa())),
                           .processors = resolve_threads(0),
                           .memory = total_host_memory()});
  return all;
}

std::string cuda_unavailable_reason() { return gpu::survey().usable.empty() ? gpu::survey().problem : ""; }

Device resolve(Device asked, Device input) {
  if (asked.kind == Device::Kind::cpu) return Device::cpu();
  const auto& [usable, shared_bytes, problem, has_unusable] = gpu::survey();
  if (asked.kind == Device::Kind::automatic) {
    if (!input.is_cuda()) return usable.empty() ? Device::cpu() : usable.front().device;
    asked = input;
  }
  if (std::ranges::find(usable, asked, &DeviceInfo::device) != usable.end()) return asked;
  throw DeviceError(
      formatted("cannot use {}: {}", asked.name(),
                problem.empty() ? formatted("this machine has {} GPU(s)", usable.size()) : problem));
}

Device resolve(const Execution& execution, Device input) {
  static std::atomic<bool> is_told = false;
  const Device device = resolve(execution.device, input);
  if (execution.device.kind == Device::Kind::automatic && !device.is_cuda() && gpu::survey().has_unusable &&
      execution.warning && !is_told.exchange(true))
    execution.warning(formatted("the CPU is used, because {}", gpu::survey().problem));
  return device;
}

int resolve_threads(int asked) {
  constexpr int kMostThreads = 1024;
  require(asked >= 0 && asked <= kMostThreads, "threads must be from 1 to {}, or 0 for every core, not {}",
          kMostThreads, asked);
  if (asked > 0) return asked;
  static const double quota = std::ceil(cores_of_groups());
  return static_cast<int>(std::min<double>(allowed_cores(), quota));
}

}  // namespace wavefold
