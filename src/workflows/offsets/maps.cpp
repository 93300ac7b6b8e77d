#include "workflows/offsets/maps.hpp"

#include "io/geo/load.hpp"
#include "offsets/resampling.hpp"

namespace wavefold::workflows {
namespace {

using offsets::Region;

RowCol<double> pixel_at(const io::Georeference& place, double x, double y) {
  const auto& t = place.transform;
  x -= t[0];
  y -= t[3];
  return RowCol<double>{t[1] * y - t[4] * x, t[5] * x - t[2] * y} / (t[1] * t[5] - t[2] * t[4]);
}

struct Reprojection {
  io::Georeference from;
  io::Georeference to;
  bool has_one_crs;
  std::string name;

  /// How far a lattice of the reference's pixels lies from its places in the secondary.
  [[nodiscard]] offsets::MotionField on_lattice(Pair first, Pair step, Pair shape) const {
    const auto pixel_of = [&](int node) {
      return (first + Pair{node / shape.col * step.row, node % shape.col * step.col}).as<double>() + 0.5;
    };
    io::Points points;
    for (int node = 0; node < shape.row * shape.col; ++node) {
      const auto [x, y] = from.point_at(pixel_of(node));
      points.x.push_back(x);
      points.y.push_back(y);
    }
    if (!has_one_crs) points = io::geo::transformed(from.crs, to.crs, std::move(points), name);
    offsets::MotionField motion{
        .nodes = {}, .shape = shape, .first = first.as<float>(), .step = step.as<float>()};
    for (int node = 0; node < shape.row * shape.col; ++node) {
      const RowCol<double> moved = pixel_at(to, points.x[node], points.y[node]) - pixel_of(node);
      motion.nodes.push_back(std::isfinite(moved.row + moved.col) ? moved.as<float>() : offsets::kNoOffset);
    }
    return motion;
  }

  /// Every 16th pixel is transformed. The splines between them are exact for all that is quadratic.
  std::shared_ptr<const offsets::MotionField> operator()(Region region) const {
    constexpr int kStep = 16;
    constexpr int kMore = 4;
    const Pair first = region.first / kStep - kMore;
    return std::make_shared<const offsets::MotionField>(
        on_lattice(first * kStep, {kStep, kStep}, region.end / kStep + kMore + 1 - first));
  }

  /// The secondary's pixels to one of the reference's, where the two overlap; 0 if they do not.
  [[nodiscard]] double stretch(Pair size, Pair its_size) const {
    constexpr int kNodes = 101;
    const Pair step = max(size / (kNodes - 1), {1, 1});
    const Pair nodes{size.row / step.row + 1, size.col / step.col + 1};
    const std::vector<offsets::Offset> moved = on_lattice({}, step, nodes).nodes;
    for (int node = 0; node < std::ssize(moved); ++node) {
      const Pair pixel{node / nodes.col * step.row, node % nodes.col * step.col};
      const offsets::Offset there = pixel.as<float>() + moved[node];
      const bool is_inside =
          there.row >= 0 && there.col >= 0 && there.row < its_size.row && there.col < its_size.col;
      if (!is_inside) continue;
      constexpr int kAway = 16;
      const std::vector<offsets::Offset> near = on_lattice(pixel, {kAway, kAway}, {2, 2}).nodes;
      const offsets::Offset across = (near[1] - near[0]) / kAway + offsets::Offset{0, 1};
      const offsets::Offset down = (near[2] - near[0]) / kAway + offsets::Offset{1, 0};
      if (const double area = std::abs(down.row * across.col - down.col * across.row); area > 0)
        return std::sqrt(area);
    }
    return 0;
  }
};

}  // namespace

bool is_same_crs(const std::string& first, const std::string& second) {
  return io::geo::is_same_crs(first, second, "a coordinate system");
}

bool have_one_crs(const io::Georeference& first, const io::Georeference& second, const Path& path) {
  return first.crs.empty() || second.crs.empty() || io::geo::is_same_crs(first.crs, second.crs, path);
}

bool align(offsets::Image& secondary, const io::Georeference& its_place, const io::Georeference& place,
           Pair size, const Execution& execution) {
  const Reprojection reprojection{place, its_place, have_one_crs(place, its_place, secondary.name),
                                  secondary.name};
  const auto& a = place.transform;
  const auto& b = its_place.transform;
  const Pair its_size = offsets::plane_size(offsets::shape_of(secondary.samples));
  const auto require_overlap = [&](bool overlaps) {
    if (!overlaps) io::fail(secondary.name, "it does not overlap the reference on the map");
  };
  if (reprojection.has_one_crs &&
      std::hypot(a[1] - b[1], a[4] - b[4]) + std::hypot(a[2] - b[2], a[5] - b[5]) <=
          1e-7 * std::hypot(a[1], a[4])) {
    const auto [row, column] = secondary.origin = pixel_at(place, b[0], b[3]);
    require_overlap(row < size.row && row > -its_size.row && column < size.col && column > -its_size.col);
    return false;
  }
  const double stretch = reprojection.stretch(size, its_size);
  require_overlap(stretch > 0);
  secondary.samples = offsets::resampled(secondary, size, reprojection, stretch, false, execution);
  secondary.mask.reset();
  secondary.nodata = NAN;
  secondary.may_have_fill = false;
  return true;
}

}  // namespace wavefold::workflows
