#include "workflows/offsets/velocity.hpp"

#include <numeric>
#include <regex>

#include "core/numbers.hpp"
#include "io/geo/load.hpp"

namespace wavefold::workflows {
namespace {

using Vector = std::array<double, 3>;

/// The body that a coordinate system lies on, which need not be the Earth.
struct Ellipsoid {
  double radius;
  double flattening;

  static std::optional<Ellipsoid> of(const std::string& crs) {
    static const std::regex kPattern(
        R"re((?:SPHEROID|ELLIPSOID)\["[^"]{0,200}",\s?([0-9.eE+]{1,30}),\s?([0-9.eE+]{1,30}))re");
    std::smatch found;
    if (!std::regex_search(crs, found, kPattern)) return {};
    const double inverse = number_in(found.str(2)).value_or(0);
    return Ellipsoid{number_in(found.str(1)).value_or(0), inverse == 0 ? 0 : 1 / inverse};
  }

  [[nodiscard]] std::string in_degrees() const {
    return formatted("+proj=longlat +a={} +b={} +no_defs", radius, radius * (1 - flattening));
  }

  /// In metres from the centre.
  [[nodiscard]] Vector position(double longitude, double latitude) const {
    const double east = longitude * std::numbers::pi / 180;
    const double north = latitude * std::numbers::pi / 180;
    const double squashed = (1 - flattening) * (1 - flattening);
    const double normal = radius / std::sqrt(1 - (1 - squashed) * std::pow(std::sin(north), 2));
    return {normal * std::cos(north) * std::cos(east), normal * std::cos(north) * std::sin(east),
            normal * squashed * std::sin(north)};
  }
};

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::optional<Velocities> Velocities::of(const VelocityOptions& options,
                                         const std::optional<io::Georeference>& place,
                                         const offsets::Field& layout, const std::string& name) {
  const std::vector<double>& pixel = options.pixel_size;
  require_usage(options.time_span || pixel.empty(), "`pixel_size` needs `time_span`");
  if (!options.time_span) return {};
  Velocities velocities;
  velocities.days_ = *options.time_span;
  if (!pixel.empty()) {
    velocities.steps_ = {{{pixel.front(), 0}, {0, pixel.back()}}};
    return velocities;
  }
  const io::Georeference map = place.value_or(io::Georeference{});
  const bool is_on_ground =
      options.distances == Distances::ground && map.control_points.empty() && Ellipsoid::of(map.crs);
  require_usage(is_on_ground || map.meters_per_unit != 0,
                "{} is not on a projected map, so `time_span` needs `pixel_size`", name);
  const double unit = is_on_ground ? 1 : map.meters_per_unit;
  const auto& t = map.transform;
  velocities.steps_ = {{{t[2] * unit, t[1] * unit}, {t[5] * unit, t[4] * unit}}};
  velocities.is_on_a_map_ = true;
  if (is_on_ground) velocities.measure_ground(map, layout, name);
  return velocities;
}

void Velocities::measure_ground(const io::Georeference& place, const offsets::Field& layout,
                                const std::string& name) {
  constexpr std::size_t kBatch = 1 << 16;
  const Ellipsoid body = Ellipsoid::of(place.crs).value_or(Ellipsoid{});
  const auto& t = place.transform;
  const double step = std::hypot(t[1], t[4]);
  for (std::size_t first = 0; first < layout.matches.size(); first += kBatch) {
    CancelScope::poll();
    io::Points points;
    for (std::size_t cell = first; cell < std::min(first + kBatch, layout.matches.size()); ++cell) {
      const auto [x, y] = place.point_at(layout.matches[cell].middle().as<double>() + 0.5);
      points.x.insert(points.x.end(), {x, x + step, x});
      points.y.insert(points.y.end(), {y, y, y + step});
    }
    points = io::geo::transformed(place.crs, body.in_degrees(), std::move(points), name);
    for (std::size_t i = 0; i < points.x.size(); i += 3) {
      const Vector here = body.position(points.x[i], points.y[i]);
      std::array along{body.position(points.x[i + 1], points.y[i + 1]),
                       body.position(points.x[i + 2], points.y[i + 2])};
      for (Vector& axis : along) std::ranges::transform(axis, here, axis.begin(), std::minus{});
      const std::array lengths{std::sqrt(dot(along[0], along[0])), std::sqrt(dot(along[1], along[1]))};
      ground_.push_back(
          {.lengths = {static_cast<float>(lengths[0] / step), static_cast<float>(lengths[1] / step)},
           .cosine = static_cast<float>(dot(along[0], along[1]) / (lengths[0] * lengths[1]))});
    }
  }
}

double Velocities::component(std::int64_t cell, int index, offsets::Offset offset) const {
  const auto [down, across] = per_pixel(cell, index);
  return down * offset.row + across * offset.col;
}

double Velocities::speed(std::int64_t cell, offsets::Offset offset) const {
  const double x = component(cell, 0, offset);
  const double y = component(cell, 1, offset);
  return std::sqrt(x * x + y * y + 2 * x * y * ground_at(cell).cosine);
}

double Velocities::error(std::int64_t cell, int index, const offsets::Covariance& covariance) const {
  const auto [down, across] = per_pixel(cell, index);
  return std::sqrt(down * down * covariance.rows + across * across * covariance.columns +
                   2 * down * across * covariance.cross);
}

}  // namespace wavefold::workflows
