#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/backend.hpp"

namespace wavefold::blocks {

/// One entry of a job's list of devices.
struct WorkerConfig {
  Device device;
  int threads = 1;
  int plans = 1;  ///< Each has its own memory on the device.
  int lanes = 1;  ///< Threads that draw blocks. Those that share a plan read and write while it computes.
};

/// The memory that a job takes with blocks of one size.
struct BlockMemory {
  engine::Needs plan;
  double lane_bytes = 0;    ///< On the host, for each lane.
  double shared_bytes = 0;  ///< On the host, once.
};

/// The devices, threads and memory that a job may use.
class Resources {
 public:
  /// Unless the caller says what it uses, `result_bytes` of the free host memory are left for its result.
  explicit Resources(Execution execution, double result_bytes = 0);

  /// One for each worker. A GPU has two lanes and `plans_per_gpu` plans; a CPU has two lanes if it
  /// `streams`.
  [[nodiscard]] std::vector<WorkerConfig> configs(int plans_per_gpu, bool streams) const;
  /// The one device for a job that is not cut: the first GPU, or else the CPU.
  [[nodiscard]] WorkerConfig best_config() const;

  /// Why the workers cannot have that memory, as in "needs 2 GB of memory on cpu, but the limit is 1 GB".
  [[nodiscard]] std::optional<std::string> shortfall(const std::vector<WorkerConfig>& configs,
                                                     engine::Extent grid, const BlockMemory& memory) const;
  /// The same for `bytes` on one device.
  [[nodiscard]] std::optional<std::string> shortfall(Device device, double bytes) const;
  /// The bytes that the job may take on a device.
  [[nodiscard]] double room_on(Device device) const;

  [[nodiscard]] const Execution& execution() const { return execution_; }
  [[nodiscard]] const std::vector<Device>& devices() const { return execution_.workers; }
  [[nodiscard]] int threads() const { return execution_.threads; }

 private:
  [[nodiscard]] double free_on(Device device) const;
  [[nodiscard]] double limit_on(Device device) const;

  Execution execution_;  ///< With its workers and threads resolved.
  double result_bytes_;
  mutable std::map<std::string, double> free_;
};

}  // namespace wavefold::blocks
