#include "workflows/compare/pose_table.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "io/number_table.hpp"
#include "workflows/compare/particle_blocks.hpp"

namespace wavefold::workflows {
namespace {

using Labels = std::array<const char*, 3>;

struct PoseLabels {
  compare::Convention convention;
  Labels angles;
  Labels shift;  ///< In voxels.
};

/// EMAN2's are the names of its transforms' parts, and TOM's those of STOPGAP's lists.
constexpr std::array<PoseLabels, 3> kPoseLabels{
    {{compare::Convention::relion,
      {"rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi"},
      {"rlnOriginX", "rlnOriginY", "rlnOriginZ"}},
     {compare::Convention::eman, {"az", "alt", "phi"}, {"tx", "ty", "tz"}},
     {compare::Convention::tom, {"phi", "the", "psi"}, {"x_shift", "y_shift", "z_shift"}}}};
constexpr Labels kOriginInAngstroms{"rlnOriginXAngst", "rlnOriginYAngst", "rlnOriginZAngst"};
constexpr std::string_view kGroup = "rlnOpticsGroup";
constexpr Labels kCoordinates{"rlnCoordinateX", "rlnCoordinateY", "rlnCoordinateZ"};
constexpr Labels kCentered{"rlnCenteredCoordinateXAngst", "rlnCenteredCoordinateYAngst",
                           "rlnCenteredCoordinateZAngst"};
constexpr Labels kSubtomogramAngles{"rlnTomoSubtomogramRot", "rlnTomoSubtomogramTilt",
                                    "rlnTomoSubtomogramPsi"};

const PoseLabels& labels_of(compare::Convention convention) {
  return *std::ranges::find(kPoseLabels, convention, &PoseLabels::convention);
}

compare::Vector center_of(const Shape& tomogram) {
  const engine::Extent size = engine::extent_of(tomogram);
  return {size.x / 2.0, size.y / 2.0, size.z / 2.0};
}

}  // namespace

PoseTable::PoseTable(const Path& path)
    : path_(path), blocks_(io::read_star(path)), particles_(join_particle_blocks(blocks_)) {
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    const auto column = blocks_[index].column(kGroup);
    if (!column || index == particles_ || optics_) continue;
    optics_ = index;
    for (std::size_t row = 0; row < blocks_[index].rows.size(); ++row)
      optics_rows_[number_in(blocks_[index].rows[row][*column]).value_or(0)] = row;
  }
  block().is_loop = true;
  if (size() == 0) io::fail(path, "it lists no particles");
}

std::string PoseTable::text(std::size_t row, std::string_view label) const {
  const auto column = block().column(label);
  return column ? block().rows[row][*column] : "";
}

std::optional<double> PoseTable::number(std::size_t row, std::string_view label) const {
  if (text(row, label).empty()) return std::nullopt;
  const auto value = number_in(text(row, label));
  if (!value)
    io::fail(path_, "{} of particle {} is \"{}\", but a number is needed", label, row + 1, text(row, label));
  return value;
}

std::optional<double> PoseTable::length(std::size_t row, std::string_view label) const {
  std::optional<double> value = number(row, label);
  for (std::size_t index = 0; index < blocks_.size() && !value; ++index) {
    const io::StarBlock& other = blocks_[index];
    const auto column = other.column(label);
    if (!column || index == particles_) continue;
    if (other.rows.size() == 1 && (index != optics_ || !block().has(kGroup) || !text(row, kGroup).empty())) {
      value = number_in(other.rows[0][*column]);
    } else if (const auto own = optics_rows_.find(number(row, kGroup).value_or(-1));
               index == optics_ && own != optics_rows_.end()) {
      value = number_in(other.rows[own->second][*column]);
    }
  }
  return value > 0 ? value : std::nullopt;
}

std::optional<double> PoseTable::coordinate_size(std::size_t row) const {
  // With a magnification the detector's pixel size is in micrometres.
  if (const auto detector = length(row, "rlnDetectorPixelSize"))
    return *detector * 1e4 / length(row, "rlnMagnification").value_or(1e4);
  if (const auto stated = length(row, "rlnPixelSize")) return stated;
  if (const auto warps = length(row, "rlnImagePixelSize"); warps && tomogram_name(row).ends_with(".tomostar"))
    return warps;
  return length(row, "rlnTomoTiltSeriesPixelSize");
}

compare::Vector PoseTable::vector(std::size_t row, const Labels& labels) const {
  const auto has = [&](const char* label) { return block().has(label); };
  if (const auto* missing = std::ranges::find_if_not(labels, has);
      missing != labels.end() && std::ranges::any_of(labels, has))
    io::fail(path_, "it has {}, but not {}", *std::ranges::find_if(labels, has), *missing);
  compare::Vector values{};
  std::ranges::transform(labels, values.begin(),
                         [&](const char* label) { return number(row, label).value_or(0); });
  return values;
}

std::optional<compare::Convention> PoseTable::convention() const {
  for (const PoseLabels& labels : kPoseLabels) {
    const auto is_own = [&](std::string_view label) { return label != "phi" && block().has(label); };
    if (std::ranges::any_of(labels.angles, is_own)) return labels.convention;
  }
  return std::nullopt;
}

compare::Matrix PoseTable::rotation(std::size_t row) const {
  const auto own = convention();
  if (!own) io::fail(path_, "it has no angles: rlnAngleRot, az or the are needed, each with its fellows");
  return compare::pose_from({vector(row, labels_of(*own).angles)}, *own).rotation;
}

compare::Pose PoseTable::pose(std::size_t row, const Maps& maps) const {
  const PoseLabels& labels = labels_of(convention().value_or(compare::Convention::relion));
  compare::StoredPose stored{vector(row, labels.angles), vector(row, labels.shift)};
  if (const compare::Vector origin = vector(row, kOriginInAngstroms);
      labels.convention == compare::Convention::relion && origin != compare::Vector{}) {
    const double pixel_size = maps.pixel_size_for(kOriginInAngstroms[0]);
    std::ranges::transform(origin, stored.shift.begin(), [&](double part) { return part / pixel_size; });
  }
  return compare::pose_from(stored, labels.convention);
}

void PoseTable::set_poses(const std::vector<compare::Pose>& poses, compare::Convention convention,
                          std::optional<double> pixel_size) {
  for (const PoseLabels& labels : kPoseLabels) {
    for (const Labels& three : {labels.angles, labels.shift, kOriginInAngstroms}) {
      for (const char* label : three) block().erase(label);
    }
  }
  const PoseLabels& labels = labels_of(convention);
  const bool in_angstroms = convention == compare::Convention::relion && pixel_size;
  for (std::size_t row = 0; row < poses.size(); ++row) {
    const compare::StoredPose stored = compare::stored_as(poses[row], convention);
    for (int i = 0; i < 3; ++i) block().set(row, labels.angles[i], stored.angles[i]);
    for (int i = 0; i < 3; ++i)
      block().set(row, (in_angstroms ? kOriginInAngstroms : labels.shift)[i],
                  stored.shift[i] * (in_angstroms ? pixel_size.value_or(1) : 1));
  }
}

bool PoseTable::has_positions() const { return block().has(kCoordinates[0]) || block().has(kCentered[0]); }

bool PoseTable::is_centered(std::size_t row) const { return !text(row, kCentered[0]).empty(); }

bool PoseTable::has_fractions() const {
  bool has_fraction = false;
  for (std::size_t row = 0; row < size(); ++row) {
    for (const double part : vector(row, kCoordinates)) {
      if (part < 0 || part > 1 || is_centered(row)) return false;
      has_fraction = has_fraction || (part > 0 && part < 1);
    }
  }
  return has_fraction;
}

compare::Vector PoseTable::position(std::size_t row, const Shape& tomogram, const Maps& maps,
                                    const compare::Vector& unit) const {
  if (!is_centered(row) && text(row, kCoordinates[0]).empty())
    io::fail(path_, "particle {} has no coordinates", row + 1);
  compare::Vector position = vector(row, is_centered(row) ? kCentered : kCoordinates);
  for (int i = 0; i < 3; ++i)
    position[i] = is_centered(row) ? position[i] / maps.pixel_size_for(kCentered[0]) + center_of(tomogram)[i]
                                   : position[i] * unit[i];
  return position;
}

std::string PoseTable::tomogram_name(std::size_t row) const {
  const std::string name = text(row, "rlnTomoName");
  return name.empty() ? text(row, "rlnMicrographName") : name;
}

void PoseTable::set_position(std::size_t row, const compare::Vector& position) {
  for (int i = 0; i < 3; ++i) block().set(row, kCoordinates[i], position[i]);
}

void PoseTable::set_centered_position(std::size_t row, const compare::Vector& position, const Shape& tomogram,
                                      double pixel_size) {
  for (int i = 0; i < 3; ++i)
    block().set(row, kCentered[i], (position[i] - center_of(tomogram)[i]) * pixel_size);
}

compare::Matrix PoseTable::subtomogram_frame(std::size_t row) const {
  if (!block().has(kSubtomogramAngles[0])) return compare::kIdentity;
  return compare::rotation_from(vector(row, kSubtomogramAngles), compare::Convention::relion);
}

void PoseTable::drop_subtomogram_frames() {
  for (const char* label : kSubtomogramAngles) block().erase(label);
}

std::vector<compare::Matrix> read_rotations(const Path& path, compare::Convention convention) {
  std::vector<compare::Matrix> rotations;
  if (!is_star(path)) {
    const auto name = [&](int i, const char* plain) {
      return std::vector<io::AxisName>{
          {convention == compare::Convention::relion ? plain : labels_of(convention).angles[i]}};
    };
    for (const auto& angles : io::read_positions(path, {name(0, "rot"), name(1, "tilt"), name(2, "psi")}))
      rotations.push_back(compare::pose_from({{angles[0], angles[1], angles[2]}}, convention).rotation);
    return rotations;
  }
  const PoseTable table(path);
  for (std::size_t row = 0; row < table.size(); ++row) rotations.push_back(table.rotation(row));
  return rotations;
}

}  // namespace wavefold::workflows
