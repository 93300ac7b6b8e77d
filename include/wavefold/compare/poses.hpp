#pragma once

#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "wavefold/array.hpp"

namespace wavefold::compare {

using Vector = std::array<double, 3>;  ///< (x, y, z).
using Matrix = std::array<Vector, 3>;  ///< Its rows.

inline constexpr Matrix kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

Matrix product(const Matrix& a, const Matrix& b);
Vector product(const Matrix& matrix, const Vector& vector);
Matrix transposed(const Matrix& matrix);

/// Takes a reference onto a particle: it rotates about the voxel n / 2, and then shifts by voxels.
struct Pose {
  Matrix rotation = kIdentity;
  Vector shift{};
  double score = 0;                ///< 0 unless it was fitted to a reference.
  double significance = INFINITY;  ///< Of the pick that it started from.

  [[nodiscard]] Pose inverse() const;
};

enum class Convention : std::uint8_t {
  eman,    ///< (az, alt, phi): the transpose of Rz(az) Rx(alt) Rz(phi).
  relion,  ///< (rot, tilt, psi): the transpose of Rz(rot) Ry(tilt) Rz(psi).
  tom,     ///< (phi, theta, psi): Rz(psi) Rx(theta) Rz(phi).
};

inline constexpr Choices<Convention, 3> kConventions{
    {{{"relion", Convention::relion}, {"eman", Convention::eman}, {"tom", Convention::tom}}}};

Matrix rotation_from(const Vector& angles, Convention convention);
Vector angles_from(const Matrix& rotation, Convention convention);

/// A pose as a program stores it, with shifts in voxels. EMAN2 keeps the inverse, from the particle to the
/// reference, and RELION's origin is the negative of the shift.
struct StoredPose {
  Vector angles{};
  Vector shift{};
};

Pose pose_from(const StoredPose& stored, Convention convention);
StoredPose stored_as(const Pose& pose, Convention convention);

/// The rotations of Cn, Dn, T, O, I (which is I2), or I1 to I4, on RELION's axes; or of EMAN2's "tet", "oct"
/// or "icos". The identity comes first.
std::vector<Matrix> symmetry_group(std::string_view name);

/// The angle of the smallest rotation that takes a to b, or to one of its equals under the group.
double angle_between(const Matrix& a, const Matrix& b, const std::vector<Matrix>& group = {kIdentity});

/// Views `step` apart that cover one asymmetric unit, each turned in its plane by that step or by `in_plane`.
/// For Cn they are those of EMAN2's sphere aligner.
std::vector<Matrix> sphere_rotations(double step, std::string_view symmetry = "C1", double in_plane = 0);

/// EMAN2's grid aligner turns the particle by these angles. Only `alt` includes its end.
struct AngleGrid {
  struct Range {
    double first;
    double end;
    double step;
  };
  Range az{0, 360, 10};
  Range alt{0, 180, 10};
  Range phi{0, 360, 10};
};

/// The inverses of those turns.
std::vector<Matrix> grid_rotations(const AngleGrid& grid);

/// A copy on the host, mirrored about the voxel n / 2 along z, or for an image along y.
Array mirrored(const ArrayView& volume);

/// The volume in a pose, trilinear, with zeros from outside.
Array transform(const ArrayView& volume, const Pose& pose, const Execution& execution = {});

}  // namespace wavefold::compare
