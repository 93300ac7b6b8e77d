#include "workflows/compare/filters.hpp"

#include <algorithm>
#include <numeric>

namespace wavefold::workflows {
namespace {

/// The places of the angles in rising order.
std::vector<std::size_t> by_angle(const io::TiltFile& tilts) {
  std::vector<std::size_t> order(tilts.angles.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t image) { return std::pair(tilts.angles[image], image); });
  return order;
}

/// Takes what `tilts` lacks from another file of the same images.
void complete(io::TiltFile& tilts, const Path& name, const io::TiltFile& other, const Path& other_name) {
  if (other.angles.size() != tilts.angles.size())
    io::fail(other_name, "it has {}, but {} has {}", counted(std::ssize(other.angles), "tilt"), name,
             tilts.angles.size());
  // A correction of the specimen's own tilt moves both ends alike.
  const auto [ours, others] = std::pair(range_of(tilts), range_of(other));
  if (std::abs(ours.high - ours.low - (others.high - others.low)) > 6)
    io::fail(other_name, "its tilts run from {} to {}, but those of {} from {} to {}", others.low,
             others.high, name, ours.low, ours.high);
  const std::vector<std::size_t> own = by_angle(tilts);
  const std::vector<std::size_t> theirs = by_angle(other);
  for (const auto list : {&io::TiltFile::dose, &io::TiltFile::defocus}) {
    if (!(tilts.*list).empty()) continue;
    (tilts.*list).resize((other.*list).size());
    for (std::size_t i = 0; i < (other.*list).size(); ++i) (tilts.*list)[own[i]] = (other.*list)[theirs[i]];
  }
  for (const auto value : {&io::TiltFile::voltage, &io::TiltFile::spherical_aberration,
                           &io::TiltFile::amplitude_contrast, &io::TiltFile::pixel_size}) {
    if (!(tilts.*value)) tilts.*value = other.*value;
  }
  tilts.has_phase_plate = tilts.has_phase_plate || other.has_phase_plate;
}

}  // namespace

void settle_filter(Job& job, Maps& maps, const FilterOptions& options, compare::Filter& filter) {
  maps.read_weights(options.weight, filter.weight);
  std::optional<compare::TiltRange>& range = filter.tilt_range;
  require_usage(!range || options.tilts.empty(), "`tilts` takes the place of `tilt_range`");
  require_usage(range || !options.tilts.empty() || !options.flip_tilts,
                "`flip_tilts` needs `tilt_range` or `tilts`");
  for (const Path& path : options.tilts) job.protect(path);
  if (range && options.flip_tilts) range = compare::TiltRange{-range->high, -range->low};
  if (!options.low_pass && !options.high_pass) return;
  require_usage(!filter.band, "`band` takes the place of `low_pass` and `high_pass`");
  compare::Band& band = filter.band.emplace();
  if (options.low_pass) band.high = maps.pixel_size_for("`low_pass`") / *options.low_pass;
  if (options.high_pass) band.low = maps.pixel_size_for("`high_pass`") / *options.high_pass;
}

std::optional<io::TiltFile> read_series(Job& job, const FilterOptions& options, const std::string& series,
                                        bool has_several) {
  std::vector<Path> files = options.tilts;
  if (files.empty()) return {};
  if (has_several && files.size() > 1) {
    std::erase_if(files, [&](const Path& path) {  // a word may follow the name, as in TS_01_fid.tlt
      const std::string own = io::series_name(path.stem());
      const bool has_word = own.starts_with(series + "_") &&
                            own.find_first_of("0123456789", series.size()) == std::string::npos;
      return own != series && !has_word;
    });
    require(!files.empty(), "none of the {} files of `tilts`, such as {}, is named after the series \"{}\"",
            options.tilts.size(), options.tilts[0], series);
  }
  std::optional<io::TiltFile> all;
  for (const Path& path : files) {
    const io::TiltFile tilts = io::read_tilts(path, series);
    for (const Path& other : tilts.other_files) job.protect(other);
    all ? complete(*all, files[0], tilts, path) : void(all = tilts);
  }
  if (all && options.flip_tilts) std::ranges::transform(all->angles, all->angles.begin(), std::negate{});
  if (all && all->has_phase_plate && !std::exchange(all->defocus, {}).empty())
    job.warn(formatted("{} states a phase plate, whose CTF is not modelled, so the defoci are left out",
                       files[0]));
  return all;
}

void use_tilts(Job& job, const Maps& maps, const io::TiltFile& tilts, compare::Filter& filter) {
  if (tilts.dose.empty() && tilts.defocus.empty()) {
    filter.tilt_range = range_of(tilts);
    return;
  }
  compare::TiltSeries& series =
      filter.tilts.emplace(tilts.angles, tilts.dose, tilts.defocus, maps.pixel_size_for("`tilts`"));
  std::string assumed;
  const auto take = [&](const std::optional<double>& stated, double& value, std::string_view words) {
    value = stated.value_or(value);
    if (!stated) assumed += formatted("{}{} {}", assumed.empty() ? "" : ", ", value, words);
  };
  take(tilts.voltage, series.voltage, "kV");
  take(tilts.spherical_aberration, series.spherical_aberration, "mm of spherical aberration");
  take(tilts.amplitude_contrast, series.amplitude_contrast, "of amplitude contrast");
  if (!assumed.empty() && !tilts.defocus.empty() && filter.ctf != compare::Ctf::none)
    job.warn("`tilts` has defoci but not all of the optics, so these are assumed: " + assumed);
}

}  // namespace wavefold::workflows
