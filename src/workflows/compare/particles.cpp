#include "workflows/compare/particles.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "blocks/ends.hpp"
#include "core/elements.hpp"
#include "core/numbers.hpp"
#include "core/statistics.hpp"
#include "io/text_file.hpp"
#include "workflows/compare/pick_table.hpp"
#include "workflows/compare/tomogram_names.hpp"

namespace wavefold::workflows {
namespace {

std::int64_t volumes_in(const MapFile& file) { return file.reader->info().size('T'); }

/// A box that may reach outside, where it has the mean of the rest.
Array cut_box(const MapFile& tomogram, const Box& box) {
  const Box inside = blocks::clipped(box, tomogram.shape());
  Array part = tomogram.reader->read({}, inside, 1);
  if (inside.shape == box.shape) return part;
  Array whole(box.shape);
  std::fill_n(whole.data(), whole.size(),
              static_cast<float>(compare::stats(part, {}, {.device = Device::cpu()}).mean));
  const engine::Extent size = engine::extent_of(box.shape);
  const engine::Extent own = engine::extent_of(inside.shape);
  const engine::Extent first =
      per_axis(std::minus{}, engine::corner_of(inside.origin), engine::corner_of(box.origin));
  for (std::int64_t row = 0; row < std::int64_t{own.z} * own.y; ++row)
    read_row(part, row,
             whole.data() + ((first.z + row / own.y) * size.y + first.y + row % own.y) * size.x + first.x);
  return whole;
}

}  // namespace

ParticleSet::ParticleSet(Job& job, Maps& maps, const std::vector<Input>& inputs, PickOptions picks,
                         const Shape& box)
    : job_(job), maps_(maps), picks_(std::move(picks)) {
  require_usage(!inputs.empty(), "`particles` is required");
  const bool has_table = std::ranges::any_of(inputs, is_star, &Input::path);
  require_usage(!has_table || inputs.size() == 1, "a STAR file must be the only one of `particles`");
  require_usage(picks_.tomogram_names.empty() || is_cut(), "`tomogram_name` needs `tomogram`");
  require_usage(has_table || picks_.tomograms.empty(), "`tomogram` needs a STAR file with picks");
  if (!has_table) {
    list_volumes(inputs);
    return;
  }
  job_.protect(inputs[0].path());
  table_ = PoseTable(inputs[0].path());
  io::StarBlock& block = table_.block();
  const auto all = std::exchange(block.rows, {});
  const auto rank = block.column("rank");
  std::ranges::copy_if(all, std::back_inserter(block.rows), [&](const auto& row) {
    return !rank || row[*rank].empty() || number_in(row[*rank]) == 1;
  });
  block.erase("rank");
  if (table_.size() == 0) io::fail(table_.path(), "no particle has the rank 1");
  picks_.tomograms.empty() ? find_images() : find_in_tomograms(box);
}

const MapFile& ParticleSet::reach(const Input& file) {
  if (open_.input != file) open_ = is_cut() ? maps_.open(file) : maps_.open_stack(file);
  return open_;
}

void ParticleSet::add_volume(Place place) {
  const MapFile& file = reach(place.file);
  if (file.reader->info().size('C') > 1)
    io::fail(file.name(), "it has several channels, but a particle has one");
  if (places_.empty()) shape_ = file.shape();
  if (file.shape() != shape_)
    io::fail(file.name(), "it is {}, but {} is {}", shape_text(file.shape()), places_[0].file.name(),
             shape_text(shape_));
  place.row = places_.size();
  places_.push_back(std::move(place));
}

void ParticleSet::list_volumes(const std::vector<Input>& inputs) {
  for (const Input& input : inputs) {
    const std::int64_t volumes = volumes_in(reach(input));
    for (std::int64_t volume = 0; volume < volumes; ++volume) {
      table_.block().set(table_.size(), "rlnImageName",
                         formatted("{}{}", volumes > 1 ? formatted("{}@", volume + 1) : "", input.name()));
      add_volume({input, volume});
    }
  }
}

// RELION's names start from the project's folder, and other programs' from the table's.
Path ParticleSet::path_in_table(const std::string& name) const {
  io::require_local(name, table_.path());
  const Path beside = table_.path().parent_path() / name;
  return !exists(Path(name)) && exists(beside) ? beside : Path(name);
}

Path ParticleSet::listed_file(std::int64_t index, std::string_view label) const {
  const std::string name = table_.text(row_of(index), label);
  if (name.empty()) io::fail(table_.path(), "particle {} has no {}, but others do", row_of(index) + 1, label);
  return path_in_table(name.ends_with(":mrc") ? name.substr(0, name.size() - 4) : name);
}

void ParticleSet::find_images() {
  if (!table_.block().has("rlnImageName")) {
    io::fail(table_.path(), "{}",
             table_.has_positions() ? "it lists picks, so `tomogram` is needed"
                                    : "it has neither rlnImageName nor coordinates");
  }
  for (std::size_t row = 0; row < table_.size(); ++row) {
    const std::string name = table_.text(row, "rlnImageName");
    const auto at = name.find_first_not_of("0123456789");
    const bool is_numbered = at > 0 && at < 10 && name[at] == '@';
    const Place place{.file = path_in_table(is_numbered ? name.substr(at + 1) : name),
                      .volume = is_numbered ? std::stoi(name) - 1 : 0};
    const std::int64_t volumes = volumes_in(reach(place.file));
    if (place.volume < 0 || place.volume >= volumes || (!is_numbered && volumes > 1))
      io::fail(table_.path(), "\"{}\" names none of that file's {}", name, counted(volumes, "volume"));
    if (const auto stated = table_.length(row, "rlnImagePixelSize")) maps_.agree_with(table_.path(), *stated);
    add_volume(place);
  }
}

double ParticleSet::coordinate_unit(std::size_t row) {
  const auto size = picks_.coordinate_size ? picks_.coordinate_size : table_.coordinate_size(row);
  if (!size) {
    // That is the size of extracted particles, which may or may not be the coordinates' too.
    const auto images = table_.length(row, "rlnImagePixelSize");
    const double own = maps_.pixel_size().value_or(images.value_or(1));
    if (images && std::abs(*images / own - 1) >= 1e-3)
      io::fail(table_.path(),
               "it does not state the unit of its coordinates, which may be its rlnImagePixelSize of {} Å or "
               "the tomogram's {} Å; give `coordinate_size`",
               *images, own);
    return 1;
  }
  if (!maps_.pixel_size() && !picks_.coordinate_size) maps_.agree_with(table_.path(), *size);
  const double pixel_size = maps_.pixel_size_for("`coordinate_size`");
  if (std::abs(*size / pixel_size - 1) < 1e-3) return 1;
  if (!picks_.coordinate_size)
    job_.warn(
        formatted("{}: its coordinates are taken in its pixels of {} Å, and scaled to the tomogram's of {} "
                  "Å; `coordinate_size` says otherwise",
                  table_.path(), *size, pixel_size));
  return *size / pixel_size;
}

void ParticleSet::place_box(Place& place, const Shape& box, bool are_fractions) {
  const Shape whole = reach(place.file).shape();
  shape_ = box.size() == 1 ? Shape(whole.size(), box[0]) : box;
  if (shape_.size() != whole.size())
    io::fail(open_.name(), "it is {}, so no box of {} can be cut", shape_text(whole), shape_text(box));
  const engine::Extent size = engine::extent_of(whole);
  compare::Vector unit{1.0 * size.x, 1.0 * size.y, 1.0 * size.z};
  if (!are_fractions) unit.fill(table_.is_centered(place.row) ? 1 : coordinate_unit(place.row));
  const compare::Vector position = table_.position(place.row, whole, maps_, unit);
  place.corner.resize(whole.size());
  for (std::size_t i = 0, axis = whole.size() - 1; i < whole.size(); ++i, --axis) {
    const double center = std::floor(position[i] + 0.5);
    if (center < 0 || center >= static_cast<double>(whole[axis])) {
      io::fail(table_.path(), "particle {} is at x, y, z = {}, {}, {}, outside the {} voxels (z, y, x) of {}",
               place.row + 1, position[0], position[1], position[2], shape_text(whole), open_.name());
    }
    place.corner[axis] = std::llround(center) - shape_[axis] / 2;
    place.remainder[i] = position[i] - center;
  }
}

void ParticleSet::find_in_tomograms(const Shape& box) {
  if (!table_.has_positions()) io::fail(table_.path(), "it has no coordinates for `tomogram`");
  require_usage(!box.empty(), "`tomogram` needs `box`");
  const TomogramNames names(picks_.tomograms, picks_.tomogram_names);
  std::map<std::string, std::size_t> first_rows;
  for (std::size_t row = 0; row < table_.size(); ++row)
    first_rows.try_emplace(table_.tomogram_name(row), row);
  std::map<std::string, std::size_t> tomograms;
  for (const auto& [name, row] : first_rows)
    tomograms[name] = names.find(job_, table_.path(), row + 1, name, first_rows.size() == 1);
  for (std::size_t row = 0; row < table_.size(); ++row) {
    const std::size_t number = tomograms[table_.tomogram_name(row)];
    places_.push_back(
        {.file = picks_.tomograms[number], .volume = static_cast<std::int64_t>(number), .row = row});
  }
  std::ranges::sort(places_, {}, [](const Place& place) { return std::pair(place.volume, place.row); });
  const bool are_fractions = !picks_.coordinate_size && table_.has_fractions();
  for (Place& place : places_) place_box(place, box, are_fractions);
}

bool ParticleSet::is_inverted(std::size_t row) const {
  return table_.text(row, kContrastLabel) == "inverted";
}

std::string ParticleSet::series_of(std::int64_t index) const {
  const std::string name = table_.tomogram_name(row_of(index));
  return name.empty() && is_cut()
             ? TomogramNames(picks_.tomograms, picks_.tomogram_names).series(places_[index].volume)
             : io::series_name(name);
}

Array ParticleSet::read(const Place& place) {
  const MapFile& file = reach(place.file);
  Array voxels =
      is_cut() ? cut_box(file, {place.corner, shape_}) : file.reader->read({.time = place.volume}, 1);
  const Execution host{.device = Device::cpu(), .threads = 1};
  if (scalings_.contains(place.volume)) voxels = compare::normalize(voxels, scalings_.at(place.volume), host);
  return is_inverted(place.row) == is_inverted() ? voxels : compare::normalize(voxels, {0, -1}, host);
}

std::vector<double> ParticleSet::match_scales() {
  constexpr std::size_t kEnoughBoxes = 5;
  if (!is_cut() || places_.front().volume == places_.back().volume) return {};
  std::map<std::int64_t, std::array<std::vector<double>, 2>> samples;  // the boxes' means and deviations
  for (const Place& place : places_) {
    if (samples.contains(place.volume) && samples[place.volume][0].size() == kEnoughBoxes) continue;
    const auto [mean, variance] = compare::stats(cut_box(reach(place.file), {place.corner, shape_}), {},
                                                 {.device = Device::cpu(), .threads = 1});
    if (variance <= 0 || !std::isfinite(variance)) continue;
    auto& [means, deviations] = samples[place.volume];
    means.push_back(mean);
    deviations.push_back(std::sqrt(variance));
  }
  if (samples.empty()) return {};
  const auto& [first_means, first_deviations] = samples.begin()->second;
  std::vector<double> factors(picks_.tomograms.size(), 1);
  for (const auto& [tomogram, own] : samples) {
    const double factor = factors[tomogram] = median(first_deviations) / median(own[1]);
    scalings_[tomogram] = {.mean = median(own[0]) - median(first_means) / factor, .divisor = 1 / factor};
  }
  if (const auto [least, most] = std::ranges::minmax(factors); most > 2 * least) return factors;
  scalings_.clear();
  return {};
}

// A volume in a file is a tomogram of its own. Arrays have no names that could tell them apart.
std::vector<compare::Particles::Place> ParticleSet::centers() const {
  std::map<std::pair<Path, std::int64_t>, std::int64_t> volumes;
  std::vector<compare::Particles::Place> centers;
  for (const Place& place : places_) {
    const bool is_array = !is_cut() && place.file.path().empty();
    const std::pair key{place.file.path().lexically_normal(), is_array ? std::ssize(centers) : place.volume};
    const engine::Extent corner = engine::corner_of(place.corner);
    centers.push_back({volumes.try_emplace(key, std::ssize(volumes)).first->second,
                       {1.0 * corner.x, 1.0 * corner.y, 1.0 * corner.z}});
  }
  return centers;
}

compare::Particles ParticleSet::particles() {
  return {.shape = shape_,
          .count = std::ssize(places_),
          .read = [this](std::int64_t index, Array& storage) -> ArrayView {
            return storage = read(places_[index]);
          },
          .name = [this](std::int64_t index) { return formatted("particle {}", row_of(index) + 1); },
          .places = centers()};
}

// RELION turns the subtomograms that it makes by their own angles, but a box from a tomogram is not turned.
std::vector<compare::Pose> ParticleSet::poses() const {
  std::vector<compare::Pose> poses;
  for (const Place& place : places_) {
    compare::Pose& pose = poses.emplace_back(table_.pose(place.row, maps_));
    const compare::Matrix frame = is_cut() ? table_.subtomogram_frame(place.row) : compare::kIdentity;
    pose.rotation = compare::product(frame, pose.rotation);
    std::ranges::transform(compare::product(frame, pose.shift), place.remainder, pose.shift.begin(),
                           std::plus{});
    for (const char* label : {"rlnLCCmax", "score"}) {
      if (const std::string text = table_.text(place.row, label); !text.empty())
        pose.score = number_in(text).value_or(NAN);
    }
    pose.significance = table_.number(place.row, kSignificanceLabel).value_or(INFINITY);
  }
  return poses;
}

PoseTable ParticleSet::table_with(const std::vector<std::vector<compare::Pose>>& poses,
                                  compare::Convention convention) const {
  PoseTable table = table_;
  if (is_cut() && convention != compare::Convention::relion) table.drop_subtomogram_frames();
  io::StarBlock& block = table.block();
  const auto given = std::exchange(block.rows, {});
  std::vector<std::size_t> indices(places_.size());
  for (std::size_t index = 0; index < places_.size(); ++index) indices[places_[index].row] = index;
  std::vector<compare::Pose> all;
  std::vector<std::size_t> ranks;
  for (const std::size_t index : indices) {
    for (std::size_t rank = 0; rank < poses[index].size(); ++rank) {
      block.rows.push_back(given[places_[index].row]);
      ranks.push_back(rank + 1);
      const compare::Matrix back =
          is_cut() ? compare::transposed(table.subtomogram_frame(all.size())) : compare::kIdentity;
      compare::Pose& pose = all.emplace_back(poses[index][rank]);
      std::ranges::transform(pose.shift, places_[index].remainder, pose.shift.begin(), std::minus{});
      pose.rotation = compare::product(back, pose.rotation);
      pose.shift = compare::product(back, pose.shift);
    }
  }
  table.set_poses(all, convention, maps_.pixel_size());
  for (std::size_t row = 0; row < all.size(); ++row) {
    block.set(row, "score", all[row].score);
    if (all.size() > places_.size()) block.set(row, "rank", formatted("{}", ranks[row]));
  }
  return table;
}

}  // namespace wavefold::workflows
