#pragma once

// The particles of a STAR file: where they are, and their poses in any convention.

#include <map>

#include "wavefold/star.hpp"
#include "workflows/compare/maps.hpp"

namespace wavefold::workflows {

inline bool is_star(const Path& path) { return io::extension_of(path) == ".star"; }

class PoseTable {
 public:
  /// An empty one.
  PoseTable() : blocks_{{.name = "particles", .labels = {}}} {}
  explicit PoseTable(const Path& path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::size_t size() const { return block().rows.size(); }
  [[nodiscard]] io::StarBlock& block() { return blocks_[particles_]; }
  [[nodiscard]] const io::StarBlock& block() const { return blocks_[particles_]; }
  /// Empty if there is no such column, or the row came from a block without it.
  [[nodiscard]] std::string text(std::size_t row, std::string_view label) const;
  [[nodiscard]] std::optional<double> number(std::size_t row, std::string_view label) const;

  /// The same, or else that of the particle's optics group. Only a positive one counts.
  [[nodiscard]] std::optional<double> length(std::size_t row, std::string_view label) const;

  /// That of the columns that it has, if it has angles.
  [[nodiscard]] std::optional<compare::Convention> convention() const;
  /// Throws if it has no angles.
  [[nodiscard]] compare::Matrix rotation(std::size_t row) const;
  /// Missing columns count as 0.
  [[nodiscard]] compare::Pose pose(std::size_t row, const Maps& maps) const;
  /// Replaces the poses of all rows. RELION's shifts are in angstroms if the pixel size is known.
  void set_poses(const std::vector<compare::Pose>& poses, compare::Convention convention,
                 std::optional<double> pixel_size);

  /// The rotation from a subtomogram of RELION's to its tomogram.
  [[nodiscard]] compare::Matrix subtomogram_frame(std::size_t row) const;
  void drop_subtomogram_frames();

  [[nodiscard]] bool has_positions() const;
  /// Whether its position is in angstroms from the point n / 2, as in RELION 5.
  [[nodiscard]] bool is_centered(std::size_t row) const;
  /// Whether all of `rlnCoordinateX` and its fellows are shares of the tomogram's size, as in Warp's picks.
  [[nodiscard]] bool has_fractions() const;
  /// Of `rlnCoordinateX`, in angstroms, if the table states it.
  [[nodiscard]] std::optional<double> coordinate_size(std::size_t row) const;
  /// In voxels of a tomogram of this shape, from its first. `unit` is that of `rlnCoordinateX` and its
  /// fellows, in those voxels.
  [[nodiscard]] compare::Vector position(std::size_t row, const Shape& tomogram, const Maps& maps,
                                         const compare::Vector& unit) const;
  [[nodiscard]] std::string tomogram_name(std::size_t row) const;
  void set_position(std::size_t row, const compare::Vector& position);
  void set_centered_position(std::size_t row, const compare::Vector& position, const Shape& tomogram,
                             double pixel_size);

  [[nodiscard]] const std::vector<io::StarBlock>& blocks() const { return blocks_; }
  [[nodiscard]] std::string star() const { return io::star_text(blocks_); }

 private:
  [[nodiscard]] compare::Vector vector(std::size_t row, const std::array<const char*, 3>& labels) const;

  Path path_;
  std::vector<io::StarBlock> blocks_;
  std::size_t particles_ = 0;  ///< Which of them.
  std::optional<std::size_t> optics_;
  std::map<double, std::size_t> optics_rows_;  ///< By their group.
};

/// The rotations of a STAR file, or of a text file with three angles on each line.
std::vector<compare::Matrix> read_rotations(const Path& path, compare::Convention convention);

}  // namespace wavefold::workflows
