#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/holo/options.hpp"
#include "cli/holo/output.hpp"
#include "cli/holo/plot.hpp"

namespace wavefold::cli {
namespace {

class Propagate final : public Command {
 public:
  explicit Propagate(Arguments& arguments) : input_(job_, arguments) {
    arguments.option("--output,-o", "FILE", ".npy, .tif, .png, .bmp, .ohc, NAME_re.bmp or NAME_re.bin",
                     job_.output, path_from, Arguments::Count::required);
    arguments.option("--z", "LENGTH,...", "How far downstream, as in 10mm; several give a stack", z_,
                     list_of(length_from));
    arguments.option("--depth", "LENGTH,...", "In its place: the object's depth, which is -z", depths_,
                     list_of(length_from));
    arguments.option("--samples", "N", "So many planes, evenly from the first of two lengths to the last",
                     samples_, count_from);
    arguments.add("--model", "NAME",
                  "angular_spectrum (the default), fresnel, or single_fft for large, far objects",
                  [this](const std::string& name) {
                    is_single_fft_ = name == "single_fft" || name == "single-fft";
                    if (!is_single_fft_) options_.propagation.model = holography::kModels.parse(name);
                  });
    declare_propagation(arguments, options_.propagation, is_padding_given_, false);
    arguments.choice("--form", "; by default the first, but for TIFF and pictures the amplitude", form_,
                     holography::kForms);
    arguments.flag("--subtract-mean", "Takes out the undiffracted light first", subtracts_mean_);
    input_.declare_optics(arguments);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the first plane's amplitude and phase");
  }

  void run() override {
    choose_distances();
    input_.open();
    const holography::Optics optics = input_.optics();
    require_usage(!is_single_fft_ || (z_.size() == 1 && !is_padding_given_ && !input_.has_channels()),
                  "single_fft takes one distance and one colour, and no padding or band limit");
    options_.form = form_for(job_.output, form_);
    if (input_.has_channels()) options_.wavelengths = input_.wavelengths();
    HoloOutput::Layout layout =
        layout_like(input_, input_.count(), input_.plane_shape(), dtype_for(options_.form, input_.dtype()));
    if (z_.size() > 1) {
      layout.shape.insert(layout.shape.begin(), std::ssize(z_));
      layout.axes.insert(0, "Z");
    }
    layout.pitch = is_single_fft_ ? optics.transformed_pitch(input_.plane_shape(), z_[0])
                                  : optics.pitch / optics.magnification(z_[0]);
    if (optics.source_distance && z_.size() > 1) layout.pitch.reset();  // each plane has its own
    HoloOutput output(job_, job_.output, layout);
    job_.start_plot();

    about(input_.path().string(), [&] { write_planes(output, optics); });
    const std::string picture = job_.plots() ? figure(optics, layout.pitch).svg() : "";
    output.commit();
    job_.plot(picture);
    Json report = output.json();
    report.update(input_.json());
    report.update(
        {{"z", z_},
         {"model", is_single_fft_ ? "single_fft" : holography::kModels.name(options_.propagation.model)},
         {"padding", holography::kPaddings.name(is_single_fft_ ? holography::Padding::none
                                                               : options_.propagation.padding)},
         {"form", holography::kForms.name(options_.form)},
         {"seconds", job_.seconds()}});
    job_.finish(report, concat(output.summary(), " in ", duration_text(job_.seconds()), "\n",
                               input_.sampling_text()));
  }

 private:
  void choose_distances() {
    require_usage(z_.empty() != depths_.empty(), "either --z or --depth is needed");
    for (const double depth : depths_) z_.push_back(0 - depth);
    if (!samples_) return;
    require_usage(z_.size() == 2 && samples_ > 1 && samples_ <= 1'000'000,
                  "--samples takes two lengths, and is from 2 to a million");
    const std::vector<double> ends = std::exchange(z_, {});
    for (int i = 0; i < *samples_; ++i) z_.push_back(std::lerp(ends[0], ends[1], i / (*samples_ - 1.0)));
  }

  [[nodiscard]] Array planes_at(const Array& fields, const std::vector<double>& z,
                                const holography::Optics& optics,
                                const holography::PropagateOptions& options) const {
    if (!is_single_fft_) return holography::propagate(fields, z, optics, options, job_.execution);
    const Array field = holography::fresnel_transform(fields, z[0], optics, job_.execution).field;
    return options.form == holography::Form::complex
               ? field
               : holography::in_form(field, options.form, job_.execution);
  }

  [[nodiscard]] Array read(std::int64_t first, std::int64_t count) const {
    const Array planes = input_.read(first, count);
    return subtracts_mean_ ? holography::without_mean(planes, job_.execution) : planes;
  }

  /// In parts of a bounded size: some distances of some frames.
  void write_planes(HoloOutput& output, const holography::Optics& optics) {
    const std::int64_t most = std::max<std::int64_t>(1, (1 << 25) / element_count(input_.plane_shape()));
    const std::int64_t frames = input_.count();
    const std::int64_t together = input_.has_channels() ? frames : std::min(frames, most);
    const std::int64_t distances = together < frames ? 1 : std::max<std::int64_t>(1, most / frames);
    Progress progress = job_.progress("propagating");
    for (std::int64_t first = 0; first < frames; first += together) {
      const Array fields = read(first, std::min(together, frames - first));
      for (std::int64_t near = 0; near < std::ssize(z_); near += distances) {
        const std::vector some(z_.begin() + near, z_.begin() + std::min(near + distances, std::ssize(z_)));
        output.write(near * frames + first, planes_at(fields, some, optics, options_));
        progress.show(static_cast<double>(first * std::ssize(z_) + near * together) /
                      static_cast<double>(frames * std::ssize(z_)));
      }
    }
  }

  [[nodiscard]] HoloFigure figure(const holography::Optics& optics,
                                  std::optional<RowCol<double>> pitch) const {
    return HoloFigure::of(concat(input_.path().filename().string(), " at z = ", length_text(z_[0])),
                          planes_at(read(0, 1), {z_[0]}, optics, {.propagation = options_.propagation}),
                          pitch);
  }

  Job job_;
  HoloInput input_;
  std::vector<double> z_;
  std::vector<double> depths_;
  std::optional<int> samples_;
  holography::PropagateOptions options_;
  std::optional<holography::Form> form_;
  bool is_single_fft_ = false;
  bool is_padding_given_ = false;
  bool subtracts_mean_ = false;
};

}  // namespace

CommandEntry holo_propagate_command() {
  return {"propagate", "Carry a field to other planes",
          "wavefold holo propagate wavefold-demo/field.ohc --depth 0um,60um --samples 7 -o stack.npy",
          make_command<Propagate>};
}

}  // namespace wavefold::cli
