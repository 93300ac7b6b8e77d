#pragma once

// The particles of a job: volumes or stacks of them, or a STAR file that lists such files or places
// in tomograms. Picks come tomogram by tomogram, whatever the order of their rows.

#include <map>

#include "workflows/compare/pose_table.hpp"

namespace wavefold::workflows {

class ParticleSet {
 public:
  /// `box` is the shape that is cut from tomograms, if one is known.
  ParticleSet(Job& job, Maps& maps, const std::vector<Input>& inputs, PickOptions picks, const Shape& box);

  /// If the tomograms' grey scales differ by over a factor of 2, brings all to the first one's. Gives the
  /// factors.
  std::vector<double> match_scales();
  /// It lasts as long as this object. All have the contrast of the first row's.
  [[nodiscard]] compare::Particles particles();
  /// One row for each particle.
  [[nodiscard]] const PoseTable& table() const { return table_; }
  [[nodiscard]] std::size_t row_of(std::int64_t index) const { return places_[index].row; }
  [[nodiscard]] bool is_cut() const { return !picks_.tomograms.empty(); }
  /// Whether they were picked with the opposite of the template's contrast.
  [[nodiscard]] bool is_inverted(std::size_t row = 0) const;
  /// The name of a particle's tilt series; empty if it is unknown.
  [[nodiscard]] std::string series_of(std::int64_t index) const;
  /// The file that a column names.
  [[nodiscard]] Path listed_file(std::int64_t index, std::string_view label) const;
  /// The table's, within each particle's box.
  [[nodiscard]] std::vector<compare::Pose> poses() const;
  /// The table with these poses and their scores; a particle with several gets a ranked row for each.
  [[nodiscard]] PoseTable table_with(const std::vector<std::vector<compare::Pose>>& poses,
                                     compare::Convention convention) const;

 private:
  struct Place {
    Input file;
    std::int64_t volume = 0;  ///< In a stack, or else which tomogram it is.
    std::size_t row = 0;
    Shape corner{};               ///< Of its box, if the file is a tomogram.
    compare::Vector remainder{};  ///< From the box's centre to the table's position.
  };

  void list_volumes(const std::vector<Input>& inputs);
  [[nodiscard]] Path path_in_table(const std::string& name) const;
  void find_images();
  void add_volume(Place place);
  void find_in_tomograms(const Shape& box);
  void place_box(Place& place, const Shape& box, bool are_fractions);
  /// In the tomogram's voxels.
  double coordinate_unit(std::size_t row);
  [[nodiscard]] std::vector<compare::Particles::Place> centers() const;
  const MapFile& reach(const Input& file);
  Array read(const Place& place);

  Job& job_;
  Maps& maps_;
  PickOptions picks_;
  PoseTable table_;
  std::vector<Place> places_;
  Shape shape_;
  std::map<std::int64_t, compare::Normalization> scalings_;  ///< By tomogram.
  MapFile open_;  ///< The last one that was read: there may be more files than can be open at once.
};

}  // namespace wavefold::workflows
