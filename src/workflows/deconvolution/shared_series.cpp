// A series on a cluster. A part is a volume, or a block of one that must stream.

#include <algorithm>
#include <map>

#include "workflows/deconvolution/series.hpp"

namespace wavefold::workflows {
namespace {

std::string notes_of(const PlanInfo& info) {
  return Json{info.path, info.padded_shape, info.blocks, info.block, info.overlap}.dump();
}

PlanInfo plan_from(std::string_view notes) {
  const Json all = Json::parse(notes);
  return {.device = {},
          .path = all[0],
          .padded_shape = all[1],
          .blocks = all[2],
          .block = all[3],
          .overlap = all[4]};
}

}  // namespace

class Series::SharedRun {
 public:
  SharedRun(Series& series, const Method& method, Sharing& sharing)
      : series_(series), method_(method), sharing_(sharing) {}

  Figure all() {
    if (sharing_.is_client()) series_.output_.start(method_.reshape ? method_.reshape->output : info_);
    if (method_.prepare) method_.prepare();
    cut();
    Figure figure = series_.blank_figure(method_);
    const auto row_of = [&](io::VolumeIndex volume) {
      return volume.time == 0 && volume.channel < std::ssize(figure.rows) ? &figure.rows[volume.channel]
                                                                          : nullptr;
    };
    sharing_.share(method_.activity, std::ssize(parts_), std::bind_front(&SharedRun::compute, this),
                   [&](std::int64_t index, std::string_view record) {
                     const io::VolumeIndex volume = parts_[index].volume;
                     if (record.starts_with(kNotes)) return take_notes(volume, record);
                     const auto [image, origin, voxels] = read_voxels(record);
                     series_.output_.write(volume, voxels, origin);
                     if (auto* row = row_of(volume)) (*row)[1].projection.add(voxels, origin);
                   });
    for (std::int64_t channel = 0; channel < std::ssize(figure.rows); ++channel) {
      for_each_plane({.channel = channel}, [&](const Shape& origin, const ArrayView& plane) {
        figure.rows[channel][0].projection.add(plane, origin);
      });
    }
    series_.plan_.workers = sharing_.devices();
    series_.plan_.device = series_.plan_.workers.back();
    if (method_.annotate) method_.annotate(figure);
    return figure;
  }

 private:
  /// Marks a record that has the plan and what the method has noted. Voxels start with their image, which is
  /// 0.
  static constexpr char kNotes = 'N';

  struct Part {
    io::VolumeIndex volume;
    std::optional<std::int64_t> block{};
    Shape window{};
  };

  [[nodiscard]] bool is_copied(std::int64_t channel) const {
    return std::ranges::count(method_.copied_channels, channel) > 0;
  }

  void put_notes(const Sharing::Put& put) const {
    put(formatted("{}{}\n", kNotes, notes_of(series_.plan_)) + (method_.notes ? method_.notes() : ""));
  }

  void take_notes(io::VolumeIndex volume, std::string_view record) const {
    const std::size_t end = record.find('\n');
    series_.plan_ = plan_from(record.substr(1, end - 1));
    if (method_.take_notes) method_.take_notes(volume, record.substr(end + 1));
  }

  /// A worker says which channels must stream, and then each of their volumes is looked at, and not computed.
  void cut() {
    const std::string streams = sharing_.once("planning", [&] {
      std::string each;
      for (std::int64_t channel = 0; channel < info_.size('C'); ++channel)
        each += is_copied(channel) || series_.plan_in_memory(method_, channel, 1) ? '0' : '1';
      return each;
    });
    std::vector<io::VolumeIndex> streamed;
    for (std::int64_t channel = 0; channel < info_.size('C'); ++channel) {
      for (std::int64_t time = 0; time < info_.size('T'); ++time) {
        const io::VolumeIndex volume{.time = time, .channel = channel};
        streams[channel] == '1' ? streamed.push_back(volume) : parts_.push_back({volume});
      }
    }
    sharing_.share(
        "inspecting", std::ssize(streamed),
        [&](std::int64_t index, const Sharing::Put& put) {
          stream({streamed[index], -1, job_.execution.block}, {});
          put_notes(put);
        },
        [&](std::int64_t index, std::string_view record) {
          take_notes(streamed[index], record);
          const PlanInfo& plan = series_.plan_;
          for (std::int64_t block = 0; block < plan.blocks; ++block)
            parts_.push_back(
                {streamed[index], block, plan.block.empty() ? job_.execution.block : plan.block});
          blocks_[{streamed[index].channel, streamed[index].time}] = plan.blocks;
        });
  }

  void for_each_plane(io::VolumeIndex volume, const Sink& sink, bool is_whole = false) const {
    Box part = Box::whole(shape_);
    if (shape_.size() == 3 && !is_whole) part.shape[0] = 1;
    for (; part.origin[0] < shape_[0]; part.origin[0] += part.shape[0])
      sink(part.origin, to_host(series_.source(volume).read(part)));
  }

  void stream(const Part& part, const Sink& sink) const {
    Execution execution = job_.execution;
    execution.only_block = part.block;
    if (part.block) execution.block = part.window;
    with_context(series_.name_of(part.volume),
                 [&] { method_.stream(part.volume, series_.source(part.volume), sink, execution, poll_); });
  }

  void compute(std::int64_t index, const Sharing::Put& put) {
    const Part& part = parts_[index];
    const Sink store = [&](const Shape& origin, const ArrayView& voxels) {
      put_voxels(put, 0, origin, voxels);
    };
    const Sink sink = [&](const Shape& origin, const ArrayView& voxels) {
      method_.reshape ? method_.reshape->apply(origin, voxels, store) : store(origin, voxels);
    };
    if (is_copied(part.volume.channel)) return for_each_plane(part.volume, sink, method_.reshape.has_value());
    if (part.block) {
      stream(part, sink);
      require(series_.plan_.blocks == blocks_.at({part.volume.channel, part.volume.time}),
              "the workers cut {} differently; give them all one `memory_limit`",
              series_.name_of(part.volume));
      return;
    }
    if (std::exchange(planned_, part.volume.channel) != part.volume.channel) {
      work_ = nullptr;
      work_ = series_.plan_in_memory(method_, planned_, 1);
    }
    try {
      if (work_) in_memory(part.volume, sink);
    } catch (const MemoryError&) {
      if (!method_.streams_if_short) throw;
      work_ = nullptr;
    }
    if (!work_) stream(part, sink);
    put_notes(put);
  }

  void in_memory(io::VolumeIndex volume, const Sink& sink) const {
    const Box whole = Box::whole(shape_);
    const Array result(shape_);
    with_context(series_.name_of(volume),
                 [&] { work_(volume, series_.source(volume).read(whole), result, poll_); });
    sink(whole.origin, result);
  }

  Series& series_;
  const Method& method_;
  Sharing& sharing_;
  Job& job_ = series_.job_;
  const io::ImageInfo& info_ = series_.info_;
  Shape shape_ = info_.volume_shape();
  ProgressCallback poll_ = job_.progress(method_.activity);
  std::vector<Part> parts_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> blocks_;  ///< By channel and time.
  std::int64_t planned_ = -1;                                             ///< The channel of `work_`.
  VolumeWork work_;
};

Figure Series::run_shared(const Method& method, Sharing& sharing) {
  return SharedRun(*this, method, sharing).all();
}

}  // namespace wavefold::workflows
