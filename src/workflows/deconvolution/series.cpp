#include "workflows/deconvolution/series.hpp"

#include <algorithm>
#include <future>

#include "core/devices.hpp"
#include "core/memory.hpp"
#include "core/portable.hpp"
#include "deconvolution/checks.hpp"
#include "engine/portions.hpp"

namespace wavefold::workflows {

class Series::Run {
 public:
  Run(Series& series, const Method& method) : series_(series), method_(method) {
    series.output_.start(method.reshape ? method.reshape->output : info_);
    figure_ = series.blank_figure(method);
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { is_over_ = true; }

  const Figure& all() {
    if (method_.prepare) method_.prepare();
    // A large first volume waits for the plan, so that a job that cannot fit is refused at once.
    const bool is_small = element_count(shape_) <= 1 << 28 && job_.execution.memory_limit == 0;
    if (method_.plan && method_.reads_ahead && is_small)
      reading_ = std::async(std::launch::async, [this] { return read(0, Box::whole(shape_)); });
    if (method_.is_slow && !method_.allows_non_finite && count_ > 1 && info_.dtype >= DType::float16)
      scanning_ = std::async(std::launch::async, [this] { scan_ahead(); });
    for (std::int64_t index = 0; index < count_; ++index) {
      if (std::ranges::count(method_.copied_channels, index / times_) > 0) {
        copy(index);
        continue;
      }
      if (index % times_ == 0) plan(index / times_);
      if (index % times_ == 1 && work_ && runs_in_lanes(index)) {
        index += times_ - 2;
        continue;
      }
      try {
        if (work_) in_memory(index);
      } catch (const MemoryError&) {
        if (!method_.streams_if_short) throw;
        work_ = nullptr;
      }
      if (!work_) streamed(index);
    }
    if (writing_.valid()) writing_.get();
    if (method_.annotate) method_.annotate(figure_);
    return figure_;
  }

 private:
  /// Channels are outermost, so that each needs one plan.
  [[nodiscard]] io::VolumeIndex volume_at(std::int64_t index) const {
    return {.time = index % times_, .channel = index / times_};
  }

  [[nodiscard]] std::string name_of(std::int64_t index) const { return series_.name_of(volume_at(index)); }

  void draw(std::int64_t index, int panel, const ArrayView& part, const Shape& origin) {
    if (index % times_ != 0 || index / times_ >= std::ssize(figure_.rows)) return;
    const std::scoped_lock lock(drawing_);
    figure_.rows[index / times_][panel].projection.add(part, origin);
  }

  Array read(std::int64_t index, const Box& box) {
    Array voxels = series_.reader_->read(volume_at(index), box, job_.execution.threads);
    draw(index, 0, voxels, box.origin);
    return voxels;
  }

  void write(std::int64_t index, const Shape& origin, const ArrayView& part) {
    const Sink sink = [&](const Shape& at, const ArrayView& voxels) {
      series_.output_.write(volume_at(index), voxels, at);
      draw(index, 1, voxels, at);
    };
    method_.reshape ? method_.reshape->apply(origin, part, sink) : sink(origin, part);
  }

  /// Looks through the later volumes for non-finite voxels, so that hours of work do not end in one.
  void scan_ahead() const {
    for (std::int64_t index = 1; index < count_; ++index) {
      Box plane = Box::whole(shape_);
      if (shape_.size() == 3) plane.shape[0] = 1;
      for (; plane.origin[0] < shape_[0] && !is_over_; plane.origin[0] += plane.shape[0]) {
        with_context(name_of(index), [&] {
          return deconvolution::inspect_on_host(series_.reader_->read(volume_at(index), plane, 1),
                                                "the image", plane.origin);
        });
      }
    }
  }

  ProgressCallback progress_of(std::int64_t index) {
    return [this, index](int done, int total) {
      if (scanning_.valid() && scanning_.wait_for(Clock::duration::zero()) == std::future_status::ready) {
        try {
          scanning_.get();
        } catch (const ArgumentError& error) {
          throw Error(error.what());  // it names its own volume
        }
      }
      job_.show(method_.activity, (static_cast<double>(index) + static_cast<double>(done) / total) /
                                      static_cast<double>(count_));
    };
  }

  void plan(std::int64_t channel) {
    work_ = nullptr;
    work_ = series_.plan_in_memory(method_, channel, std::min<std::int64_t>(count_, 2));
  }

  void in_memory(std::int64_t index) {
    const Array input = reading_.valid() ? reading_.get() : read(index, Box::whole(shape_));
    if (index + 1 < count_)
      reading_ =
          std::async(std::launch::async, [this, index] { return read(index + 1, Box::whole(shape_)); });
    Array& result = results_.at(index % 2);
    if (result.size() == 0) result = Array(shape_);
    with_context(name_of(index), [&] { work_(volume_at(index), input, result, progress_of(index)); });
    // A result is checked and rounded while the last is still written. Reshaping has memory for one.
    if (writing_.valid() && method_.reshape) writing_.get();
    auto last = std::exchange(writing_, std::async(std::launch::async, [this, index, result] {
                                write(index, Box::whole(shape_).origin, result);
                              }));
    if (last.valid()) last.get();
  }

  /// One small volume keeps neither a GPU nor many threads busy, so several are worked on at a time.
  [[nodiscard]] int lanes_wanted() const {
    constexpr double kMostVoxels = 1 << 21;
    constexpr double kBytesPerVoxel = 32;
    constexpr int kLeastTimesEach = 8;
    const Execution& execution = job_.execution;
    const PlanInfo& plan = series_.plan();
    const auto voxels = static_cast<double>(element_count(plan.padded_shape));
    if (!method_.takes_lanes || method_.reshape || voxels > kMostVoxels || plan.blocks > 1 ||
        execution.memory_limit > 0 || execution.gpu_memory_limit > 0)
      return 1;
    const double most = engine::LaneCounts::of(plan.device, resolve_threads(execution.threads)).for_volumes;
    const double room = free_memory(plan.device) / 4 / (kBytesPerVoxel * voxels);
    return static_cast<int>(std::min({static_cast<double>(times_) / kLeastTimesEach, room, most}));
  }

  struct Lane {
    VolumeWork work;
    Array result;
  };

  /// None unless several are wanted and all fit. They share the threads.
  [[nodiscard]] std::vector<Lane> make_lanes(std::int64_t channel) const {
    const int wanted = lanes_wanted();
    std::vector<Lane> lanes;
    Execution own = job_.execution;
    try {
      while (wanted > 1 && std::ssize(lanes) < wanted) {
        own.threads = ceil_div(resolve_threads(job_.execution.threads), wanted);
        VolumeWork work = method_.plan(channel, own);
        if (!work) return {};
        lanes.push_back({std::move(work), Array(shape_)});
      }
    } catch (const MemoryError&) {
      return {};
    }
    return lanes;
  }

  /// Whether it has done the rest of a channel, from its second volume on.
  bool runs_in_lanes(std::int64_t first) {
    const std::vector<Lane> lanes = make_lanes(first / times_);
    if (lanes.empty()) return false;
    reading_ = {};
    const auto work_on = [&](BlockTask& task) {
      const std::int64_t index = first + task.index;
      const Lane& lane = lanes[task.lane];
      const Array input = series_.reader_->read(volume_at(index), Box::whole(shape_), 1);
      with_context(name_of(index), [&] {
        lane.work(volume_at(index), input, lane.result, [&](int /*done*/, int /*total*/) { task.check(); });
      });
      write(index, Box::whole(shape_).origin, lane.result);
    };
    Worker worker{.work = work_on, .lanes = static_cast<int>(lanes.size())};
    run_pass(BlockGrid({times_ - 1}, {1}, {1}), {&worker, 1},
             [&](int done, int /*total*/) { progress_of(first + done)(0, 1); });
    return true;
  }

  /// A plane at a time, unless the result is reshaped from whole volumes.
  void copy(std::int64_t index) {
    if (writing_.valid()) writing_.get();
    reading_ = {};
    Box part = Box::whole(shape_);
    if (shape_.size() == 3 && !method_.reshape) part.shape[0] = 1;
    for (; part.origin[0] < shape_[0]; part.origin[0] += part.shape[0]) {
      write(index, part.origin, to_host(read(index, part)));
      progress_of(index)(static_cast<int>(part.origin[0]), static_cast<int>(shape_[0]));
    }
  }

  void streamed(std::int64_t index) {
    if (writing_.valid()) writing_.get();
    reading_ = {};
    results_ = {};
    const Source source{
        .shape = shape_, .dtype = info_.dtype, .read = [&](const Box& box) { return read(index, box); }};
    const Sink sink = [&](const Shape& origin, const ArrayView& part) { write(index, origin, part); };
    with_context(name_of(index),
                 [&] { method_.stream(volume_at(index), source, sink, job_.execution, progress_of(index)); });
  }

  Series& series_;
  const Method& method_;
  Job& job_ = series_.job_;
  const io::ImageInfo& info_ = series_.info_;
  Shape shape_ = info_.volume_shape();
  std::int64_t times_ = info_.size('T');
  std::int64_t count_ = times_ * info_.size('C');
  Figure figure_;
  std::mutex drawing_;
  VolumeWork work_;
  std::array<Array, 2> results_;
  std::atomic<bool> is_over_ = false;
  // Last, so that their threads end before what they use.
  std::future<Array> reading_;
  std::future<void> writing_;
  std::future<void> scanning_;
};

Series::Series(Job& job, const Input& image, const ImageOptions& options, const Storage& storage)
    : job_(job),
      path_(image.name()),
      output_(job, storage),
      reader_(job.open_chosen(image, options)),
      info_(calibrated(reader_->info(), options)) {}

Source Series::source(io::VolumeIndex volume) const {
  return {.shape = info_.volume_shape(), .dtype = info_.dtype, .read = [this, volume](const Box& box) {
            return reader_->read(volume, box, job_.execution.threads);
          }};
}

std::string Series::name_of(io::VolumeIndex volume, bool with_time) const {
  if (!with_time)
    return path_.string() + (info_.size('C') > 1 ? formatted(", channel {},", volume.channel) : "");
  const bool is_series = info_.size('T') * info_.size('C') > 1;
  return path_.string() +
         (is_series ? formatted(", time point {} of channel {}", volume.time, volume.channel) : "");
}

Figure Series::blank_figure(const Method& method) const {
  const io::ImageInfo& result = method.reshape ? method.reshape->output : info_;
  Figure figure{.title =
                    formatted("{}{}", path_.filename(), info_.size('T') > 1 ? ", first time point" : "")};
  for (std::int64_t channel = 0;
       job_.plots() && channel < std::min<std::int64_t>(info_.size('C'), kMostChannelsDrawn); ++channel) {
    const std::string label = info_.size('C') > 1 ? formatted(", {}", channel_label(info_, channel)) : "";
    figure.rows.push_back({{"Before" + label, Projection(info_.volume_shape()), info_.voxel_size},
                           {"After" + label, Projection(result.volume_shape()), result.voxel_size}});
  }
  return figure;
}

VolumeWork Series::plan_in_memory(const Method& method, std::int64_t channel, std::int64_t volumes) const {
  Execution execution = job_.execution;
  const auto buffers =
      static_cast<double>(volumes * element_count(info_.volume_shape()) * (size_of(info_.dtype) + 4));
  execution.memory_in_use = std::llround(buffers + (method.reshape ? method.reshape->bytes_per_volume : 0));
  const double room =
      execution.memory_limit > 0 ? static_cast<double>(execution.memory_limit) : free_memory(Device::cpu());
  // Whole volumes in memory are of no use if they leave the blocks little of it.
  if (!method.plan || (method.stream && !method.is_slow && buffers > room / 3)) return nullptr;
  return method.plan(channel, execution);
}

Json Series::run(const Method& method) {
  Sharing* sharing = job_.sharing();
  const Figure figure = sharing != nullptr ? run_shared(method, *sharing) : Run(*this, method).all();
  Json report{{"input", path_.string()}};
  report.update(output_.commit());
  job_.plot(figure);
  return report;
}

}  // namespace wavefold::workflows
