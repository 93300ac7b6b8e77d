#include "workflows/holography/recording.hpp"

namespace wavefold::workflows::holo {

Report particles(const std::vector<Input>& frames, const ParticleOptions& options, const Execution& execution,
                 const StageCallback& progress) {
  ParticleOptions own = options;
  Job job(own, execution, progress);
  require_usage(options.interval.has_value(), "`interval` is required");
  HoloInput input(job, frames, options.files, options.optics);
  holography::ReconstructOptions backgrounds{.background = options.method.background};
  const Recording recording(job, input, {.background = options.background, .dark = options.dark},
                            backgrounds);
  holography::ParticleOptions method = options.method;
  method.background = backgrounds.background;
  const io::File* file = job.output.empty() ? nullptr : &job.outputs.add_file(job.output);
  job.start_plot();

  std::int64_t bytes = 0;
  const auto add_line = [&](const std::string& line) {
    if (file != nullptr)
      file->write(std::exchange(bytes, bytes + std::ssize(line)), line.data(), std::ssize(line));
  };
  add_line("frame,y,x,z,diameter,score\n");
  std::int64_t count = 0;
  std::vector<double> table;
  std::vector<Mark> marks;
  const holography::Optics optics = input.optics();
  const auto take = [&](const holography::Particle& particle) {
    const auto& [frame, y, x, z, diameter, score] = particle;
    ++count;
    add_line(formatted("{},{:.7g},{:.7g},{:.7g},{:.4g},{:.3f}\n", frame, y, x, z, diameter, score));
    if (file == nullptr) table.insert(table.end(), {static_cast<double>(frame), y, x, z, diameter, score});
    if (frame > 0) return;
    const auto on_sensor = [&](double at, std::int64_t length, double pitch) {
      return std::lerp(0.5 * static_cast<double>(length - 1), at / pitch, optics.magnification(-particle.z));
    };
    marks.push_back({{on_sensor(x, input.plane_shape()[1], optics.pitch.col),
                      on_sensor(y, input.plane_shape()[0], optics.pitch.row), 0},
                     diameter / optics.pitch.col});
  };
  with_context(input.name(), [&] {
    holography::find_particles(recording.stream(recording.count()),
                               options.interval.value_or(holography::Interval{}), optics, method, take,
                               job.execution, job.progress("searching"));
  });
  if (file == nullptr)
    job.keep("result", copy_to(ArrayView(table.data(), DType::float64, {count, 6}), Device::cpu()));
  if (job.plots()) {
    Projection picture({1, input.plane_shape()[0], input.plane_shape()[1]});
    picture.add(to_host(input.read(0, 1)), {0, 0, 0});
    job.plot(
        Figure{.title = counted(std::ssize(marks), "particle"),
               .rows = {{{input.name().filename(), picture, {0, optics.pitch.row, optics.pitch.col}, marks}}},
               .caption = "The first frame"});
  }
  Json report{
      {"output", workflows::json_of(job.output)}, {"particles", count}, {"frames", recording.count()}};
  report.update(input.json());
  report["seconds"] = job.seconds();
  return job.finish(report, formatted("Wrote {} of {} to {} in {}\n{}", counted(count, "particle"),
                                      counted(recording.count(), "frame"), job.output_text(),
                                      duration_text(job.seconds()), input.sampling_text()));
}

}  // namespace wavefold::workflows::holo
