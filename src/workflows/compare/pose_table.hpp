#pragma once

// The particles of a STAR file: where they are, and their poses in any convention.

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
  /// Empty if there is no such column.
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

  [[nodiscard]] bool has_positions() const;
  /// Of `rlnCoordinateX`, in angstroms, if the table states it.
  [[nodiscard]] std::optional<double> coordinate_size(std::size_t row) const;
  /// In voxels of a tomogram of this shape, from its first. `unit` is that of `rlnCoordinateX`, in those
  /// voxels.
  [[nodiscard]] compare::Vector position(std::size_t row, const Shape& tomogram, const Maps& maps,
                                         double unit) const;
  [[nodiscard]] std::string tomogram_name(std::size_t row) const;
  /// In the columns of RELION 4, or if it `is_centered` on the point n / 2, of RELION 5.
  void set_position(std::size_t row, const compare::Vector& position, const std::string& tomogram,
                    const Shape& shape, std::optional<double> pixel_size, bool is_centered);

  [[nodiscard]] const std::vector<io::StarBlock>& blocks() const { return blocks_; }
  [[nodiscard]] std::string star() const { return io::star_text(blocks_); }

 private:
  [[nodiscard]] compare::Vector vector(std::size_t row, const std::array<const char*, 3>& labels) const;

  Path path_;
  std::vector<io::StarBlock> blocks_;
  std::size_t particles_ = 0;  ///< Which of them.
};

/// The rotations of a STAR file, or of a text file with three angles on each line.
std::vector<compare::Matrix> read_rotations(const Path& path, compare::Convention convention);

}  // namespace wavefold::workflows
