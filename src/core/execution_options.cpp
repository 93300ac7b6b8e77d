#include "core/devices.hpp"
#include "core/text.hpp"
#include "wavefold/options.hpp"

namespace wavefold {

void declare(OptionTable& table, Execution& execution) {
  using namespace kinds;
  table.add(
      "device", kText.list("NAME,..."),
      "Where the job runs: cpu, cuda, cuda:N, or auto, which is the GPU that holds the input, else any GPU, "
      "else "
      "the CPU. Where a job has blocks, a list of devices shares them",
      [&execution](const Value& names) { execution.set_devices(names.spelling()); },
      [&execution] {
        std::string names = execution.workers.empty() ? execution.device.name() : "";
        for (const Device device : execution.workers) names += (names.empty() ? "" : ",") + device.name();
        return Value::of(names);
      });
  table.add("threads", execution.threads, kIndex, "How many CPU threads the job may use")
      .by_default("every usable core")
      .checked_by([](const Value& threads) { resolve_threads(threads.as<int>()); });
  table
      .add("memory_limit", execution.memory_limit, kBytes,
           "The most host memory that the job may take, besides arrays that are given or returned")
      .by_default("what is free");
  table.add("gpu_memory_limit", execution.gpu_memory_limit, kBytes, "The most memory to take on each GPU")
      .by_default("what is free");
  table.add("block", execution.block, kShape, "The largest block or tile in voxels, its halo included")
      .by_default("the work is cut up only if it must be");
}

}  // namespace wavefold
