#include "io/whole_images.hpp"
#include "workflows/holography/output.hpp"
#include "workflows/holography/plot.hpp"
#include "workflows/holography/recording.hpp"

namespace wavefold::workflows::holo {
namespace {

void check_usage(Job& job, const ReconstructOptions& options) {
  require_usage(options.flatten_mask.empty() || !options.border,
                "`flatten_mask` takes the place of `border`");
  require_usage(!io::is_picture_file(job.output) && !io::is_hologram_file(job.output),
                "`output` needs a format with two real channels: .tif or .npy");
}

HoloOutput::Layout layout_of(const holography::Setting& setting, std::int64_t frames, DType input) {
  HoloOutput::Layout layout{.shape = {2, setting.shape[0], setting.shape[1]},
                            .axes = "CYX",
                            .dtype = dtype_for(holography::Form::real, input),
                            .pitch = setting.pitch,
                            .channel_names = {"amplitude", "phase"}};
  if (frames > 1) {
    layout.shape.insert(layout.shape.begin(), frames);
    layout.axes = "TCYX";
  }
  return layout;
}

Report reconstruct_frames(Job& job, const HoloInput& input, const Recording& recording, std::int64_t frames,
                          const holography::ReconstructOptions& method) {
  holography::Reconstructor plan(recording.read(0, 1), method, job.execution, job.progress("focusing"));
  const holography::Setting& setting = plan.setting();
  HoloOutput output(job, job.output, layout_of(setting, frames, input.dtype()));
  HoloFigure figure{.title = input.name().filename(),
                    .amplitude = {},
                    .is_wrapped = !setting.is_unwrapped,
                    .pitch = setting.pitch,
                    .focus = setting.focus,
                    .metric = holography::kMetrics.name(method.focus.metric)};
  const auto write = [&](std::int64_t first, const holography::Reconstruction& part) {
    output.write(2 * first, part.amplitude, 2);
    output.write(2 * first + 1, part.phase, 2);
    if (first > 0) return;
    figure.amplitude = part.amplitude;
    figure.phase = part.phase;
  };
  const std::int64_t residues = plan.run({frames, std::bind_front(&Recording::read, &recording), write},
                                         job.progress("reconstructing"));
  output.commit();
  if (job.plots()) job.plot(figure.svg());

  Json report = output.json();
  report.update(json_of(setting));
  report.update(recording.json());
  report.update(input.json());
  report.update({{"frames", recording.count()},
                 {"unwrapped", setting.is_unwrapped},
                 {"residues", residues},
                 {"seconds", job.seconds()}});
  const std::string done =
      job.output.empty() && job.plots() ? formatted("Drew {}", job.plot_path) : output.summary();
  return job.finish(report, formatted("{} in {}\n{}\n{}", done, duration_text(job.seconds()),
                                      setting_text(setting), input.sampling_text()));
}

}  // namespace

Report reconstruct(const std::vector<Input>& frames, const ReconstructOptions& options,
                   const Execution& execution, const StageCallback& progress) {
  ReconstructOptions own = options;
  Job job(own, execution, progress);
  check_usage(job, options);
  HoloInput input(job, frames, options.files, options.method.optics);
  holography::ReconstructOptions method = options.method;
  method.optics = input.optics();
  const Recording recording(job, input, options.recording, method);
  std::optional<Array> mask;
  if (!options.flatten_mask.empty()) mask = job.open(options.flatten_mask)->read();
  if (options.flatten) method.flatten = {*options.flatten, mask, options.border};
  job.start_plot();
  HoloOutput::check(job, job.output);
  return with_context(input.name(), [&] {
    return reconstruct_frames(job, input, recording, options.first_frame ? 1 : recording.count(), method);
  });
}

}  // namespace wavefold::workflows::holo
