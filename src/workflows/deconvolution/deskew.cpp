#include <algorithm>

#include "core/memory.hpp"
#include "workflows/deconvolution/skew.hpp"

namespace wavefold::workflows {
namespace {

/// Hands the stack on in slabs along `axis`, two at a time.
void pass_on(const Source& source, const Sink& sink, std::size_t axis, double reshape_bytes,
             std::int64_t memory_limit, const ProgressCallback& progress) {
  const std::int64_t slice = element_count(source.shape) / source.shape[axis] * size_of(source.dtype);
  require_within_limit(memory_limit, 2.0 * static_cast<double>(slice) + reshape_bytes, "deskewing");
  const std::int64_t bytes =
      std::min<std::int64_t>(memory_limit > 0 ? memory_limit / 4 : INT64_MAX, 1 << (axis == 0 ? 25 : 29));
  Shape slab = source.shape;
  slab[axis] = std::max<std::int64_t>(1, bytes / slice);
  Worker worker{.work = [&](BlockTask& task) { sink(task.block.core.origin, source.read(task.block.core)); },
                .lanes = 2};
  run_pass(BlockGrid(source.shape, slab, {1, 1, 1}), {&worker, 1}, progress);
}

}  // namespace

Report deskew(const Input& image, const DeskewOptions& options, const Execution& execution,
              const StageCallback& progress) {
  DeskewOptions own = options;
  Job job(own, execution, progress);
  Series series(job, image, options.image, options.storage);
  const Skew skew(options.skew, series.info(), options.fill);
  const Reshape reshape = skew.reshape(series.info(), job.execution);
  const auto stream = [&](io::VolumeIndex /*index*/, const Source& source, const Sink& sink,
                          const Execution& /*where*/, const ProgressCallback& tell) {
    pass_on(source, sink, skew.free_axis(), reshape.bytes_per_volume, execution.memory_limit, tell);
  };
  Json report = series.run({.activity = "deskewing", .stream = stream, .reshape = reshape});
  report.update(skew.settings());
  return job.finish(report, summary_of(job, reshape.output, {}));
}

}  // namespace wavefold::workflows
