#pragma once

#include <string_view>

#include "wavefold/compare/poses.hpp"

namespace wavefold::compare {

/// Anticlockwise, about an axis of any length.
Matrix turn_about(const Vector& axis, double degrees);

/// Throws unless the matrix is a proper rotation.
void require_rotation(const Matrix& matrix);
void require_pose(const Pose& pose);

/// `sphere_rotations`, or for an image with one plane those within it.
std::vector<Matrix> rotations_for(const Shape& shape, double step, std::string_view symmetry);

/// Those of the symmetry C1, or only the ones that turn by at most a small `max_angle`.
std::vector<Matrix> rotations_within(const Shape& shape, double step, double max_angle);

}  // namespace wavefold::compare
