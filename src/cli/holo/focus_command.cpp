#include <algorithm>
#include <cmath>
#include <iomanip>

#include "cli/commands.hpp"
#include "cli/holo/options.hpp"
#include "cli/holo/plot.hpp"

namespace wavefold::cli {
namespace {

class FocusCommand final : public Command {
 public:
  explicit FocusCommand(Arguments& arguments) : input_(job_, arguments) {
    arguments.heading("The search, in the first frame");
    arguments.add(
        "--metric", "NAME",
        "tog (the default), gradient, tamura, l1 or peak; or Openholo's sharpness or axis_transform",
        [this](std::string name) {
          std::ranges::replace(name, '-', '_');
          if (name != kSharpness && name != kAxisTransform)
            options_.focus.metric = holography::kMetrics.parse(name);
          metric_ = name;
        });
    declare_search(arguments, options_.interval, options_.focus, is_scan_shaped_);
    declare_propagation(arguments, options_.focus.propagation, is_scan_shaped_);
    arguments.option("--steps", "N", "For sharpness; by default 100", sharpness_.steps,
                     noting(is_sharpness_shaped_, count_from));
    arguments.option("--threshold", "NUMBER", "For sharpness: the least difference that counts",
                     sharpness_.threshold, noting(is_sharpness_shaped_, non_negative_from));
    arguments.option("--na", "NUMBER", "For axis_transform: the aperture of its weights; by default 0.025",
                     na_, positive_from);
    recording_.declare(arguments);
    input_.declare_optics(arguments);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the amplitude and phase in focus, and the curve");
  }

  void run() override {
    const bool is_openholos = metric_ == kSharpness || metric_ == kAxisTransform;
    require_usage(!is_openholos || (options_.interval && !is_scan_shaped_),
                  metric_ +
                      " needs --interval, and takes no --extreme, --roi, --samples, --model, --padding or "
                      "--band-limit");
    require_usage(metric_ == kSharpness || !is_sharpness_shaped_,
                  "--steps and --threshold need --metric sharpness");
    require_usage(metric_ == kAxisTransform || !na_, "--na needs --metric axis_transform");
    input_.open();
    options_.optics = input_.optics();
    recording_.settle(input_, job_, options_);
    job_.start_plot();
    about(input_.path().string(), [&] { search(recording_.read(input_, 0, 1), is_openholos); });
  }

 private:
  static constexpr std::string_view kSharpness = "sharpness";
  static constexpr std::string_view kAxisTransform = "axis_transform";

  void search(const Array& frame, bool is_openholos) {
    if (is_openholos) options_.depth = 0;
    const holography::Interval interval =
        is_openholos ? std::exchange(options_.interval, {}).value_or(holography::Interval{})
                     : holography::Interval{};
    holography::Setting setting = [&] {
      Progress progress = job_.progress("focusing");
      return holography::Reconstructor(frame, options_, job_.execution, progress.callback()).setting();
    }();
    holography::Optics optics = options_.optics;
    optics.pitch = setting.pitch * optics.magnification(-setting.focus.depth);
    const Array field = is_openholos || job_.plots()
                            ? holography::recorded_field(frame, setting.geometry, options_.sideband,
                                                         options_.background, job_.execution)
                                  .field.reshaped(setting.shape)
                            : Array();
    std::optional<double> coherence;
    if (metric_ == kSharpness)
      setting.focus = holography::depth_by_sharpness(field, interval, optics, sharpness_, job_.execution);
    if (metric_ == kAxisTransform) {
      const holography::AxisDepth found = holography::depth_by_axis_transform(
          field, interval, optics, na_.value_or(holography::kAxisAperture), job_.execution);
      setting.focus = {.depth = found.depth, .at_end = found.at_end};
      coherence = found.coherence;
    }
    if (job_.plots()) {
      const double z = std::isnan(setting.focus.depth) ? 0 : -setting.focus.depth;
      const holography::Propagation fresnel{holography::Model::fresnel, holography::Padding::none};
      HoloFigure figure = HoloFigure::of(
          concat(input_.path().filename().string(), " at a depth of ", length_text(0 - z)),
          holography::propagate(field, z, optics, {is_openholos ? fresnel : options_.focus.propagation},
                                job_.execution),
          setting.pitch);
      figure.focus = setting.focus;
      figure.metric = metric_;
      job_.plot(figure.svg());
    }
    Json report = json_of(setting);
    report.update(recording_.json());
    report.update(input_.json());
    report.update({{"metric", metric_}, {"coherence", json_of(coherence)}, {"seconds", job_.seconds()}});
    job_.finish(report, concat(setting_text(setting),
                               coherence ? concat("\ncoherence ", std::setprecision(2), *coherence) : "",
                               "\n", input_.sampling_text()));
  }

  Job job_;
  HoloInput input_;
  RecordingOptions recording_;
  holography::ReconstructOptions options_{};
  std::string metric_ = "tog";
  holography::SharpnessOptions sharpness_;
  std::optional<double> na_;
  bool is_scan_shaped_ = false;
  bool is_sharpness_shaped_ = false;
};

}  // namespace

CommandEntry holo_focus_command() {
  return {"focus", "Find the object's depth",
          "wavefold holo focus wavefold-demo/field.ohc --interval 10um,100um --plot focus.svg",
          make_command<FocusCommand>};
}

}  // namespace wavefold::cli
