// The commands that only look: devices and info.

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <span>

#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "cli/magnitudes.hpp"
#include "core/elements.hpp"

namespace wavefold::cli {
namespace {

class Devices final : public Command {
 public:
  explicit Devices(Arguments& arguments) { job_.declare_reporting(arguments, ""); }

  void run() override {
    Json listed = Json::array();
    std::string text;
    for (const DeviceInfo& info : devices()) {
      listed.push_back({{"name", info.device.name()},
                        {"model", info.model},
                        {"code", info.code},
                        {"processors", info.processors},
                        {"memory", info.memory}});
      text += concat(std::left, std::setw(8), info.device.name(), info.model, " (", info.code, "), ",
                     info.processors, info.device.is_cuda() ? " multiprocessors, " : " cores, ",
                     bytes_text(static_cast<double>(info.memory)), "\n");
    }
    const std::string reason = cuda_unavailable_reason();
    if (!reason.empty()) text += "No GPU: " + reason;
    job_.finish({{"devices", listed}, {"cuda_unavailable_reason", reason.empty() ? Json() : Json(reason)}},
                std::string(trimmed(text)));
  }

 private:
  Job job_;
};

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

class Info final : public Command {
 public:
  explicit Info(Arguments& arguments) {
    arguments.option("FILE", "", "An image file, or a folder of TIFF planes", path_, path_from,
                     Arguments::Count::required);
    job_.declare_image_options(arguments);
    job_.declare_reporting(arguments);
  }

  void run() override {
    job_.takes_complex = true;
    const auto reader = job_.open_image(path_);
    const io::ImageInfo info = job_.calibrated(reader->info());
    job_.start_plot();
    Figure figure{.title = path_.filename().string(), .rows = {{}}};
    const Statistics statistics = scan(*reader, info, figure.rows[0]);
    job_.plot(figure);

    const double mean = statistics.sum / static_cast<double>(statistics.count);
    const std::int64_t non_finite = element_count(info.shape) - statistics.count;
    Json report = json_of(info);
    report.update(
        {{"min", statistics.least}, {"max", statistics.most}, {"mean", mean}, {"non_finite", non_finite}});
    std::string cell;
    if (info.cell) {
      const auto [start, origin, angles] = *info.cell;
      report.update({{"start", start}, {"origin", origin}, {"cell_angles", angles}});
      cell = concat("\nstart       ", start[0], ", ", start[1], ", ", start[2], " (z, y, x)\norigin      ",
                    1e4 * origin[0], ", ", 1e4 * origin[1], ", ", 1e4 * origin[2], " Å\ncell angles ",
                    angles[0], ", ", angles[1], ", ", angles[2]);
    }
    const std::vector voxel(info.voxel_size.end() - std::ssize(info.volume_shape()), info.voxel_size.end());
    job_.finish(
        report,
        concat("shape       ", shape_text(info.shape), "\naxes        ", info.axes, "\ndtype       ",
               name_of(info.dtype), is_complex(info.dtype) ? " (the figures below are of magnitudes)" : "",
               "\nvoxel size  ", std::ranges::max(voxel) > 0 ? voxel_size_text(voxel) : "unknown", cell,
               std::setprecision(7), "\nmin         ", statistics.least, "\nmax         ", statistics.most,
               "\nmean        ", mean, non_finite > 0 ? concat("\nnon-finite  ", non_finite) : ""));
  }

 private:
  /// Reads the image a slab at a time, and projects the first channels of the first time point.
  Statistics scan(const io::Reader& reader, const io::ImageInfo& info, std::vector<Panel>& panels) {
    constexpr std::int64_t kSlabVoxels = 1 << 24;
    const Shape shape = info.volume_shape();
    const std::int64_t step = std::max<std::int64_t>(1, kSlabVoxels / (element_count(shape) / shape[0]));
    const std::int64_t volumes = info.size('T') * info.size('C');
    Progress progress = job_.progress("reading");
    Statistics statistics;
    for (std::int64_t index = 0; index < volumes; ++index) {
      const io::VolumeIndex volume{.time = index / info.size('C'), .channel = index % info.size('C')};
      const bool drawn = job_.plots() && volume.time == 0 && volume.channel < kMostChannelsDrawn;
      if (drawn) panels.push_back({channel_label(info, volume.channel), Projection(shape), info.voxel_size});
      for (Box slab = Box::whole(shape); slab.origin[0] < shape[0]; slab.origin[0] += step) {
        slab.shape[0] = std::min(step, shape[0] - slab.origin[0]);
        const Array voxels = real_or_magnitudes(reader.read(volume, slab));
        statistics.add(voxels);
        if (drawn) panels.back().projection.add(voxels, slab.origin);
        progress.show(static_cast<double>(index * shape[0] + slab.origin[0]) /
                      static_cast<double>(volumes * shape[0]));
      }
    }
    return statistics;
  }

  Job job_;
  Path path_;
};

}  // namespace

CommandEntry devices_command() {
  return {"devices", "List the CPU and the GPUs that can be used", "wavefold devices", make_command<Devices>};
}

CommandEntry info_command() {
  return {"info", "Describe an image file", "wavefold info wavefold-demo/blurred.tif", make_command<Info>};
}

}  // namespace wavefold::cli
