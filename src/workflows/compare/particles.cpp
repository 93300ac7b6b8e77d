#include "workflows/compare/particles.hpp"

#include <algorithm>
#include <cmath>

#include "blocks/ends.hpp"
#include "core/elements.hpp"
#include "core/numbers.hpp"
#include "io/text_file.hpp"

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
  std::ranges::copy_if(all, std::back_inserter(block.rows),
                       [&](const auto& row) { return !rank || number_in(row[*rank]) == 1; });
  block.erase("rank");
  if (table_.size() == 0) io::fail(table_.path(), "no particle has the rank 1");
  picks_.tomograms.empty() ? find_images() : find_in_tomograms(box);
}

const MapFile& ParticleSet::reach(const Input& file) {
  if (open_.input != file) open_ = maps_.open_stack(file);
  return open_;
}

void ParticleSet::add_volume(const Place& place) {
  const MapFile& file = reach(place.file);
  if (file.reader->info().size('C') > 1)
    io::fail(file.name(), "it has several channels, but a particle has one");
  if (places_.empty()) shape_ = file.shape();
  if (file.shape() != shape_)
    io::fail(file.name(), "it is {}, but {} is {}", shape_text(file.shape()), places_[0].file.name(),
             shape_text(shape_));
  places_.push_back(place);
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
    io::require_local(is_numbered ? name.substr(at + 1) : name, table_.path());
    Path path = is_numbered ? name.substr(at + 1) : name;
    // RELION's names start from the project's folder, and other programs' from the table's.
    if (const Path beside = table_.path().parent_path() / path; !exists(path) && exists(beside))
      path = beside;
    const Place place{.file = path, .volume = is_numbered ? std::stoi(name) - 1 : 0};
    const std::int64_t volumes = volumes_in(reach(place.file));
    if (place.volume < 0 || place.volume >= volumes || (!is_numbered && volumes > 1))
      io::fail(table_.path(), "\"{}\" names none of that file's {}", name, counted(volumes, "volume"));
    if (const auto stated = table_.length(row, "rlnImagePixelSize")) maps_.agree_with(table_.path(), *stated);
    add_volume(place);
  }
}

const Input& ParticleSet::tomogram_of(std::size_t row) const {
  const std::string name = table_.tomogram_name(row);
  // From the whole path to a prefixed name, as in RELION's rec_NAME.mrc.
  const auto likeness = [&](const Input& tomogram) {
    const Path& path = tomogram.name();
    const std::string stem = io::stem_under_gzip(path);
    if (absolute(path).lexically_normal().string().ends_with(
            "/" + Path(name).lexically_normal().relative_path().string()))
      return 3;
    if (stem == name || stem == io::stem_under_gzip(name)) return 2;
    return stem.ends_with("_" + name) ? 1 : 0;
  };
  const auto best = std::ranges::max_element(picks_.tomograms, {}, likeness);
  if (const int like = likeness(*best); like > 0) {
    const auto rival = std::ranges::find(best + 1, picks_.tomograms.end(), like, likeness);
    if (rival != picks_.tomograms.end())
      io::fail(table_.path(), "particle {} is in \"{}\", which may be {} or {}", row + 1, name, best->name(),
               rival->name());
    return *best;
  }
  if (picks_.tomograms.size() > 1 || name != table_.tomogram_name(0))
    io::fail(table_.path(), "particle {} is in \"{}\", but no `tomogram` has that name", row + 1, name);
  return picks_.tomograms[0];
}

double ParticleSet::coordinate_unit(std::size_t row) {
  const auto size = picks_.coordinate_size ? picks_.coordinate_size : table_.coordinate_size(row);
  if (!size) return 1;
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

void ParticleSet::find_in_tomograms(const Shape& box) {
  if (!table_.has_positions()) io::fail(table_.path(), "it has no coordinates for `tomogram`");
  require_usage(!box.empty(), "`tomogram` needs `box`");
  for (std::size_t row = 0; row < table_.size(); ++row) {
    const bool is_as_before = row > 0 && table_.tomogram_name(row) == table_.tomogram_name(row - 1);
    Place place{.file = is_as_before ? places_.back().file : tomogram_of(row)};
    if (open_.input != place.file) open_ = maps_.open(place.file);
    const Shape whole = open_.shape();
    shape_ = box.size() == 1 ? Shape(whole.size(), box[0]) : box;
    if (shape_.size() != whole.size())
      io::fail(open_.name(), "it is {}, so no box of {} can be cut", shape_text(whole), shape_text(box));
    const compare::Vector position = table_.position(row, whole, maps_, coordinate_unit(row));
    place.corner.resize(whole.size());
    for (std::size_t i = 0, axis = whole.size() - 1; i < whole.size(); ++i, --axis) {
      const double center = std::floor(position[i] + 0.5);
      if (center < 0 || center >= static_cast<double>(whole[axis])) {
        io::fail(table_.path(),
                 "particle {} is at x, y, z = {}, {}, {}, outside the {} voxels (z, y, x) of {}", row + 1,
                 position[0], position[1], position[2], shape_text(whole), open_.name());
      }
      place.corner[axis] = std::llround(center) - shape_[axis] / 2;
      place.remainder[i] = position[i] - center;
    }
    places_.push_back(place);
  }
}

Array ParticleSet::read(const Place& place) {
  if (place.corner.empty()) return reach(place.file).reader->read({.time = place.volume}, 1);
  if (open_.input != place.file) open_ = maps_.open(place.file);
  return cut_box(open_, {place.corner, shape_});
}

compare::Particles ParticleSet::particles() {
  return {.shape = shape_,
          .count = std::ssize(places_),
          .read = [this](std::int64_t index, Array& storage) -> ArrayView {
            return storage = read(places_[index]);
          }};
}

std::vector<compare::Pose> ParticleSet::poses() const {
  std::vector<compare::Pose> poses;
  for (std::size_t row = 0; row < places_.size(); ++row) {
    compare::Vector& shift = poses.emplace_back(table_.pose(row, maps_)).shift;
    std::ranges::transform(shift, places_[row].remainder, shift.begin(), std::plus{});
  }
  return poses;
}

PoseTable ParticleSet::table_with(const std::vector<std::vector<compare::Pose>>& poses,
                                  compare::Convention convention) const {
  PoseTable table = table_;
  io::StarBlock& block = table.block();
  block.rows.clear();
  std::vector<compare::Pose> all;
  std::vector<std::size_t> ranks;
  for (std::size_t row = 0; row < places_.size(); ++row) {
    for (std::size_t rank = 0; rank < poses[row].size(); ++rank) {
      block.rows.push_back(table_.block().rows[row]);
      ranks.push_back(rank + 1);
      compare::Vector& shift = all.emplace_back(poses[row][rank]).shift;
      std::ranges::transform(shift, places_[row].remainder, shift.begin(), std::minus{});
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
