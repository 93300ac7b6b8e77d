#pragma once

// The particles that a command line names: files of volumes, or a STAR file that lists such files or places
// in tomograms.

#include "cli/compare/pose_table.hpp"

namespace wavefold::cli {

class ParticleSet {
 public:
  ParticleSet(Job& job, Maps& maps, Arguments& arguments);

  /// `box` is the shape that is cut from tomograms, if one is known.
  void open(const Shape& box);
  /// It lasts as long as this object.
  [[nodiscard]] compare::Particles particles();
  /// One row for each particle.
  [[nodiscard]] const PoseTable& table() const { return table_; }
  /// The table's, within each particle's box.
  [[nodiscard]] std::vector<compare::Pose> poses() const;
  /// The table with these poses and their scores; a particle with several gets a ranked row for each.
  [[nodiscard]] PoseTable table_with(const std::vector<std::vector<compare::Pose>>& poses,
                                     compare::Convention convention) const;

 private:
  struct Place {
    Path file;
    std::int64_t volume = 0;
    Shape corner{};               ///< Of its box, if the file is a tomogram.
    compare::Vector remainder{};  ///< From the box's centre to the table's position.
  };

  void list_files();
  void find_images();
  void find_in_tomograms(const Shape& box);
  [[nodiscard]] const Path& tomogram_of(std::size_t row) const;
  /// In the tomogram's voxels.
  double coordinate_unit(std::size_t row);
  const MapFile& reach(const Path& file);
  Array read(const Place& place);

  Job& job_;
  Maps& maps_;
  std::vector<Path> paths_;
  std::vector<Path> tomograms_;
  std::optional<double> coordinate_size_;
  PoseTable table_;
  std::vector<Place> places_;
  Shape shape_;
  MapFile open_;  ///< The last one that was read: there may be more files than can be open at once.
};

}  // namespace wavefold::cli
