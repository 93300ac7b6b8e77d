#include "deconvolution/kernel.hpp"
#include "workflows/deconvolution/psf_source.hpp"
#include "workflows/deconvolution/series.hpp"

namespace wavefold::workflows {

Report convolve(const Input& image, const ConvolveOptions& options, const Execution& execution,
                const StageCallback& progress) {
  ConvolveOptions own = options;
  Job job(own, execution, progress);
  Series series(job, image, options.image, options.storage);
  const auto kernels = for_each_channel(read_kernels(job, options.kernel), series.info(), "kernel");
  for (const NamedKernel& kernel : kernels)
    with_context(kernel.name, [&] { return deconvolution::Kernel(kernel.taps, "the kernel"); });

  Method method{.activity = "convolving"};
  method.plan = [&](std::int64_t channel, const Execution& beside_volumes) -> VolumeWork {
    try {
      const auto plan = std::make_shared<Convolver>(series.info().volume_shape(), kernels[channel].taps,
                                                    options.method, beside_volumes);
      series.note_plan(plan->info());
      return [plan](io::VolumeIndex /*index*/, const ArrayView& volume, const OutputView& out,
                    const ProgressCallback& tell) { plan->run(volume, out, tell); };
    } catch (const MemoryError&) {
      return nullptr;
    }
  };
  method.stream = [&](io::VolumeIndex index, const Source& source, const Sink& sink, const Execution& where,
                      const ProgressCallback& tell) {
    series.note_plan(
        wavefold::convolve(source, sink, kernels[index.channel].taps, options.method, where, tell));
  };
  Json report = series.run(method);
  report.update(json_of(series.plan()));
  return job.finish(report, summary_of(job, series.info(), series.plan()));
}

}  // namespace wavefold::workflows
