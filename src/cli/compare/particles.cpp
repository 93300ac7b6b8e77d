#include "cli/compare/particles.hpp"

#include <algorithm>
#include <cmath>

#include "blocks/ends.hpp"
#include "core/elements.hpp"
#include "io/literals.hpp"

namespace wavefold::cli {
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

ParticleSet::ParticleSet(Job& job, Maps& maps, Arguments& arguments) : job_(job), maps_(maps) {
  const auto add_to = [](std::vector<Path>& paths) {
    return [&paths](const std::string& text) { paths.push_back(path_from(text)); };
  };
  arguments.add("PARTICLES", "",
                "Volumes or stacks of them; or one STAR file, with rlnImageName or with picks",
                add_to(paths_), Arguments::Count::list);
  arguments.add("--tomogram", "FILE", "Where the picks are; repeat it for several, named as in the STAR file",
                add_to(tomograms_), Arguments::Count::repeated);
  arguments.option("--coordinate-size", "LENGTH",
                   "The unit of rlnCoordinateX; by default the STAR file's pixel size, else the tomogram's",
                   coordinate_size_, angstroms_from);
}

void ParticleSet::open(const Shape& box) {
  if (paths_.empty()) throw UsageError("PARTICLES is required");
  const bool has_table = std::ranges::any_of(paths_, is_star);
  if (has_table && paths_.size() > 1) throw UsageError("a STAR file must be the only one of PARTICLES");
  if (!has_table && !tomograms_.empty()) throw UsageError("--tomogram needs a STAR file with picks");
  if (!has_table) return list_files();

  job_.protect(paths_[0]);
  table_ = PoseTable(paths_[0]);
  io::StarBlock& block = table_.block();
  const auto all = std::exchange(block.rows, {});
  const auto rank = block.column("rank");
  std::ranges::copy_if(all, std::back_inserter(block.rows),
                       [&](const auto& row) { return !rank || io::number_in(row[*rank]) == 1; });
  block.erase("rank");
  if (table_.size() == 0) io::fail(paths_[0], "no particle has the rank 1");
  tomograms_.empty() ? find_images() : find_in_tomograms(box);
}

const MapFile& ParticleSet::reach(const Path& file) {
  if (open_.path != file) open_ = {file, maps_.open_stack(file)};
  return open_;
}

void ParticleSet::list_files() {
  for (const Path& path : paths_) {
    const std::int64_t volumes = volumes_in(reach(path));
    for (std::int64_t volume = 0; volume < volumes; ++volume)
      table_.block().set(table_.size(), "rlnImageName",
                         concat(volumes > 1 ? concat(volume + 1, "@") : "", path.string()));
  }
  find_images();
}

void ParticleSet::find_images() {
  if (!table_.block().has("rlnImageName")) {
    io::fail(table_.path(), table_.has_positions() ? "it lists picks, so --tomogram is needed"
                                                   : "it has neither rlnImageName nor coordinates");
  }
  for (std::size_t row = 0; row < table_.size(); ++row) {
    const std::string name = table_.text(row, "rlnImageName");
    const auto at = name.find_first_not_of("0123456789");
    const bool is_numbered = at > 0 && at < 10 && name[at] == '@';
    Place place{.file = is_numbered ? name.substr(at + 1) : name,
                .volume = is_numbered ? std::stoi(name) - 1 : 0};
    // RELION's names start from the project's folder, and other programs' from the table's.
    if (const Path beside = table_.path().parent_path() / place.file; !exists(place.file) && exists(beside))
      place.file = beside;
    const MapFile& file = reach(place.file);
    if (place.volume < 0 || place.volume >= volumes_in(file) || (!is_numbered && volumes_in(file) > 1))
      io::fail(table_.path(), "\"", name, "\" names none of that file's ",
               counted(volumes_in(file), "volume"));
    if (file.reader->info().size('C') > 1)
      io::fail(file.path, "it has several channels, but a particle has one");
    if (const auto stated = table_.length(row, "rlnImagePixelSize")) maps_.agree_with(table_.path(), *stated);
    if (places_.empty()) shape_ = file.shape();
    if (file.shape() != shape_)
      io::fail(file.path, "it is ", shape_text(file.shape()), ", but ", places_[0].file.string(), " is ",
               shape_text(shape_));
    places_.push_back(place);
  }
}

const Path& ParticleSet::tomogram_of(std::size_t row) const {
  const std::string name = table_.tomogram_name(row);
  // From the whole path to a prefixed name, as in RELION's rec_NAME.mrc.
  const auto likeness = [&](const Path& path) {
    const std::string stem = io::stem_under_gzip(path);
    if (absolute(path).lexically_normal().string().ends_with(
            "/" + Path(name).lexically_normal().relative_path().string()))
      return 3;
    if (stem == name || stem == io::stem_under_gzip(name)) return 2;
    return stem.ends_with("_" + name) ? 1 : 0;
  };
  const auto best = std::ranges::max_element(tomograms_, {}, likeness);
  if (const int like = likeness(*best); like > 0) {
    const auto rival = std::ranges::find(best + 1, tomograms_.end(), like, likeness);
    if (rival != tomograms_.end())
      io::fail(table_.path(), "particle ", row + 1, " is in \"", name, "\", which may be ", best->string(),
               " or ", rival->string());
    return *best;
  }
  if (tomograms_.size() > 1 || name != table_.tomogram_name(0))
    io::fail(table_.path(), "particle ", row + 1, " is in \"", name, "\", but no --tomogram has that name");
  return tomograms_[0];
}

double ParticleSet::coordinate_unit(std::size_t row) {
  const auto size = coordinate_size_ ? coordinate_size_ : table_.coordinate_size(row);
  if (!size) return 1;
  if (!maps_.pixel_size() && !coordinate_size_) maps_.agree_with(table_.path(), *size);
  const double pixel_size = maps_.pixel_size_for("--coordinate-size");
  if (std::abs(*size / pixel_size - 1) < 1e-3) return 1;
  if (!coordinate_size_)
    job_.warn(concat(table_.path().string(), ": its coordinates are taken in its pixels of ", *size,
                     " Å, and scaled to the tomogram's of ", pixel_size,
                     " Å; --coordinate-size says otherwise"));
  return *size / pixel_size;
}

void ParticleSet::find_in_tomograms(const Shape& box) {
  if (!table_.has_positions()) io::fail(table_.path(), "it has no coordinates for --tomogram");
  if (box.empty()) throw UsageError("--tomogram needs --box");
  for (std::size_t row = 0; row < table_.size(); ++row) {
    const bool is_as_before = row > 0 && table_.tomogram_name(row) == table_.tomogram_name(row - 1);
    Place place{.file = is_as_before ? places_.back().file : tomogram_of(row)};
    if (open_.path != place.file) open_ = maps_.open(place.file);
    const Shape whole = open_.shape();
    shape_ = box.size() == 1 ? Shape(whole.size(), box[0]) : box;
    if (shape_.size() != whole.size())
      io::fail(place.file, "it is ", shape_text(whole), ", so no box of ", shape_text(box), " can be cut");
    const compare::Vector position = table_.position(row, whole, maps_, coordinate_unit(row));
    place.corner.resize(whole.size());
    for (std::size_t i = 0, axis = whole.size() - 1; i < whole.size(); ++i, --axis) {
      const double center = std::floor(position[i] + 0.5);
      if (center < 0 || center >= static_cast<double>(whole[axis])) {
        io::fail(table_.path(), "particle ", row + 1, " is at x, y, z = ", position[0], ", ", position[1],
                 ", ", position[2], ", outside the ", shape_text(whole), " voxels (z, y, x) of ",
                 place.file.string());
      }
      place.corner[axis] = std::llround(center) - shape_[axis] / 2;
      place.remainder[i] = position[i] - center;
    }
    places_.push_back(place);
  }
}

Array ParticleSet::read(const Place& place) {
  if (place.corner.empty()) return reach(place.file).reader->read({.time = place.volume}, 1);
  if (open_.path != place.file) open_ = maps_.open(place.file);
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
    if (all.size() > places_.size()) block.set(row, "rank", concat(ranks[row]));
  }
  return table;
}

}  // namespace wavefold::cli
