// The workflows that only look: devices and info.

#include <algorithm>
#include <cmath>
#include <span>

#include "core/elements.hpp"
#include "core/magnitudes.hpp"
#include "wavefold/workflows/general.hpp"
#include "workflows/job.hpp"
#include "workflows/tables.hpp"

namespace wavefold::workflows {
namespace {

/// Of the finite voxels, or their magnitudes if they are complex.
struct Statistics {
  double least = INFINITY;
  double most = -INFINITY;
  double sum = 0;
  std::int64_t count = 0;

  void add(const Array& voxels) {
    with_element_type(voxels.dtype(), [&]<class T>(std::type_identity<T>) {
      using Wide = std::conditional_t<std::is_arithmetic_v<T>, double, float>;
      Statistics part = *this;
      for (const T voxel : std::span(voxels.data<T>(), voxels.size())) {
        const double value{static_cast<Wide>(voxel)};
        if (!std::isfinite(value)) continue;
        part = {std::min(part.least, value), std::max(part.most, value), part.sum + value, part.count + 1};
      }
      *this = part;
    });
  }
};

/// Reads the image a slab at a time, and projects the first channels of the first time point.
Statistics scan(const Job& job, const io::Reader& reader, const io::ImageInfo& image,
                std::vector<Panel>& panels) {
  constexpr std::int64_t kSlabVoxels = 1 << 24;
  const Shape shape = image.volume_shape();
  const std::int64_t step = std::max<std::int64_t>(1, kSlabVoxels / (element_count(shape) / shape[0]));
  const std::int64_t volumes = image.size('T') * image.size('C');
  Statistics statistics;
  for (std::int64_t index = 0; index < volumes; ++index) {
    const io::VolumeIndex volume{.time = index / image.size('C'), .channel = index % image.size('C')};
    const bool drawn = job.plots() && volume.time == 0 && volume.channel < kMostChannelsDrawn;
    if (drawn) panels.push_back({channel_label(image, volume.channel), Projection(shape), image.voxel_size});
    for (Box slab = Box::whole(shape); slab.origin[0] < shape[0]; slab.origin[0] += step) {
      slab.shape[0] = std::min(step, shape[0] - slab.origin[0]);
      const Array voxels = real_or_magnitudes(reader.read(volume, slab));
      statistics.add(voxels);
      if (drawn) panels.back().projection.add(voxels, slab.origin);
      job.show("reading", static_cast<double>(index * shape[0] + slab.origin[0]) /
                              static_cast<double>(volumes * shape[0]));
    }
  }
  return statistics;
}

/// "GFP, confocal, NA 1.4, emission 520 nm".
std::string channel_text(const io::ImageInfo& image, std::size_t channel) {
  std::string text = image.channel_names.empty() ? "" : image.channel_names[channel];
  const io::ChannelOptics optics = image.optics.empty() ? io::ChannelOptics{} : image.optics[channel];
  const auto add = [&](bool is_known, const std::string& part) {
    if (is_known) text += (text.empty() ? "" : ", ") + part;
  };
  add(optics.modality.has_value(), io::kModalities.name(optics.modality.value_or(io::Modality{})));
  add(optics.na > 0, formatted("NA {}", optics.na));
  add(optics.immersion_index > 0, formatted("index {}", optics.immersion_index));
  add(optics.wavelength > 0, formatted("wavelength {} nm", 1000 * optics.wavelength));
  add(optics.excitation > 0, formatted("excitation {} nm", 1000 * optics.excitation));
  add(optics.pinhole > 0, formatted("pinhole {:.3g} Airy units", optics.pinhole));
  return text;
}

/// What is known. A value is a list where the channels differ.
Json optics_json(const std::vector<io::ChannelOptics>& channels) {
  Json all = Json::object();
  const auto add = [&](const char* name, const auto& value_of) {
    std::vector<Json> values(channels.size());
    std::ranges::transform(channels, values.begin(), value_of);
    if (std::ranges::all_of(values, &Json::is_null)) return;
    all[name] =
        std::ranges::count(values, values.front()) == std::ssize(values) ? values.front() : Json(values);
  };
  add("modality", [](const io::ChannelOptics& one) {
    return one.modality ? Json(io::kModalities.name(*one.modality)) : Json();
  });
  for (const auto& [name, member] : io::kOpticsNumbers)
    add(name, [number = member](const io::ChannelOptics& one) {
      return one.*number > 0 ? Json(one.*number) : Json();
    });
  return all;
}

std::string header_text(const io::ImageInfo& image) {
  const std::vector voxel(image.voxel_size.end() - std::ssize(image.volume_shape()), image.voxel_size.end());
  std::string text = formatted("shape       {}\naxes        {}\ndtype       {}{}\nvoxel size  {}",
                               shape_text(image.shape), image.axes, name_of(image.dtype),
                               is_complex(image.dtype) ? " (the figures below are of magnitudes)" : "",
                               std::ranges::max(voxel) > 0 ? voxel_size_text(voxel) : "unknown");
  if (image.series_count > 1) text += formatted("\nseries      {}", image.series_count);
  if (image.frame_interval > 0) text += formatted("\ninterval    {} s", image.frame_interval);
  for (std::size_t channel = 0; channel < std::max(image.channel_names.size(), image.optics.size());
       ++channel) {
    if (const std::string line = channel_text(image, channel); !line.empty())
      text += formatted("\nchannel {:<4}{}", channel, line);
  }
  if (!image.cell) return text;
  const auto [start, origin, angles] = *image.cell;
  text += formatted("\nstart       {}, {}, {} (z, y, x)", start[0], start[1], start[2]);
  text += formatted("\norigin      {}, {}, {} Å", 1e4 * origin[0], 1e4 * origin[1], 1e4 * origin[2]);
  return text + formatted("\ncell angles {}, {}, {}", angles[0], angles[1], angles[2]);
}

}  // namespace

Report devices() {
  Json listed = Json::array();
  std::string text;
  for (const DeviceInfo& one : wavefold::devices()) {
    listed.push_back({{"name", one.device.name()},
                      {"model", one.model},
                      {"code", one.code},
                      {"processors", one.processors},
                      {"memory", one.memory}});
    text += formatted("{:<8}{} ({}), {} {}, {}\n", one.device.name(), one.model, one.code, one.processors,
                      one.device.is_cuda() ? "multiprocessors" : "cores",
                      bytes_text(static_cast<double>(one.memory)));
  }
  const std::string reason = cuda_unavailable_reason();
  if (!reason.empty()) text += "No GPU: " + reason;
  return {
      .values = {{"devices", listed}, {"cuda_unavailable_reason", reason.empty() ? Json() : Json(reason)}},
      .summary = std::string(trimmed(text))};
}

void declare(OptionTable& table, InfoOptions& options) {
  declare(table, options.image);
  declare_reporting(table, options.plot, options.overwrite, "maximum projections");
}

Report info(const Input& image, const InfoOptions& options, const Execution& execution,
            const StageCallback& progress) {
  InfoOptions own = options;
  Job job(own, execution, progress);
  job.takes_complex = true;
  const auto reader = job.open_chosen(image, options.image);
  const io::ImageInfo described = calibrated(reader->info(), options.image);
  job.start_plot();
  Figure figure{.title = image.name().filename().string(), .rows = {{}}};
  const Statistics statistics = scan(job, *reader, described, figure.rows[0]);
  job.plot(figure);

  const double mean = statistics.sum / static_cast<double>(statistics.count);
  const std::int64_t non_finite = element_count(described.shape) - statistics.count;
  Json report = json_of(described);
  report.update({{"optics", optics_json(described.optics)},
                 {"channel_names", described.channel_names},
                 {"frame_interval", described.frame_interval > 0 ? Json(described.frame_interval) : Json()},
                 {"series_count", described.series_count}});
  report.update(
      {{"min", statistics.least}, {"max", statistics.most}, {"mean", mean}, {"non_finite", non_finite}});
  if (const auto& cell = described.cell)
    report.update({{"start", cell->start}, {"origin", cell->origin}, {"cell_angles", cell->angles}});
  std::string summary = formatted("{}\nmin         {:.7g}\nmax         {:.7g}\nmean        {:.7g}",
                                  header_text(described), statistics.least, statistics.most, mean);
  if (non_finite > 0) summary += formatted("\nnon-finite  {}", non_finite);
  return job.finish(report, summary);
}

}  // namespace wavefold::workflows
