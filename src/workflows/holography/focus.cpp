#include <cmath>

#include "workflows/holography/plot.hpp"
#include "workflows/holography/recording.hpp"

namespace wavefold::workflows::holo {
namespace {

bool is_openholos(const FocusOptions& options) { return options.by_sharpness || options.by_axis_transform; }

std::string metric_name(const FocusOptions& options) {
  if (options.by_axis_transform) return "axis_transform";
  return options.by_sharpness ? "sharpness" : search_name(options.method.focus);
}

struct Found {
  holography::Setting setting;
  holography::Optics optics;  ///< Of the field on the sensor.
  Array field{};              ///< Only if it is needed.
  std::optional<double> coherence{};
};

Found search(const Job& job, const Array& frame, const FocusOptions& options,
             holography::ReconstructOptions method) {
  const holography::Interval interval = method.interval.value_or(holography::Interval{});
  if (is_openholos(options)) {
    method.depth = 0;
    method.interval.reset();
    method.sideband.conjugate = method.sideband.conjugate.value_or(false);
  }
  holography::Reconstructor plan(frame, method, job.execution, job.progress("focusing"));
  Found found{plan.setting(), method.optics};
  auto& [setting, optics, field, coherence] = found;
  optics.pitch = setting.pitch * optics.magnification(-setting.focus.depth);
  if (!method.focus.is_scan()) holography::check_focus(setting.focus, job.execution.warning);
  if (is_openholos(options) || job.plots()) field = plan.sensor_fields(frame).reshaped(setting.shape);
  if (options.by_axis_transform) {
    const auto depth =
        holography::depth_by_axis_transform(field, interval, optics, options.na, job.execution);
    setting.focus = {.depth = depth.depth,
                     .at_end = depth.at_end,
                     .verdict = depth.at_end || depth.coherence < 0.1 ? holography::Verdict::uncertain
                                                                      : holography::Verdict::found};
    coherence = depth.coherence;
  } else if (options.by_sharpness) {
    setting.focus = holography::depth_by_sharpness(field, interval, optics, options.sharpness, job.execution);
  }
  return found;
}

HoloFigure figure_of(const Job& job, const Path& name, const Found& found, const FocusOptions& options) {
  const holography::Focus& focus = found.setting.focus;
  const double depth = std::isnan(focus.depth) ? 0 : focus.depth;
  const holography::Propagation fresnel{holography::Model::fresnel, holography::Padding::none};
  const Array focused = holography::propagate(
      found.field, -depth, found.optics, {is_openholos(options) ? fresnel : options.method.focus.propagation},
      job.execution);
  HoloFigure figure = HoloFigure::of(formatted("{} at a depth of {}", name.filename(), length_text(depth)),
                                     focused, found.setting.pitch);
  figure.focus = focus;
  figure.metric = metric_name(options);
  return figure;
}

}  // namespace

Report focus(const std::vector<Input>& frames, const FocusOptions& options, const Execution& execution,
             const StageCallback& progress) {
  FocusOptions own = options;
  Job job(own, execution, progress);
  require_usage(!is_openholos(options) || options.method.interval, "{} needs `interval`",
                metric_name(options));
  HoloInput input(job, frames, options.files, options.method.optics);
  holography::ReconstructOptions method = options.method;
  method.optics = input.optics();
  const Recording recording(job, input, options.recording, method);
  job.start_plot();
  const Found found =
      with_context(input.name(), [&] { return search(job, recording.read(0, 1), options, method); });
  if (job.plots()) {
    HoloFigure figure = figure_of(job, input.name(), found, options);
    figure.add_spectrum(recording.read(0, 1), found.setting);
    job.plot(figure.svg());
  }

  Json report = json_of(found.setting);
  report.update(recording.json());
  report.update(input.json());
  report.update({{"coherence", workflows::json_of(found.coherence)}, {"seconds", job.seconds()}});
  return job.finish(report,
                    formatted("{}{}\n{}", setting_text(found.setting),
                              found.coherence ? formatted("\ncoherence {:.2g}", *found.coherence) : "",
                              input.sampling_text()));
}

}  // namespace wavefold::workflows::holo
