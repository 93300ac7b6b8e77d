#include <algorithm>
#include <cmath>

#include "io/axes.hpp"
#include "io/raw.hpp"
#include "workflows/compare/filters.hpp"
#include "workflows/compare/pose_table.hpp"

namespace wavefold::workflows {
namespace {

/// A map of the tomogram's size. It waits in a temporary file to be searched for peaks, and may be an output
/// too.
class SpilledMap {
 public:
  SpilledMap(const Path& name, io::ImageInfo info, MapOutput output)
      : info_(std::move(info)), output_(std::move(output)) {
    info_.dtype = DType::float32;
    layout_.strides = io::contiguous_strides(info_.shape);
    auto file = std::make_unique<io::TemporaryFile>(name);
    file->resize(element_count(info_.shape) * size_of(info_.dtype));
    file_ = file.get();
    map_ = {name, io::open_raw(std::move(file), info_, layout_)};
  }

  void write(const Shape& origin, const ArrayView& part) {
    io::write_raw(*file_, info_, layout_, {}, io::checked_box(info_, {}, {origin, part.shape}),
                  static_cast<const std::byte*>(part.data));
    output_.write(part, origin);
  }
  void commit() { output_.commit(); }
  [[nodiscard]] Source source() const { return map_.source(); }
  [[nodiscard]] float at(const compare::Peak& peak) const {
    const Shape origin(peak.position.rend() - std::ssize(info_.shape), peak.position.rend());
    return *map_.reader->read({}, {origin, Shape(origin.size(), 1)}, 1).data();
  }

 private:
  io::ImageInfo info_;
  MapOutput output_;
  io::RawLayout layout_;
  const io::File* file_;  ///< The reader owns it.
  MapFile map_;
};

void choose_rotations(Job& job, const MatchOptions& options, compare::MatchOptions& method) {
  if (!options.rotations.empty()) {
    require_usage(!method.step, "`rotations` takes the place of `step`");
    job.protect(options.rotations);
    method.rotations = read_rotations(options.rotations, options.convention);
  } else if (method.step == 0) {
    method.step.reset();
    method.rotations = {compare::kIdentity};
  }
}

std::optional<Source> open_region(Maps& maps, const Input& mask, const MapFile& tomogram) {
  if (mask.empty()) return std::nullopt;
  const MapFile file = maps.open_weights(mask);
  require_same_shape(tomogram, file);
  return file.source();
}

std::string rotations_text(const std::vector<compare::Matrix>& rotations, compare::Convention convention) {
  std::string text;
  for (const compare::Matrix& rotation : rotations) {
    const auto [first, middle, last] = compare::stored_as({.rotation = rotation}, convention).angles;
    text += formatted("{:.6f} {:.6f} {:.6f}\n", first, middle, last);
  }
  return text;
}

struct Picks {
  compare::Search search;
  compare::PeakOptions picking;
  std::vector<compare::Peak> peaks;
};

PoseTable table_of(const Picks& picks, const SpilledMap& index, const MapFile& tomogram,
                   std::optional<double> pixel_size, const MatchOptions& options) {
  // Without picks, a row that is then dropped gives the table its columns.
  const std::vector<compare::Peak> rows = picks.peaks.empty() ? std::vector<compare::Peak>(1) : picks.peaks;
  PoseTable table;
  std::vector<compare::Pose> poses;
  for (const compare::Peak& peak : rows) {
    compare::Vector position{};
    std::ranges::copy(peak.position, position.begin());
    table.set_position(poses.size(), position, io::stem_under_gzip(tomogram.name()), tomogram.shape(),
                       pixel_size, options.relion == 5);
    poses.push_back({.rotation = picks.search.rotations.at(std::lround(index.at(peak)))});
  }
  table.set_poses(poses, options.convention, pixel_size);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    table.block().set(row, "rlnLCCmax", rows[row].score);
    table.block().set(row, "rlnCutOff", picks.picking.cutoff);
    table.block().set(row, "rlnSearchStd", picks.search.sigma);
  }
  table.block().rows.resize(picks.peaks.size());
  return table;
}

Report report_of(Job& job, const Picks& picks) {
  const auto& [search, picking, peaks] = picks;
  Json listed = Json::array();
  for (const compare::Peak& peak : peaks)
    listed.push_back({{"position_xyz", peak.position}, {"score", peak.score}});
  const std::string scores = peaks.empty() ? ""
                                           : formatted(", with scores from {:.3g} down to {:.3g}",
                                                       peaks.front().score, peaks.back().score);
  return job.finish(
      {{"output", json_of(job.output)},
       {"picks", peaks.size()},
       {"peaks", listed},
       {"cutoff", picking.cutoff},
       {"sigma", search.sigma},
       {"radius", picking.radius},
       {"rotations", search.rotations.size()},
       {"rotate_mask", search.rotated_mask},
       {"workers", json_of(search.workers)},
       {"blocks", search.blocks},
       {"seconds", job.seconds()}},
      formatted("Wrote {} to {}{}\ncut-off  {:.3g} (the scores' RMS is {:.3g})\ntime     {} for {} on {}",
                counted(std::ssize(peaks), "pick"), job.output_text(), scores, picking.cutoff, search.sigma,
                duration_text(job.seconds()), counted(std::ssize(search.rotations), "rotation"),
                search.workers[0].name()));
}

}  // namespace

Report match(const Input& tomogram, const MatchOptions& options, const Execution& execution,
             const StageCallback& progress) {
  MatchOptions own = options;
  Job job(own, execution, progress);
  require_usage(options.relion != 5 || options.convention == compare::Convention::relion,
                "`relion=5` needs RELION's angles, not another `convention`");
  Maps maps(job, options.maps);
  const MapFile volume = maps.open(tomogram);
  const MapFile particle = maps.open(options.particle);
  maps.require_cubic();
  if (options.relion == 5) static_cast<void>(maps.pixel_size_for("RELION 5"));
  settle_filter(job, maps, options.filtering, own.method.filter);
  compare::MatchOptions method = own.method;
  maps.read_mask(options.mask, method.mask, particle);
  choose_rotations(job, options, method);
  const std::optional<Source> region = open_region(maps, options.tomogram_mask, volume);

  TextOutput output(job, job.output);
  TextOutput rotations(job, options.save_rotations);
  io::ImageInfo info = maps.info_for(volume.shape(), &volume);
  SpilledMap score(volume.name(), info, maps.start(options.save_score, info));
  info.dtype = DType::float32;
  SpilledMap index(volume.name(), info, maps.start(options.save_index, info));
  job.start_plot();

  Panel panel{volume.name().filename(), Projection(volume.shape()), info.voxel_size};
  std::mutex drawing;
  const Sink to_score = [&](const Shape& origin, const ArrayView& part) {
    score.write(origin, part);
    const std::scoped_lock lock(drawing);
    if (job.plots()) panel.projection.add(part, origin);
  };
  const Sink to_index = [&](const Shape& origin, const ArrayView& part) { index.write(origin, part); };
  Picks picks;
  const compare::Search& search = picks.search =
      compare::match_template(volume.source(), maps.read(particle), to_score, to_index, method, region,
                              job.execution, job.progress("matching"));
  picks.picking = {options.radius.value_or(search.radius),
                   options.cutoff.value_or(search.cutoff(options.false_positives)),
                   options.limit.value_or(INT64_MAX)};
  picks.peaks = compare::find_peaks(score.source(), picks.picking, job.execution.warning);

  const PoseTable table = table_of(picks, index, volume, maps.pixel_size(), options);
  output.write(table.star());
  if (job.output.empty()) job.keep("result", table.blocks());
  if (!options.save_rotations.empty()) rotations.write(rotations_text(search.rotations, options.convention));
  score.commit();
  index.commit();
  for (const compare::Peak& peak : picks.peaks) panel.marks.push_back({peak.position, picks.picking.radius});
  job.plot(Figure{.title = counted(std::ssize(picks.peaks), "pick"),
                  .rows = {{panel}},
                  .caption = "Maximum projections of the score"});
  return report_of(job, picks);
}

}  // namespace wavefold::workflows
