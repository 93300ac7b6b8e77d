#include <algorithm>
#include <numbers>

#include "workflows/holography/output.hpp"
#include "workflows/holography/plot.hpp"
#include "workflows/holography/recording.hpp"

namespace wavefold::workflows::holo {
namespace {

void check_usage(const ConvertOptions& options) {
  require_usage((options.to == Conversion::off_axis) == options.angles.has_value(),
                "`to=\"off_axis\"` and `angles` need each other");
  require_usage(options.to == Conversion::color || options.focal_lengths.empty(),
                "`focal_lengths` needs `to=\"color\"`");
}

/// It settles `focal_lengths`.
Array compensated(const Job& job, const HoloInput& input, ConvertOptions& options) {
  std::vector<double>& lengths = options.focal_lengths;
  const auto& config = input.config();
  require_usage(!lengths.empty() || config, "`to=\"color\"` needs `focal_lengths` or `config`");
  if (lengths.empty() && config) {
    for (const double length : config->focal_lengths()) lengths.push_back(length * io::kMicrometersPerMeter);
  }
  std::vector<double> wavelengths = input.wavelengths();
  for (double& wavelength : wavelengths) wavelength /= input.optics().index;
  return holography::compensate_color(input.read_all(), input.pitch(), wavelengths, lengths, job.execution);
}

/// Takes what the options leave open from the XML file.
void settle_hpo(const HoloInput& input, ConvertOptions& options) {
  const auto take = [&config = input.config()](std::optional<double>& value, const std::string& name,
                                               double unit) {
    if (!value && config && config->has(name)) value = config->number(name) * unit;
  };
  take(options.depth, "z", io::kMicrometersPerMeter);
  take(options.reduction_rate, "reduction_rate", 1);
  take(options.na, "NA", 1);
  options.reduction_rate = options.reduction_rate.value_or(1);
  require_usage(options.depth.has_value(), "`to=\"hpo\"` needs `depth`, or `config` with an element <z>");
}

/// For off_axis and hpo, where each colour has its own wavelength.
Array plane_by_plane(const Job& job, const HoloInput& input, const ConvertOptions& options,
                     std::int64_t first, std::int64_t count) {
  const auto& angles = options.angles;
  const Shape size = input.plane_shape();
  Array all({count, size[0], size[1]},
            dtype_for(angles ? holography::Form::real : holography::Form::complex, input.dtype()));
  auto* next = all.data<std::byte>();
  for (std::int64_t index = first; index < first + count; ++index) {
    holography::Optics optics = input.optics();
    if (input.has_channels()) optics.wavelength = input.wavelengths()[index];
    const Array field = input.read(index, 1).reshaped(size);
    const Array own =
        angles ? holography::to_off_axis(field, *angles * (std::numbers::pi / 180), optics, job.execution)
               : holography::to_hpo(field, options.depth.value_or(0), optics,
                                    {options.reduction_rate.value_or(1), options.na}, job.execution);
    next = std::copy_n(own.data<std::byte>(), own.size() * size_of(own.dtype()), next);
  }
  return all;
}

/// Takes the step of a job with some of its planes at a time.
class Converter {
 public:
  /// It settles the options.
  Converter(const Job& job, HoloInput& input, ConvertOptions& options)
      : job_(job), input_(input), options_(options) {
    if (options.to == Conversion::hpo) settle_hpo(input, options);
    if (options.to != Conversion::field) return;
    holography::ReconstructOptions method = options.method;
    method.optics = {{1, 1}, 1};  // which the sensor's own plane does not depend on
    method.depth = 0;
    const Recording& recording = recording_.emplace(job, input, options.recording, method);
    const holography::Setting& setting = plan_.emplace(recording.read(0, 1), method, job.execution).setting();
    findings = recording_json(setting);
    findings.update(recording.json());
    note = recording_text(setting);
  }

  [[nodiscard]] std::int64_t count() const { return recording_ ? recording_->count() : input_.count(); }

  Array operator()(std::int64_t first, std::int64_t count) {
    if (plan_ && recording_) return plan_->sensor_fields(recording_->read(first, count));
    switch (options_.to) {
      case Conversion::same: return input_.read(first, count);
      case Conversion::fft: return holography::fft(input_.read(first, count), job_.execution);
      case Conversion::ifft: return holography::ifft(input_.read(first, count), job_.execution);
      case Conversion::color: return compensated(job_, input_, options_);
      case Conversion::unwrapped: {
        const auto [phase, residues] = holography::unwrap(input_.read(first, count), true, job_.execution,
                                                          options_.method.unwrap_method);
        findings["residues"] = findings.value("residues", std::int64_t{0}) + residues;
        return phase;
      }
      default: return plane_by_plane(job_, input_, options_, first, count);
    }
  }

  Json findings = Json::object();
  std::string note;  ///< For the summary.

 private:
  const Job& job_;
  HoloInput& input_;
  ConvertOptions& options_;
  std::optional<Recording> recording_;
  std::optional<holography::Reconstructor> plan_;
};

HoloOutput::Layout layout_of(const HoloInput& input, std::int64_t planes, const Array& result,
                             Conversion conversion) {
  const Shape size(result.shape().end() - 2, result.shape().end());
  HoloOutput::Layout layout = layout_like(input, planes, size, result.dtype());
  layout.may_have_gaps = conversion == Conversion::unwrapped;
  if (conversion == Conversion::fft) layout.pitch.reset();
  const auto coarser = [&](int axis) {
    return static_cast<double>(input.plane_shape()[axis]) / static_cast<double>(size[axis]);
  };
  if (layout.pitch) layout.pitch = {layout.pitch->row * coarser(0), layout.pitch->col * coarser(1)};
  return layout;
}

}  // namespace

Report convert(const std::vector<Input>& frames, const ConvertOptions& options, const Execution& execution,
               const StageCallback& progress) {
  ConvertOptions own = options;
  Job job(own, execution, progress);
  check_usage(options);
  HoloInput input(job, frames, options.files, options.method.optics);
  job.start_plot();
  HoloOutput::check(job, job.output);
  Converter converter = with_context(input.name(), [&] { return Converter(job, input, own); });
  const std::int64_t count = converter.count();
  const bool are_colors = input.has_channels() || options.to == Conversion::color;
  const std::int64_t batch =
      are_colors ? count : std::max<std::int64_t>(1, (1 << 21) / element_count(input.plane_shape()));
  const auto part_at = [&](std::int64_t first) {
    return with_context(input.name(), [&] { return converter(first, std::min(batch, count - first)); });
  };
  const Array start = part_at(0);
  const bool is_field =
      is_complex(start.dtype()) || (options.to == Conversion::same && io::is_hologram_file(job.output));
  require_usage(is_field || !options.form, "`form` applies to a complex result, but this one is real");
  const holography::Form form = form_for(job.output, options.form);
  const auto in_form = [&](const Array& part) {
    return is_field ? holography::in_form(part, form, job.execution) : part;
  };
  if (is_field) own.form = form;
  if (is_field && !options.form && form != holography::Form::complex)
    job.warn(formatted("{} holds only the amplitude; `form` picks another part", job.output));

  const Array result = in_form(start);
  const HoloOutput::Layout layout = layout_of(input, count, result, options.to);
  HoloOutput output(job, job.output, layout);
  for (std::int64_t first = 0; first < count; first += batch) {
    job.show("converting", static_cast<double>(first) / static_cast<double>(count));
    output.write(first, first == 0 ? result : in_form(part_at(first)));
  }
  output.commit();
  if (job.plots()) job.plot(HoloFigure::of(job.output.filename(), start, layout.pitch).svg());
  Json report = output.json();
  report["wavelength"] = input.known_wavelengths();
  report.update(converter.findings);
  report["seconds"] = job.seconds();
  return job.finish(report, output.summary() + converter.note);
}

}  // namespace wavefold::workflows::holo
