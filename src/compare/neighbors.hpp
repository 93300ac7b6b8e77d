#pragma once

#include <cmath>
#include <unordered_map>

#include "wavefold/compare/poses.hpp"

namespace wavefold::compare {

/// Positions in cells, so that those near another are found quickly.
class Neighbors {
 public:
  explicit Neighbors(double radius) : radius_(radius) {}

  void add(const Vector& position) {
    cells_.emplace(key(position, 13), positions_.size());
    positions_.push_back(position);
  }

  /// Whether `holds(number)` for one within the radius. They are numbered as they were added.
  template <class Test>
  [[nodiscard]] bool any_near(const Vector& position, const Test& holds) const {
    for (int cell = 0; cell < 27 && !positions_.empty(); ++cell) {
      const auto [first, last] = cells_.equal_range(key(position, cell));
      for (auto entry = first; entry != last; ++entry) {
        double squared = 0;
        for (int axis = 0; axis < 3; ++axis)
          squared += std::pow(position[axis] - positions_[entry->second][axis], 2);
        if (squared <= radius_ * radius_ && holds(entry->second)) return true;
      }
    }
    return false;
  }
  [[nodiscard]] bool any_near(const Vector& position) const {
    return any_near(position, [](std::size_t /*number*/) { return true; });
  }

 private:
  /// Of one of the 27 cells about a position.
  [[nodiscard]] std::uint64_t key(const Vector& position, int cell) const {
    std::uint64_t mixed = 0;
    for (int axis = 0; axis < 3; ++axis, cell /= 3)
      mixed = mixed * 2097169 + std::llround(std::floor(position[axis] / (radius_ + 1))) + cell % 3;
    return mixed;
  }

  double radius_;
  std::vector<Vector> positions_;
  std::unordered_multimap<std::uint64_t, std::size_t> cells_;
};

}  // namespace wavefold::compare
