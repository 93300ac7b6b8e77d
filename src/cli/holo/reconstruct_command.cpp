#include "cli/commands.hpp"
#include "cli/holo/options.hpp"
#include "cli/holo/output.hpp"
#include "cli/holo/plot.hpp"

namespace wavefold::cli {
namespace {

class Reconstruct final : public Command {
 public:
  explicit Reconstruct(Arguments& arguments) : input_(job_, arguments) {
    arguments.option("--output,-o", "FILE",
                     "Two channels, the amplitude and the phase in radians: .tif or .npy", job_.output,
                     path_from);
    input_.declare_optics(arguments);
    recording_.declare(arguments);
    arguments.heading("The focus, which is found in the first frame");
    arguments.option("--depth", "LENGTH", "If it is known; positive if the object is upstream",
                     options_.depth, length_from);
    arguments.option(
        "--metric", "NAME", holography::kMetrics.list() + "; by default the first", options_.focus.metric,
        noting(is_search_shaped_, [](std::string_view name) { return holography::kMetrics.parse(name); }));
    declare_search(arguments, options_.interval, options_.focus, is_search_shaped_);
    declare_propagation(arguments, options_.focus.propagation, is_propagation_shaped_);
    arguments.heading("The phase");
    arguments.option("--twin-iterations", "N", "Removes an in-line hologram's twin image, as in 50",
                     options_.twin_iterations, index_from);
    arguments.flag("--no-unwrap", "Leaves it wrapped", stays_wrapped_);
    arguments.choice("--flatten", ", to fit to the background and subtract", surface_, holography::kSurfaces);
    arguments.option("--border", "PIXELS",
                     "The background's width along each side; by default a tenth of the shorter", border_,
                     count_from);
    arguments.option("--flatten-mask", "FILE", "Or the background is where this is above 0.5", mask_path_,
                     path_from);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the first frame's amplitude and phase, and the focus curve");
  }

  void run() override {
    require_usage(!job_.output.empty() || !job_.plot_path.empty(), "--output or --plot is needed");
    require_usage(!options_.depth || (!options_.interval && !is_search_shaped_),
                  "--depth takes the place of the search and its options");
    require_usage(surface_ || (!border_ && mask_path_.empty()), "--border and --flatten-mask need --flatten");
    require_usage(mask_path_.empty() || !border_, "--flatten-mask takes the place of --border");
    require_usage(!options_.depth || options_.twin_iterations == 0 || !is_propagation_shaped_,
                  "twin iterations use the unpadded angular spectrum, so --model, --padding and --band-limit "
                  "do not apply");
    require_usage(!is_picture(job_.output) && !io::is_hologram_file(job_.output),
                  "--output needs a format with two real channels: .tif or .npy");
    input_.open();
    options_.optics = input_.optics();
    recording_.settle(input_, job_, options_);
    options_.unwrap = !stays_wrapped_;
    const std::optional<Array> mask =
        mask_path_.empty() ? std::nullopt : std::optional(job_.open(mask_path_)->read());
    if (surface_) options_.flatten = {*surface_, mask, border_};
    job_.start_plot();
    HoloOutput::check(job_, job_.output);
    about(input_.path().string(), [&] { reconstruct(); });
  }

 private:
  void reconstruct() {
    holography::Reconstructor plan = [&] {
      Progress progress = job_.progress("focusing");
      return holography::Reconstructor(recording_.read(input_, 0, 1), options_, job_.execution,
                                       progress.callback());
    }();
    const holography::Setting& setting = plan.setting();
    const std::int64_t frames = recording_.count(input_);
    HoloOutput::Layout layout{{2, setting.shape[0], setting.shape[1]},
                              "CYX",
                              dtype_for(holography::Form::real, input_.dtype()),
                              setting.pitch,
                              {},
                              {"amplitude", "phase"}};
    if (frames > 1) {
      layout.shape.insert(layout.shape.begin(), frames);
      layout.axes = "TCYX";
    }
    HoloOutput output(job_, job_.output, layout);

    HoloFigure figure{.title = input_.path().filename().string(),
                      .amplitude = {},
                      .is_wrapped = !setting.is_unwrapped,
                      .pitch = setting.pitch,
                      .focus = setting.focus,
                      .metric = holography::kMetrics.name(options_.focus.metric)};
    const auto read = [&](std::int64_t first, std::int64_t count) {
      return recording_.read(input_, first, count);
    };
    const auto write = [&](std::int64_t first, const holography::Reconstruction& part) {
      output.write(2 * first, part.amplitude, 2);
      output.write(2 * first + 1, part.phase, 2);
      if (first > 0) return;
      figure.amplitude = part.amplitude;
      figure.phase = part.phase;
    };
    const std::int64_t residues = [&] {
      Progress progress = job_.progress("reconstructing");
      return plan.run({job_.output.empty() ? 1 : frames, read, write}, progress.callback());
    }();
    output.commit();
    if (job_.plots()) job_.plot(figure.svg());

    Json report = output.json();
    report.update(json_of(setting));
    report.update(recording_.json());
    report.update(input_.json());
    report.update({{"frames", frames},
                   {"unwrapped", setting.is_unwrapped},
                   {"residues", residues},
                   {"seconds", job_.seconds()}});
    job_.finish(report, concat(job_.output.empty() ? "Drew " + job_.plot_path.string() : output.summary(),
                               " in ", duration_text(job_.seconds()), "\n", setting_text(setting), "\n",
                               input_.sampling_text()));
  }

  Job job_;
  HoloInput input_;
  RecordingOptions recording_;
  holography::ReconstructOptions options_{};
  bool is_search_shaped_ = false;
  bool is_propagation_shaped_ = false;
  bool stays_wrapped_ = false;
  std::optional<holography::Surface> surface_;
  std::optional<int> border_;
  Path mask_path_;
};

}  // namespace

CommandEntry holo_reconstruct_command() {
  return {"reconstruct", "Go from recorded frames to the focused amplitude and the unwrapped phase",
          "wavefold holo reconstruct wavefold-demo/frame.png --background wavefold-demo/background.png "
          "--pitch 0.2um --wavelength 633nm -o cells.npy --plot cells.svg",
          make_command<Reconstruct>};
}

}  // namespace wavefold::cli
