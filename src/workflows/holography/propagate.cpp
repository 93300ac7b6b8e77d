#include <algorithm>
#include <cmath>

#include "workflows/holography/output.hpp"
#include "workflows/holography/plot.hpp"

namespace wavefold::workflows::holo {
namespace {

std::vector<double> distances_of(const PropagateOptions& options) {
  require_usage(options.z.empty() != options.depth.empty(), "either `z` or `depth` is needed");
  std::vector<double> given = options.z;
  for (const double depth : options.depth) given.push_back(0 - depth);
  if (!options.samples) return given;
  const int samples = *options.samples;
  require_usage(given.size() == 2 && samples > 1 && samples <= 1'000'000,
                "`samples` takes two lengths, and is from 2 to a million");
  std::vector<double> z(samples);
  for (int i = 0; i < samples; ++i) z[i] = std::lerp(given[0], given[1], i / (samples - 1.0));
  return z;
}

/// Carries the input's planes to each distance.
struct Propagator {
  const Job& job;
  const HoloInput& input;
  const PropagateOptions& options;
  std::vector<double> z;
  holography::Optics optics = input.optics();

  [[nodiscard]] Array read(std::int64_t first, std::int64_t count) const {
    const Array planes = input.read(first, count);
    return options.subtract_mean ? holography::without_mean(planes, job.execution) : planes;
  }

  [[nodiscard]] Array planes_at(const Array& fields, const std::vector<double>& distances,
                                const holography::PropagateOptions& method) const {
    if (!options.single_fft) return holography::propagate(fields, distances, optics, method, job.execution);
    const Array field = holography::fresnel_transform(fields, distances[0], optics, job.execution).field;
    return method.form == holography::Form::complex ? field
                                                    : holography::in_form(field, method.form, job.execution);
  }

  [[nodiscard]] HoloOutput::Layout layout(holography::Form form) const {
    HoloOutput::Layout own =
        layout_like(input, input.count(), input.plane_shape(), dtype_for(form, input.dtype()));
    if (z.size() > 1) {
      own.shape.insert(own.shape.begin(), std::ssize(z));
      own.axes.insert(0, "Z");
    }
    own.pitch = options.single_fft ? optics.transformed_pitch(input.plane_shape(), z[0])
                                   : optics.pitch / optics.magnification(z[0]);
    if (optics.source_distance && z.size() > 1) own.pitch.reset();  // each plane has its own
    return own;
  }

  /// In parts of a bounded size: some distances of some frames.
  void write(HoloOutput& output, const holography::PropagateOptions& method) const {
    const std::int64_t most = std::max<std::int64_t>(1, (1 << 25) / element_count(input.plane_shape()));
    const std::int64_t frames = input.count();
    const std::int64_t together = input.has_channels() ? frames : std::min(frames, most);
    const std::int64_t distances = together < frames ? 1 : std::max<std::int64_t>(1, most / frames);
    for (std::int64_t first = 0; first < frames; first += together) {
      const Array fields = read(first, std::min(together, frames - first));
      for (std::int64_t near = 0; near < std::ssize(z); near += distances) {
        const std::vector some(z.begin() + near, z.begin() + std::min(near + distances, std::ssize(z)));
        output.write(near * frames + first, planes_at(fields, some, method));
        job.show("propagating", static_cast<double>(first * std::ssize(z) + near * together) /
                                    static_cast<double>(frames * std::ssize(z)));
      }
    }
  }

  [[nodiscard]] HoloFigure figure(std::optional<RowCol<double>> pitch) const {
    return HoloFigure::of(formatted("{} at z = {}", input.name().filename(), length_text(z[0])),
                          planes_at(read(0, 1), {z[0]}, {.propagation = options.propagation}), pitch);
  }
};

}  // namespace

Report propagate(const std::vector<Input>& frames, const PropagateOptions& options,
                 const Execution& execution, const StageCallback& progress) {
  PropagateOptions own = options;
  Job job(own, execution, progress);
  const std::vector<double> z = distances_of(options);
  const HoloInput input(job, frames, options.files, options.optics);
  const Propagator propagator{job, input, options, z};
  require_usage(!options.single_fft || (z.size() == 1 && !input.has_channels()),
                "single_fft takes one distance and one colour");
  holography::PropagateOptions method{options.propagation, form_for(job.output, options.form)};
  if (input.has_channels()) method.wavelengths = input.wavelengths();
  const HoloOutput::Layout layout = propagator.layout(method.form);
  HoloOutput output(job, job.output, layout);
  job.start_plot();

  with_context(input.name(), [&] { propagator.write(output, method); });
  const std::string picture = job.plots() ? propagator.figure(layout.pitch).svg() : "";
  output.commit();
  job.plot(picture);
  own.form = method.form;
  if (options.single_fft) own.propagation.padding = holography::Padding::none;
  Json report = output.json();
  report.update(input.json());
  report.update({{"z", z}, {"seconds", job.seconds()}});
  return job.finish(report, formatted("{} in {}\n{}", output.summary(), duration_text(job.seconds()),
                                      input.sampling_text()));
}

}  // namespace wavefold::workflows::holo
