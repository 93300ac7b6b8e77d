#include "cli/commands.hpp"
#include "cli/psf_source.hpp"
#include "cli/series.hpp"
#include "deconvolution/kernel.hpp"
#include "deconvolution/names.hpp"

namespace wavefold::cli {
namespace {

using deconvolution::kConvolutionBoundaries;

class Convolve final : public Command {
 public:
  explicit Convolve(Arguments& arguments) : series_(job_, arguments) {
    declare_paths(arguments, "--kernel", "It is not normalised. Repeat it to give each channel its own",
                  kernel_paths_);
    arguments.choice("--boundary", "; by default mirror", options_.boundary, kConvolutionBoundaries);
    job_.declare_image_options(arguments);
    series_.declare_storage(arguments);
    job_.declare_execution(arguments);
    job_.declare_reporting(arguments);
  }

  void run() override {
    if (kernel_paths_.empty()) throw UsageError("--kernel is required");
    const io::ImageInfo& image = series_.open();
    const auto kernels = for_each_channel(read_kernels(job_, kernel_paths_), image, "kernel");
    for (const NamedKernel& kernel : kernels) {
      about(kernel.name, [&] { return deconvolution::Kernel(kernel.taps, "the kernel"); });
    }
    PlanInfo chosen;
    Json report = series_.run(
        {.activity = "convolving",
         .plan = [&](std::int64_t channel, const Execution& execution) -> VolumeWork {
           const auto plan =
               std::make_shared<Convolver>(image.volume_shape(), kernels[channel].taps, options_, execution);
           chosen = plan->info();
           return [plan](const ArrayView& volume, const OutputView& out, const ProgressCallback& progress) {
             plan->run(volume, out, progress);
           };
         },
         .stream =
             [&](std::int64_t channel, const Source& source, const Sink& sink,
                 const ProgressCallback& progress) {
               chosen = convolve(source, sink, kernels[channel].taps, options_, job_.execution, progress);
             }});
    report.update(json_of(chosen));
    report.update({{"kernel", kernel_paths_}, {"boundary", kConvolutionBoundaries.name(options_.boundary)}});
    job_.finish(report, summary_of(job_, image, chosen));
  }

 private:
  Job job_;
  Series series_;
  std::vector<Path> kernel_paths_;
  ConvolveOptions options_;
};

}  // namespace

CommandEntry convolve_command() {
  return {"convolve", "Convolve every channel and time point of an image with a kernel",
          "wavefold convolve wavefold-demo/truth.tif --kernel wavefold-demo/psf.tif -o convolved.tif",
          make_command<Convolve>};
}

}  // namespace wavefold::cli
