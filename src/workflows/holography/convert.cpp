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

struct Converted {
  Array planes;
  Json findings = Json::object();
  std::string note{};  ///< For the summary.
};

Converted field_of(const Job& job, HoloInput& input, const ConvertOptions& options) {
  holography::ReconstructOptions method = options.method;
  const Recording recording(job, input, options.recording, method);
  const auto [field, geometry, carrier] =
      holography::recorded_field(recording.read(0, recording.count()), method.geometry, method.sideband,
                                 method.background, job.execution);
  Converted converted{field, json_of(geometry, carrier), geometry_text(geometry, carrier)};
  converted.findings.update(recording.json());
  return converted;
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
Array plane_by_plane(const Job& job, const HoloInput& input, const ConvertOptions& options) {
  const auto& angles = options.angles;
  const Shape size = input.plane_shape();
  Array all({input.count(), size[0], size[1]},
            dtype_for(angles ? holography::Form::real : holography::Form::complex, input.dtype()));
  auto* next = all.data<std::byte>();
  for (std::int64_t index = 0; index < input.count(); ++index) {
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

Converted converted_by(const Job& job, HoloInput& input, ConvertOptions& options) {
  switch (options.to) {
    case Conversion::same: return {input.read_all()};
    case Conversion::fft: return {holography::fft(input.read_all(), job.execution)};
    case Conversion::ifft: return {holography::ifft(input.read_all(), job.execution)};
    case Conversion::color: return {compensated(job, input, options)};
    case Conversion::field: return field_of(job, input, options);
    case Conversion::unwrapped: {
      const holography::Unwrapped unwrapped = holography::unwrap(input.read_all(), true, job.execution);
      return {unwrapped.phase, {{"residues", unwrapped.residues}}};
    }
    case Conversion::hpo: settle_hpo(input, options); [[fallthrough]];
    default: return {plane_by_plane(job, input, options)};
  }
}

HoloOutput::Layout layout_of(const HoloInput& input, const Array& result, Conversion conversion) {
  const Shape size(result.shape().end() - 2, result.shape().end());
  HoloOutput::Layout layout = layout_like(input, result.size() / element_count(size), size, result.dtype());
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
  const Converted converted = with_context(input.name(), [&] { return converted_by(job, input, own); });
  const bool is_field = is_complex(converted.planes.dtype()) ||
                        (options.to == Conversion::same && io::is_hologram_file(job.output));
  require_usage(is_field || !options.form, "`form` applies to a complex result, but this one is real");
  const holography::Form form = form_for(job.output, options.form);
  const Array result =
      is_field ? holography::in_form(converted.planes, form, job.execution) : converted.planes;
  if (is_field) own.form = form;
  if (is_field && !options.form && form != holography::Form::complex)
    job.warn(formatted("{} holds only the amplitude; `form` picks another part", job.output));

  const HoloOutput::Layout layout = layout_of(input, result, options.to);
  HoloOutput output(job, job.output, layout);
  output.write(0, result);
  output.commit();
  if (job.plots()) job.plot(HoloFigure::of(job.output.filename(), converted.planes, layout.pitch).svg());
  Json report = output.json();
  report["wavelength"] = input.known_wavelengths();
  report.update(converted.findings);
  report["seconds"] = job.seconds();
  return job.finish(report, output.summary() + converted.note);
}

}  // namespace wavefold::workflows::holo
