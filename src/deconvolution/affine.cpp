#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "engine/lengths.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold {

Affine Affine::from_xyz(const std::array<double, 12>& numbers) {
  Affine map;
  for (int row = 0; row < 3; ++row) {
    const double* given = &numbers.at(4 * (2 - row));
    map.rows[row] = {given[2], given[1], given[0], given[3]};
  }
  return map;
}

Affine::Point Affine::operator()(const Point& point) const {
  Point mapped{};
  std::ranges::transform(rows, mapped.begin(), [&](const auto& row) {
    return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
  });
  return mapped;
}

Affine Affine::after(const Affine& first) const {
  Affine both;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column) {
      both.rows[row][column] = column == 3 ? rows[row][3] : 0;
      for (int k = 0; k < 3; ++k) both.rows[row][column] += rows[row][k] * first.rows[k][column];
    }
  }
  return both;
}

double Affine::scale(int axis) const {
  return std::hypot(rows[0].at(axis), rows[1].at(axis), rows[2].at(axis));
}

Affine Affine::inverse() const {
  const auto cofactor = [&](int row, int column) {
    const auto at = [&](int down, int right) { return rows[(row + down) % 3][(column + right) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  const double determinant =
      rows[0][0] * cofactor(0, 0) + rows[0][1] * cofactor(0, 1) + rows[0][2] * cofactor(0, 2);
  require(std::isfinite(determinant + rows[0][3] + rows[1][3] + rows[2][3]),
          "the affine has a non-finite entry");
  require(std::abs(determinant) > 1e-6 * scale(0) * scale(1) * scale(2),
          "the affine is singular (its determinant is {}): it flattens the volume", determinant);
  Affine back;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      back.rows[row][column] = cofactor(column, row) / determinant;
      back.rows[row][3] -= back.rows[row][column] * rows[column][3];
    }
  }
  return back;
}

Box Affine::bounds(const Shape& shape) const {
  require(shape.size() == 3, "an affine maps a volume of 3 axes, not one of shape {}", shape_text(shape));
  (void)inverse();
  constexpr double kRounding = 1e-6;
  Box box;
  for (const auto& row : rows) {
    double low = row[3];
    double high = row[3];
    for (int axis = 0; axis < 3; ++axis)
      (row[axis] < 0 ? low : high) += row[axis] * static_cast<double>(shape[axis] - 1);
    require(high - low < engine::kLongestAxis && std::abs(low) < 1e12,
            "the affine spreads the volume from {} to {}; it must map voxels to voxels", low, high);
    box.origin.push_back(std::llround(std::floor(low + kRounding)));
    box.shape.push_back(std::llround(std::ceil(high - kRounding)) - box.origin.back() + 1);
  }
  return box;
}

}  // namespace wavefold
