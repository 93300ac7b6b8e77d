#include "workflows/compare/pick_table.hpp"

#include <map>

namespace wavefold::workflows {
namespace {

/// RELION 4 counts in the pixels of the unbinned images.
double unbinned_pixel_size(const SearchedTomogram& tomogram, const MatchOptions& options) {
  const auto size =
      options.coordinate_size || !tomogram.tilts ? options.coordinate_size : tomogram.tilts->pixel_size;
  require_usage(
      size > 0,
      "RELION 4 needs the size of an unbinned pixel: give `coordinate_size`, or `tilts` that state it");
  return size.value_or(0);
}

void set_place(PoseTable& table, std::size_t row, compare::Vector position, const SearchedTomogram& tomogram,
               std::optional<double> pixel_size, const MatchOptions& options) {
  const PicksFor layout = options.picks_for;
  for (double& part : position)
    part *= layout == PicksFor::relion4 ? pixel_size.value_or(1) / unbinned_pixel_size(tomogram, options) : 1;
  layout == PicksFor::relion5
      ? table.set_centered_position(row, position, tomogram.file.shape(), pixel_size.value_or(1))
      : table.set_position(row, position);
  io::StarBlock& block = table.block();
  if (pixel_size && layout != PicksFor::relion4) {
    block.set(row,
              layout == PicksFor::relion3 ? "rlnDetectorPixelSize"
              : layout == PicksFor::warp  ? "rlnPixelSize"
                                          : "rlnTomoTiltSeriesPixelSize",
              *pixel_size);
  }
  if (layout == PicksFor::relion3) return block.set(row, "rlnMicrographName", tomogram.name);
  if (layout == PicksFor::warp) return block.set(row, "rlnMicrographName", tomogram.series + ".tomostar");
  block.set(row, "rlnTomoName", tomogram.series);
}

/// One group for each set of optics.
class OpticsGroups {
 public:
  OpticsGroups(double pixel_size, std::int64_t box) : pixel_size_(pixel_size), box_(box) {}

  std::string number_for(const SearchedTomogram& tomogram, const MatchOptions& options) {
    const compare::TiltSeries usual{};
    const io::TiltFile stated = tomogram.tilts.value_or(io::TiltFile{});
    const bool is_unbinned = options.picks_for == PicksFor::relion4;
    const std::array values{stated.voltage.value_or(usual.voltage),
                            stated.spherical_aberration.value_or(usual.spherical_aberration),
                            stated.amplitude_contrast.value_or(usual.amplitude_contrast),
                            is_unbinned ? unbinned_pixel_size(tomogram, options) : pixel_size_};
    const std::size_t row = rows_.try_emplace(values, rows_.size()).first->second;
    block.set(row, "rlnOpticsGroup", formatted("{}", row + 1));
    block.set(row, "rlnOpticsGroupName", formatted("opticsGroup{}", row + 1));
    for (std::size_t i = 0;
         const char* label : {"rlnVoltage", "rlnSphericalAberration", "rlnAmplitudeContrast",
                              is_unbinned ? "rlnTomoTiltSeriesPixelSize" : "rlnImagePixelSize"})
      block.set(row, label, values.at(i++));
    if (!is_unbinned) {
      block.set(row, "rlnImageSize", formatted("{}", box_));
      block.set(row, "rlnImageDimensionality", engine::extent_of(tomogram.file.shape()).z > 1 ? "3" : "2");
    }
    return block.rows[row].front();
  }

  io::StarBlock block{.name = "optics", .labels = {}};

 private:
  double pixel_size_;
  std::int64_t box_;
  std::map<std::array<double, 4>, std::size_t> rows_;
};

}  // namespace

void require_pick_layout(const SearchedTomogram& tomogram, const Maps& maps, const MatchOptions& options) {
  if (options.picks_for == PicksFor::relion3) return;
  require_usage(options.convention == compare::Convention::relion,
                "RELION 4, RELION 5 and Warp need RELION's angles, not another `convention`");
  static_cast<void>(maps.pixel_size_for(options.picks_for == PicksFor::relion5 ? "RELION 5" : "`picks_for`"));
  if (options.picks_for == PicksFor::relion4) unbinned_pixel_size(tomogram, options);
}

std::vector<io::StarBlock> pick_blocks(std::span<const SearchedTomogram> tomograms, const Maps& maps,
                                       std::int64_t box, const MatchOptions& options) {
  std::vector<std::pair<const SearchedTomogram*, compare::Pick>> rows;
  for (const SearchedTomogram& tomogram : tomograms) {
    for (const compare::Pick& pick : tomogram.search.picks.kept) rows.emplace_back(&tomogram, pick);
  }
  // Without picks, a row that is then dropped gives the table its columns.
  const std::size_t count = rows.size();
  if (count == 0)
    rows.emplace_back(&tomograms.front(), compare::Pick{.position = {}, .rotation = compare::kIdentity});
  PoseTable table;
  std::vector<compare::Pose> poses;
  for (const auto& [tomogram, pick] : rows) {
    set_place(table, poses.size(), pick.position, *tomogram, maps.pixel_size(), options);
    poses.push_back({.rotation = pick.rotation});
  }
  table.set_poses(poses, options.convention, maps.pixel_size());
  const bool has_optics =
      maps.pixel_size() && (options.picks_for == PicksFor::relion3 || options.picks_for == PicksFor::relion4);
  OpticsGroups optics(maps.pixel_size().value_or(0), box);
  io::StarBlock& block = table.block();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto& [tomogram, pick] = rows[row];
    const compare::Picks& picks = tomogram->search.picks;
    block.set(row, "rlnLCCmax", pick.score);
    block.set(row, "rlnCutOff", picks.cutoff);
    block.set(row, "rlnSearchStd", picks.noise);
    if (has_optics) block.set(row, "rlnOpticsGroup", optics.number_for(*tomogram, options));
    block.set(row, kSignificanceLabel, pick.significance);
    block.set(row, kContrastLabel, compare::kContrasts.name(picks.contrast));
    block.set(row, kCtfLabel, compare::kCtfs.name(picks.ctf));
  }
  block.rows.resize(count);
  return has_optics ? std::vector{optics.block, block} : std::vector{block};
}

}  // namespace wavefold::workflows
