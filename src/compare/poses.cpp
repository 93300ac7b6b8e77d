#include "compare/poses.hpp"

#include <algorithm>

#include "compare/volume_processor.hpp"

namespace wavefold::compare {
namespace {

constexpr double kDegreesPerRadian = 180 / std::numbers::pi;
constexpr Vector kX{1, 0, 0};
constexpr Vector kY{0, 1, 0};
constexpr Vector kZ{0, 0, 1};

Matrix three_turns(double first, const Vector& middle_axis, double middle, double last) {
  return product(turn_about(kZ, first), product(turn_about(middle_axis, middle), turn_about(kZ, last)));
}

/// Between a pose and the one that a program stores, either way.
Pose exchanged(Pose pose, Convention convention) {
  if (convention == Convention::relion) {
    for (double& part : pose.shift) part = 0 - part;
  }
  return convention == Convention::eman ? pose.inverse() : pose;
}

/// (a, b, c) of Rz(a) Ry(b) Rz(c). At the poles c is 0.
Vector zyz_angles(const Matrix& m) {
  const double sine = std::hypot(m[0][2], m[1][2]);
  const auto degrees = [](double y, double x) { return std::atan2(y, x) * kDegreesPerRadian + 0.0; };
  if (sine < 1e-7) return {degrees(-m[0][1], m[1][1]), degrees(sine, m[2][2]), 0};
  return {degrees(m[1][2], m[0][2]), degrees(sine, m[2][2]), degrees(m[2][1], -m[2][0])};
}

}  // namespace

Matrix turn_about(const Vector& axis, double degrees) {
  const double length = std::hypot(axis[0], axis[1], axis[2]);
  const Vector u{axis[0] / length, axis[1] / length, axis[2] / length};
  const double cosine = std::cos(degrees / kDegreesPerRadian);
  const double sine = std::sin(degrees / kDegreesPerRadian);
  Matrix matrix{{{cosine, -sine * u[2], sine * u[1]},
                 {sine * u[2], cosine, -sine * u[0]},
                 {-sine * u[1], sine * u[0], cosine}}};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) matrix[i][j] += (1 - cosine) * u[i] * u[j];
  }
  return matrix;
}

Vector product(const Matrix& matrix, const Vector& vector) {
  Vector result{};
  for (int i = 0; i < 3; ++i)
    result[i] = matrix[i][0] * vector[0] + matrix[i][1] * vector[1] + matrix[i][2] * vector[2];
  return result;
}

Matrix product(const Matrix& a, const Matrix& b) {
  const Matrix columns = transposed(b);
  return {product(columns, a[0]), product(columns, a[1]), product(columns, a[2])};
}

Matrix transposed(const Matrix& matrix) {
  const auto column = [&](int j) { return Vector{matrix[0][j], matrix[1][j], matrix[2][j]}; };
  return {column(0), column(1), column(2)};
}

Pose Pose::inverse() const {
  const Matrix back = transposed(rotation);
  return {.rotation = back,
          .shift = product(back, Vector{-shift[0], -shift[1], -shift[2]}),
          .score = score,
          .significance = significance};
}

Matrix rotation_from(const Vector& angles, Convention convention) {
  const auto [first, middle, last] = angles;
  require(std::isfinite(first + middle + last), "the angles {}, {}, {} are not finite", first, middle, last);
  if (convention == Convention::tom) return three_turns(last, kX, middle, first);
  return transposed(three_turns(first, convention == Convention::eman ? kX : kY, middle, last));
}

Vector angles_from(const Matrix& rotation, Convention convention) {
  require_rotation(rotation);
  const auto [a, b, c] = zyz_angles(convention == Convention::tom ? rotation : transposed(rotation));
  if (convention == Convention::relion) return {a, b, c};
  // Ry(b) = Rz(90) Rx(b) Rz(-90).
  const double first = std::remainder(a + 90, 360);
  const double last = std::remainder(c - 90, 360);
  return convention == Convention::eman ? Vector{first, b, last} : Vector{last, b, first};
}

Pose pose_from(const StoredPose& stored, Convention convention) {
  return exchanged({.rotation = rotation_from(stored.angles, convention), .shift = stored.shift}, convention);
}

StoredPose stored_as(const Pose& pose, Convention convention) {
  const Pose stored = exchanged(pose, convention);
  return {.angles = angles_from(stored.rotation, convention), .shift = stored.shift};
}

void require_rotation(const Matrix& matrix) {
  constexpr double kRounding = 2e-3;  // as of matrices printed with four digits
  const Matrix square = product(matrix, transposed(matrix));
  double determinant = 0;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j)
      require(std::abs(square[i][j] - kIdentity[i][j]) < kRounding,
              "a rotation's rows must be orthogonal unit vectors");
    determinant += matrix[0][i] * (matrix[1][(i + 1) % 3] * matrix[2][(i + 2) % 3] -
                                   matrix[1][(i + 2) % 3] * matrix[2][(i + 1) % 3]);
  }
  require(determinant > 0, "a rotation cannot mirror, but this matrix has the determinant {}", determinant);
}

void require_pose(const Pose& pose) {
  require_rotation(pose.rotation);
  for (const double part : pose.shift) require(std::abs(part) < 1e6, "a shift cannot be {} voxels", part);
}

double angle_between(const Matrix& a, const Matrix& b, const std::vector<Matrix>& group) {
  // The trace of a' b S, for each S.
  const Matrix between = product(transposed(b), a);
  double largest = -1;
  for (const Matrix& element : group) {
    double trace = 0;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) trace += between[i][j] * element[i][j];
    }
    largest = std::max(largest, trace);
  }
  return std::acos(std::clamp((largest - 1) / 2, -1.0, 1.0)) * kDegreesPerRadian;
}

Array mirrored(const ArrayView& volume) {
  require_image(volume.shape, "the volume");
  Array copy = to_host(volume);
  const Extent size = extent_of(volume.shape);
  const int length = size.z > 1 ? size.z : (size.y > 1 ? size.y : size.x);
  const std::int64_t slice = copy.size() / length;
  // An even box has no place for its first slice, which stays.
  for (int low = 1 - length % 2, high = length - 1; low < high; ++low, --high)
    std::swap_ranges(copy.data() + low * slice, copy.data() + (low + 1) * slice, copy.data() + high * slice);
  return copy;
}

Array transform(const ArrayView& volume, const Pose& pose, const Execution& execution) {
  require_image(volume.shape, "the volume");
  require_pose(pose);
  const VolumeProcessor processor(execution, volume.device);
  const Extent size = extent_of(volume.shape);
  const Scratch<float> voxels = processor.floats(volume);
  const Scratch<float> source = processor.bordered(voxels.get(), size);
  const Scratch<Pullback> pullback = processor.queue().upload(std::vector{pullback_of(pose, size)});
  processor.queue().each({1, size}, Resample{voxels.get(), {source.get(), size}, pullback.get()});
  return processor.result(voxels.get(), volume.shape, volume.device);
}

}  // namespace wavefold::compare
