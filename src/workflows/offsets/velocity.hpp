#pragma once

// Turning offsets into metres per day.

#include "wavefold/workflows/offsets.hpp"

namespace wavefold::workflows {

class Velocities {
 public:
  /// Nothing without a time span. `name` is the reference's, for messages.
  static std::optional<Velocities> of(const VelocityOptions& options,
                                      const std::optional<io::Georeference>& place,
                                      const offsets::Field& layout, const std::string& name);

  [[nodiscard]] double days() const { return days_; }
  /// The components are x and y, and else down and across.
  [[nodiscard]] bool is_on_a_map() const { return is_on_a_map_; }

  [[nodiscard]] double component(std::int64_t cell, int index, offsets::Offset offset) const;
  [[nodiscard]] double speed(std::int64_t cell, offsets::Offset offset) const;
  /// One standard deviation of a component.
  [[nodiscard]] double error(std::int64_t cell, int index, const offsets::Covariance& covariance) const;

 private:
  /// Of the map's axes at one cell.
  struct Ground {
    std::array<float, 2> lengths{1, 1};  ///< Of a unit, in metres.
    float cosine = 0;                    ///< Of the angle between them.
  };

  void measure_ground(const io::Georeference& place, const offsets::Field& layout, const std::string& name);
  [[nodiscard]] Ground ground_at(std::int64_t cell) const {
    return ground_.empty() ? Ground{} : ground_[cell];
  }
  [[nodiscard]] RowCol<double> per_pixel(std::int64_t cell, int index) const {
    return steps_.at(index) * (ground_at(cell).lengths.at(index) / days_);
  }

  std::array<RowCol<double>, 2> steps_{};  ///< What a pixel adds to each component.
  std::vector<Ground> ground_;             ///< Empty if the steps are in metres.
  double days_ = 1;
  bool is_on_a_map_ = false;
};

}  // namespace wavefold::workflows
