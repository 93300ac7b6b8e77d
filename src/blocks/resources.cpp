#include "blocks/resources.hpp"

#include <algorithm>
#include <cmath>

#include "core/memory.hpp"
#include "core/text.hpp"

namespace wavefold::blocks {

Resources::Resources(Execution execution, double result_bytes)
    : execution_(std::move(execution)), result_bytes_(result_bytes) {
  require(execution_.memory_limit >= 0 && execution_.gpu_memory_limit >= 0,
          "a memory limit cannot be negative");
  if (execution_.workers.empty()) execution_.workers = {resolve(execution_)};
  for (Device& device : execution_.workers) device = resolve(device);
  execution_.threads = resolve_threads(execution_.threads);
}

std::vector<WorkerConfig> Resources::configs(int plans_per_gpu, bool streams) const {
  const auto gpus = static_cast<int>(std::ranges::count_if(devices(), &Device::is_cuda));
  const auto cpus = static_cast<int>(devices().size()) - gpus;
  // A GPU gets more done with the threads that copy for it than the CPU would. It has two plans where a job
  // is mostly copying.
  const int feeding = gpus * (plans_per_gpu > 1 ? 16 : 4);
  const int computing = threads() - feeding;
  std::vector<WorkerConfig> configs;
  for (const Device device : devices()) {
    const bool gpu = device.is_cuda();
    configs.push_back({.device = device,
                       .threads = std::max(1, gpu ? threads() / gpus : computing / cpus),
                       .plans = gpu ? plans_per_gpu : 1,
                       .lanes = gpu || streams ? 2 : 1});
  }
  return configs;
}

WorkerConfig Resources::best_config() const {
  const auto gpu = std::ranges::find_if(devices(), &Device::is_cuda);
  return {.device = gpu == devices().end() ? Device::cpu() : *gpu, .threads = threads()};
}

double Resources::free_on(Device device) const {
  const auto [entry, is_new] = free_.try_emplace(device.name());
  if (is_new) {
    // Some is left for the driver's own needs, rounding, and other programs.
    const bool keeps_result = !device.is_cuda() && execution_.memory_in_use == 0;
    entry->second = std::max(0.0, 0.95 * free_memory(device) - (keeps_result ? result_bytes_ : 0));
  }
  return entry->second;
}

std::optional<std::string> Resources::shortfall(const std::vector<WorkerConfig>& configs, engine::Extent grid,
                                                const BlockMemory& memory) const {
  std::vector<Device> memories = devices();
  memories.push_back(Device::cpu());
  for (const Device device : memories) {
    double bytes = device.is_cuda() ? 0 : memory.shared_bytes;
    for (const WorkerConfig& config : configs) {
      if (config.device == device)
        bytes += config.plans * engine::footprint(device, config.threads, grid, memory.plan);
      if (!device.is_cuda()) bytes += config.lanes * memory.lane_bytes;
    }
    if (auto lack = shortfall(device, bytes)) return lack;
  }
  return std::nullopt;
}

double Resources::limit_on(Device device) const {
  const std::int64_t limit = device.is_cuda() ? execution_.gpu_memory_limit : execution_.memory_limit;
  return limit > 0 ? static_cast<double>(limit) : INFINITY;
}

std::optional<std::string> Resources::shortfall(Device device, double bytes) const {
  if (!device.is_cuda()) bytes += static_cast<double>(execution_.memory_in_use);
  const bool over_limit = bytes > limit_on(device);
  if (!over_limit && (bytes < kAlwaysFits || bytes <= free_on(device))) return std::nullopt;
  // Rounded up, so that the figure works as a limit.
  return formatted("needs {} of memory on {}, but {}", bytes_text(1.006 * bytes), device.name(),
                   over_limit ? "the limit is " + bytes_text(limit_on(device))
                              : formatted("only {} is free", bytes_text(free_on(device))));
}

double Resources::room_on(Device device) const {
  return std::min(limit_on(device), free_on(device)) -
         static_cast<double>(device.is_cuda() ? 0 : execution_.memory_in_use);
}

}  // namespace wavefold::blocks
