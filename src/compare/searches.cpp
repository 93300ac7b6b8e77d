// Symmetry groups, and the lists of rotations that searches try.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numbers>

#include "compare/poses.hpp"
#include "core/text.hpp"
#include "engine/volume.hpp"

namespace wavefold::compare {
namespace {

constexpr double kMostRotations = 1 << 24;  // their indices are exact in float32

struct SymmetryAxis {
  Vector direction;
  int fold;
};

std::vector<SymmetryAxis> axes_of(std::string_view given) {
  constexpr int kMostFolds = 360;
  constexpr double kGolden = std::numbers::phi;
  constexpr double kRootEight = 2 * std::numbers::sqrt2;
  constexpr Vector kAlongX{1, 0, 0};
  constexpr Vector kAlongZ{0, 0, 1};
  static const std::map<std::string, std::vector<SymmetryAxis>> named{
      {"o", {{kAlongZ, 4}, {kAlongX, 4}}},
      {"t", {{kAlongZ, 3}, {{0, -kRootEight, 1}, 3}}},
      {"tet", {{kAlongZ, 3}, {{0, kRootEight, 1}, 3}}},
      {"i1", {{kAlongZ, 2}, {kAlongX, 2}, {{0, 1, kGolden}, 5}}},
      {"i2", {{kAlongZ, 2}, {kAlongX, 2}, {{1, 0, kGolden}, 5}}},
      {"i3", {{kAlongZ, 5}, {{-2, 0, 1}, 5}}},
      {"i4", {{kAlongZ, 5}, {{2, 0, 1}, 5}}}};
  static const std::map<std::string, std::string> aliases{{"i", "i2"}, {"icos", "i4"}, {"oct", "o"}};
  const std::string name = lowercase(std::string(trimmed(given)));
  if (const auto found = named.find(aliases.contains(name) ? aliases.at(name) : name); found != named.end())
    return found->second;
  int fold = 0;
  const char* end = name.data() + name.size();
  const bool is_axial = (name.starts_with('c') || name.starts_with('d')) &&
                        std::from_chars(name.data() + 1, end, fold).ptr == end && fold >= 1 &&
                        fold <= kMostFolds;
  require(is_axial,
          "the symmetry must be Cn or Dn (n up to {}), T, O, I, I1 to I4, tet, oct or icos, not \"{}\"",
          kMostFolds, given);
  if (name[0] == 'c') return {{kAlongZ, fold}};
  return {{kAlongZ, fold}, {kAlongX, 2}};
}

void require_step(double step) {
  require(step > 0 && step <= 360, "an angular step must be above 0 and at most 360 degrees, not {}", step);
}

void require_few(double rotations) {
  require(rotations <= kMostRotations,
          "the search would have {} rotations, but at most {} can be tried; a larger step is needed",
          std::round(rotations), static_cast<int>(kMostRotations));
}

/// From `first` up to but without `end`.
std::vector<double> steps_of(double first, double end, double step) {
  std::vector<double> values;
  for (int i = 0; first + i * step < end - 1e-9; ++i) values.push_back(first + i * step);
  return values;
}

struct View {
  double az;
  double alt;
};

/// EMAN2's rings over one asymmetric unit of Cn.
std::vector<View> ring_views(double step, int fold, double highest = 180) {
  const double span = 360.0 / fold;
  std::vector<View> views{{0, 0}};
  for (const double alt : steps_of(step, highest + 1e-6, step)) {
    double apart = step / std::max(std::sin(alt * std::numbers::pi / 180), 1e-9);
    if (span / apart < 2.8) apart = span / 2.1;
    for (int i = 0; i < static_cast<int>(span / apart + 0.75); ++i) views.push_back({apart * i, alt});
  }
  return views;
}

/// Keeps the views that are nearer to one direction than their equals under the group are. Of those just
/// across that border it keeps the ones that fill a gap.
void keep_one_unit(std::vector<View>& views, const std::vector<Matrix>& group, double step) {
  const auto direction_of = [](View view) {
    return rotation_from({view.az, view.alt, 0}, Convention::eman)[2];
  };
  const auto angle = [](const Vector& a, const Vector& b) {
    return std::acos(std::clamp(a[0] * b[0] + a[1] * b[1] + a[2] * b[2], -1.0, 1.0)) * 180 / std::numbers::pi;
  };
  const Vector anchor = direction_of({17, 13});  // on no axis of any group
  std::vector<View> kept;
  std::vector<View> across;
  std::vector<Vector> covered;
  const auto keep = [&](View view) {
    kept.push_back(view);
    for (const Matrix& element : group) covered.push_back(product(element, direction_of(view)));
  };
  for (const View view : views) {
    const Vector direction = direction_of(view);
    double nearest = 180;
    for (const Matrix& element : group)
      nearest = std::min(nearest, angle(product(element, direction), anchor));
    const double excess = angle(direction, anchor) - nearest;
    if (excess < 1e-6) keep(view);
    if (excess >= 1e-6 && excess < step) across.push_back(view);
  }
  for (const View view : across) {
    const auto is_near = [&, own = direction_of(view)](const Vector& other) {
      return angle(own, other) < 0.6 * step;
    };
    if (std::ranges::none_of(covered, is_near)) keep(view);
  }
  views = std::move(kept);
}

}  // namespace

std::vector<Matrix> symmetry_group(std::string_view name) {
  const std::vector<SymmetryAxis> axes = axes_of(name);
  std::vector group{kIdentity};
  for (std::size_t i = 0; i < group.size(); ++i) {
    for (const SymmetryAxis& axis : axes) {
      const Matrix next = product(group[i], turn_about(axis.direction, 360.0 / axis.fold));
      if (angle_between(next, kIdentity, group) > 0.01) group.push_back(next);
    }
  }
  return group;
}

std::vector<Matrix> sphere_rotations(double step, std::string_view symmetry, double in_plane) {
  if (in_plane == 0) in_plane = step;
  require_step(step);
  require_step(in_plane);
  const std::vector<SymmetryAxis> axes = axes_of(symmetry);
  const std::vector<Matrix> group = symmetry_group(symmetry);
  require_few(360 * 360 / std::numbers::pi / (step * step) * 360 / in_plane /
              static_cast<double>(group.size()));
  std::vector<View> views = ring_views(step, axes.size() == 1 ? axes.front().fold : 1);
  if (axes.size() > 1) keep_one_unit(views, group, step);
  const std::vector<double> turns = steps_of(0, 360, in_plane);
  std::vector<Matrix> rotations;
  rotations.reserve(views.size() * turns.size());
  for (const View view : views) {
    for (const double phi : turns)
      rotations.push_back(rotation_from({view.az, view.alt, phi}, Convention::eman));
  }
  require_few(static_cast<double>(rotations.size()));
  return rotations;
}

std::vector<Matrix> grid_rotations(const AngleGrid& grid) {
  double count = 1;
  for (const AngleGrid::Range& range : {grid.az, grid.alt, grid.phi}) {
    require_step(range.step);
    require(range.first <= range.end, "a range of angles must rise, not run from {} to {}", range.first,
            range.end);
    count *= std::max(1.0, (range.end - range.first) / range.step);
  }
  require_few(count);
  const auto at_least_one = [](const AngleGrid::Range& range) {
    return steps_of(range.first, std::max(range.end, range.first + 1e-6), range.step);
  };
  std::vector<Matrix> rotations;
  for (const double alt : steps_of(grid.alt.first, grid.alt.end + 1e-6, grid.alt.step)) {
    for (const double az : at_least_one(grid.az)) {
      for (const double phi : at_least_one(grid.phi))
        rotations.push_back(transposed(rotation_from({az, alt, phi}, Convention::eman)));
    }
  }
  return rotations;
}

// A rotation turns by at least its view's tilt.
std::vector<Matrix> rotations_within(const Shape& shape, double step, double max_angle) {
  if (engine::extent_of(shape).z == 1 || max_angle >= 90) return rotations_for(shape, step, "C1");
  require_step(step);
  require_few(4 * std::pow(max_angle / step, 3));
  std::vector<Matrix> rotations;
  for (const View view : ring_views(step, 1, std::max(max_angle + 1e-4, step))) {
    for (const double phi : steps_of(0, 360, step)) {
      if (std::abs(std::remainder(view.az + phi, 360)) > max_angle + 1e-4) continue;
      const Matrix rotation = rotation_from({view.az, view.alt, phi}, Convention::eman);
      if (angle_between(rotation, kIdentity) <= max_angle + 1e-4) rotations.push_back(rotation);
    }
  }
  return rotations;
}

std::vector<Matrix> rotations_for(const Shape& shape, double step, std::string_view symmetry) {
  if (engine::extent_of(shape).z > 1) return sphere_rotations(step, symmetry);
  const std::vector<SymmetryAxis> axes = axes_of(symmetry);
  require(axes.size() == 1, "a 2D image can have only the symmetry Cn, not {}", symmetry);
  return grid_rotations(
      {.az = {0, 360.0 / axes.front().fold, step}, .alt = {0, 0, step}, .phi = {0, 0, step}});
}

}  // namespace wavefold::compare
