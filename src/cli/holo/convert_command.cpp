#include <algorithm>
#include <numbers>

#include "cli/commands.hpp"
#include "cli/holo/options.hpp"
#include "cli/holo/output.hpp"
#include "cli/holo/plot.hpp"

namespace wavefold::cli {
namespace {

enum class Conversion : std::uint8_t { same, field, unwrapped, off_axis, hpo, color, fft, ifft };

constexpr Choices<Conversion, 8> kConversions{"the conversion",
                                              {{{"same", Conversion::same},
                                                {"field", Conversion::field},
                                                {"unwrapped", Conversion::unwrapped},
                                                {"off_axis", Conversion::off_axis},
                                                {"hpo", Conversion::hpo},
                                                {"color", Conversion::color},
                                                {"fft", Conversion::fft},
                                                {"ifft", Conversion::ifft}}}};

class Convert final : public Command {
 public:
  explicit Convert(Arguments& arguments) : input_(job_, arguments) {
    arguments.option("--output,-o", "FILE", ".npy, .tif, .png, .bmp, .ohc, NAME_re.bmp or NAME_re.bin",
                     job_.output, path_from, Arguments::Count::required);
    arguments.option("--to", "NAME",
                     "same (only the format changes); field (from recorded frames); unwrapped (phase); "
                     "off_axis (for an amplitude display); hpo "
                     "(horizontal parallax only); color (chromatic compensation); fft or ifft",
                     conversion_, [](std::string_view name) { return kConversions.parse(name); });
    arguments.choice("--form",
                     ", of a complex result; by default the first, but for TIFF and pictures the amplitude",
                     form_, holography::kForms);
    arguments.heading("Openholo's conversions, whose defaults come from --config");
    arguments.option("--angles", "Y,X", "For off_axis, in degrees", angles_, row_col_from);
    arguments.option("--depth", "LENGTH", "For hpo: the object's", depth_, length_from);
    arguments.option("--reduction-rate", "NUMBER",
                     "For hpo: the share of the aperture that y keeps; by default 1", rate_, positive_from);
    arguments.option("--na", "NUMBER", "For hpo; by default the width over twice the depth", na_,
                     positive_from);
    arguments.option("--focal-lengths", "R,G,B", "For color: the lens's, as in 25.9mm,25.6mm,25.4mm",
                     focal_lengths_, list_of(length_from));
    recording_.declare(arguments);
    input_.declare_optics(arguments);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the result's first plane");
  }

  void run() override {
    require_usage((conversion_ == Conversion::off_axis) == angles_.has_value(),
                  "--to off_axis and --angles need each other");
    require_usage(conversion_ == Conversion::hpo || (!depth_ && !rate_ && !na_),
                  "--depth, --reduction-rate and --na need --to hpo");
    require_usage(conversion_ == Conversion::color || focal_lengths_.empty(),
                  "--focal-lengths needs --to color");
    require_usage(conversion_ == Conversion::field || !recording_.is_given(),
                  "the options of the recording need --to field");
    input_.open();
    job_.start_plot();
    HoloOutput::check(job_, job_.output);
    const Array converted = about(input_.path().string(), [&] { return convert(); });
    const bool is_field = is_complex(converted.dtype()) ||
                          (conversion_ == Conversion::same && io::is_hologram_file(job_.output));
    require_usage(is_field || !form_, "--form applies to a complex result, but this one is real");
    const holography::Form form = form_for(job_.output, form_);
    const Array result = is_field ? holography::in_form(converted, form, job_.execution) : converted;
    if (is_field) used_["form"] = holography::kForms.name(form);
    if (is_field && !form_ && form != holography::Form::complex)
      job_.warn(job_.output.string() + " holds only the amplitude; --form picks another part");

    const Shape size(result.shape().end() - 2, result.shape().end());
    HoloOutput::Layout layout =
        layout_like(input_, result.size() / element_count(size), size, result.dtype());
    if (conversion_ == Conversion::fft) layout.pitch.reset();
    if (layout.pitch) {
      const auto coarser = [&](int axis) {
        return static_cast<double>(input_.plane_shape()[axis]) / static_cast<double>(size[axis]);
      };
      layout.pitch = {layout.pitch->row * coarser(0), layout.pitch->col * coarser(1)};
    }
    HoloOutput output(job_, job_.output, layout);
    output.write(0, result);
    output.commit();
    if (job_.plots())
      job_.plot(HoloFigure::of(job_.output.filename().string(), converted, layout.pitch).svg());
    Json report = output.json();
    report["wavelength"] = input_.known_wavelengths();
    report.update(used_);
    report.update(recording_.json());
    report.update({{"to", kConversions.name(conversion_)},

                   {"seconds", job_.seconds()}});
    job_.finish(report, output.summary() + note_);
  }

 private:
  Array convert() {
    const Execution& execution = job_.execution;
    switch (conversion_) {
      case Conversion::same: return input_.read_all();
      case Conversion::fft: return holography::fft(input_.read_all(), execution);
      case Conversion::ifft: return holography::ifft(input_.read_all(), execution);
      case Conversion::color: return compensated();
      case Conversion::unwrapped: {
        const holography::Unwrapped unwrapped = holography::unwrap(input_.read_all(), true, execution);
        used_["residues"] = unwrapped.residues;
        return unwrapped.phase;
      }
      case Conversion::field: {
        holography::ReconstructOptions options{};
        recording_.settle(input_, job_, options);
        const auto [field, geometry, carrier] =
            holography::recorded_field(recording_.read(input_, 0, recording_.count(input_)), options.geometry,
                                       options.sideband, options.background, execution);
        used_ = json_of(geometry, carrier);
        note_ = geometry_text(geometry, carrier);
        return field;
      }
      default: return plane_by_plane();
    }
  }

  /// A number from the XML file, where the command line has none.
  [[nodiscard]] std::optional<double> configured(std::optional<double> given, const std::string& name,
                                                 double unit = 1) const {
    const auto& config = input_.config();
    return given || !config || !config->has(name) ? given : config->number(name) * unit;
  }

  Array compensated() {
    std::vector<double> lengths = focal_lengths_;
    const auto& config = input_.config();
    require_usage(!lengths.empty() || config, "--to color needs --focal-lengths or --config");
    if (lengths.empty() && config) {
      for (const double length : config->focal_lengths()) lengths.push_back(length * kMicrometersPerMeter);
    }
    used_["focal_lengths"] = lengths;
    std::vector<double> wavelengths = input_.wavelengths();
    for (double& wavelength : wavelengths) wavelength /= input_.optics().index;
    return holography::compensate_color(input_.read_all(), input_.pitch(), wavelengths, lengths,
                                        job_.execution);
  }

  /// For off_axis and hpo, where each colour has its own wavelength.
  Array plane_by_plane() {
    const auto depth = configured(depth_, "z", kMicrometersPerMeter);
    require_usage(angles_ || depth, "--to hpo needs --depth, or --config with an element <z>");
    const holography::HpoOptions hpo{configured(rate_, "reduction_rate").value_or(1), configured(na_, "NA")};
    used_ = angles_ ? Json{{"angles", {angles_->row, angles_->col}}}
                    : Json{{"depth", json_of(depth)},
                           {"reduction_rate", hpo.reduction_rate},
                           {"na", json_of(hpo.na)}};
    const Shape size = input_.plane_shape();
    Array all({input_.count(), size[0], size[1]},
              dtype_for(angles_ ? holography::Form::real : holography::Form::complex, input_.dtype()));
    auto* next = all.data<std::byte>();
    for (std::int64_t index = 0; index < input_.count(); ++index) {
      holography::Optics optics = input_.optics();
      if (input_.has_channels()) optics.wavelength = input_.wavelengths()[index];
      const Array field = input_.read(index, 1).reshaped(size);
      const Array own = angles_ ? holography::to_off_axis(field, *angles_ * (std::numbers::pi / 180), optics,
                                                          job_.execution)
                                : holography::to_hpo(field, depth.value_or(0), optics, hpo, job_.execution);
      next = std::copy_n(own.data<std::byte>(), own.size() * size_of(own.dtype()), next);
    }
    return all;
  }

  Job job_;
  HoloInput input_;
  RecordingOptions recording_;
  Conversion conversion_ = Conversion::same;
  std::optional<holography::Form> form_;
  std::optional<RowCol<double>> angles_;
  std::optional<double> depth_;
  std::optional<double> rate_;
  std::optional<double> na_;
  std::vector<double> focal_lengths_;
  Json used_ = Json::object();
  std::string note_;
};

}  // namespace

CommandEntry holo_convert_command() {
  return {"convert", "Change a hologram's format, or take one step with it",
          "wavefold holo convert wavefold-demo/field.ohc --to off_axis --angles 0,30 -o display.png",
          make_command<Convert>};
}

}  // namespace wavefold::cli
