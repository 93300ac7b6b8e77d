#include "cli/series.hpp"

#include <algorithm>
#include <cmath>
#include <future>

#include "core/choices.hpp"

namespace wavefold::cli {

constexpr Choices<DType, 2> kOutputTypes{"the type",
                                         {{{"float32", DType::float32}, {"uint16", DType::uint16}}}};

Series::Series(Job& job, Arguments& arguments) : job_(job) {
  arguments.option("IMAGE", "", "A TIFF or .npy file, or a folder of TIFF planes", path_, path_from,
                   Arguments::Count::required);
  job.declare_output(arguments);
}

void Series::declare_storage(Arguments& arguments) {
  arguments.heading("The output");
  arguments.choice("--dtype", "; by default float32", dtype_, kOutputTypes);
  arguments.option("--scale", "FACTOR", "Multiplies the whole series before it is rounded to uint16", scale_,
                   positive_from);
}

const io::ImageInfo& Series::open() {
  if (scale_ && dtype_ != DType::uint16) throw UsageError("--scale goes with --dtype uint16");
  reader_ = job_.open_image(path_);
  info_ = job_.calibrated(reader_->info());
  return info_;
}

Array Series::stored(const Array& result) {
  if (dtype_ == DType::float32) return result;
  const auto scale = static_cast<float>(scale_.value_or(1));
  Array rounded(result.shape(), dtype_);
  std::int64_t clipped = 0;
  std::transform(result.data(), result.data() + result.size(), rounded.data<std::uint16_t>(),
                 [&](float value) {
                   const float raised = value * scale + 0.5F;
                   clipped += static_cast<int>(raised < 0 || raised >= 65536);
                   return static_cast<std::uint16_t>(std::clamp(raised, 0.0F, 65535.0F));
                 });
  clipped_ += clipped;
  return rounded;
}

Json Series::run(const std::string& activity, const std::function<VolumeWork(std::int64_t channel)>& plan) {
  io::ImageInfo written = info_;
  written.dtype = dtype_;
  io::Writer writer = job_.start_output(written);
  const Shape shape = info_.volume_shape();
  const std::int64_t times = info_.size('T');
  const std::int64_t count = times * info_.size('C');
  const auto volume_at = [&](std::int64_t index) {
    return io::VolumeIndex{.time = index % times, .channel = index / times};
  };
  const auto read = [&](std::int64_t index) {
    return reader_->read(volume_at(index), job_.execution.threads);
  };

  Figure figure{.title = concat(path_.filename().string(), times > 1 ? ", first time point" : "")};
  Progress progress = job_.progress(activity);
  std::array<Array, 2> results;
  // A large first volume waits for the plan, so that a job that cannot fit is refused at once.
  constexpr std::int64_t kQuickToRead = 1 << 28;
  auto reading =
      std::async(element_count(shape) <= kQuickToRead ? std::launch::async : std::launch::deferred, read, 0);
  std::future<void> writing;
  VolumeWork work;
  for (std::int64_t index = 0; index < count; ++index) {
    const io::VolumeIndex volume = volume_at(index);
    if (volume.time == 0) {
      work = nullptr;
      work = plan(volume.channel);
    }
    const Array input = reading.get();
    if (index + 1 < count) reading = std::async(std::launch::async, read, index + 1);
    Array& result = results.at(index % 2);
    if (result.size() == 0) result = Array(shape);
    const std::string where =
        count > 1 ? concat(", time point ", volume.time, " of channel ", volume.channel) : "";
    about(path_.string() + where, [&] {
      work(input, result, [&](int done, int total) {
        progress.show((static_cast<double>(index) + static_cast<double>(done) / total) /
                      static_cast<double>(count));
      });
    });
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async, [&, volume, result] { writer.write(volume, stored(result)); });
    if (job_.plots() && volume.time == 0 && volume.channel < kMostChannelsDrawn) {
      const std::string channel = info_.size('C') > 1 ? ", " + channel_label(info_, volume.channel) : "";
      figure.rows.push_back({{"Before" + channel, Projection(input), info_.voxel_size},
                             {"After" + channel, Projection(result), info_.voxel_size}});
    }
  }
  work = nullptr;
  writing.get();
  writer.commit();
  job_.plot(figure);

  Json report{{"input", path_.string()}, {"output", job_.output.string()}};
  report.update(json_of(written));
  if (dtype_ == DType::uint16) report.update({{"scale", scale_.value_or(1)}, {"clipped", clipped_}});
  if (clipped_ > 0)
    job_.warn(concat(clipped_, " voxels lay outside uint16's range and were clipped; see --scale"));
  report["seconds"] = job_.seconds();
  return report;
}

std::string summary_of(const Job& job, const Shape& shape, const PlanInfo& plan) {
  return concat("Wrote ", job.output.string(), " (", shape_text(shape), ") in ", duration_text(job.seconds()),
                " on ", plan.device.name(), " (", plan.path, ")");
}

}  // namespace wavefold::cli
