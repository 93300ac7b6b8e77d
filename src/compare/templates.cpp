#include "compare/templates.hpp"

#include <numeric>

#include "compare/filter.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/statistics.hpp"

namespace wavefold::compare {
namespace {

constexpr int kLargestTemplate = 512;

/// A host volume with each axis that is longer than 1 taken to `new_length(length)` voxels, each the sum of
/// the old ones times `tap(new place, old place)`. Places count from the voxel n / 2.
template <class Length, class Tap>
Array mixed_along_axes(Array volume, const Length& new_length, const Tap& tap) {
  for (std::size_t axis = 0; axis < volume.shape().size(); ++axis) {
    Shape shape = volume.shape();
    const std::int64_t old_length = shape[axis];
    if (old_length == 1) continue;
    const std::int64_t length = shape[axis] = new_length(old_length);
    const std::int64_t inner =
        element_count(Shape(shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape.end()));
    const Array mixed = make_result(shape, Device::cpu(), "making the template");
    parallel_for(length, resolve_threads(0), [&](std::int64_t to, int /*worker*/) {
      std::vector<float> taps(old_length);
      for (std::int64_t from = 0; from < old_length; ++from)
        taps[from] = static_cast<float>(
            tap(static_cast<double>(to - (length >> 1)), static_cast<double>(from - (old_length >> 1))));
      for (std::int64_t outer = 0; outer < mixed.size() / length / inner; ++outer) {
        float* out = mixed.data() + (outer * length + to) * inner;
        const float* in = volume.data() + outer * old_length * inner;
        std::fill_n(out, inner, 0.0F);
        for (const float weight : taps) {
          for (std::int64_t i = 0; weight != 0 && i < inner; ++i) out[i] += weight * in[i];
          in += inner;
        }
      }
    });
    volume = mixed;
  }
  return volume;
}

/// `step` is a new voxel's size in old ones.
Array band_limited(const Array& volume, double step) {
  require(step > 0 && std::isfinite(step), "pixel sizes must be positive");
  const auto new_length = [&](std::int64_t length) {
    const double even = 2 * std::ceil(static_cast<double>(length) / step / 2 - 0.01);
    require(even >= 6 && even <= kLargestTemplate,
            "at the tomogram's pixel size the template would be {} voxels wide, but 6 to {} are needed; if a "
            "header is wrong, `pixel_size` replaces both",
            even, kLargestTemplate);
    return static_cast<std::int64_t>(even);
  };
  return mixed_along_axes(volume, new_length, [=, coarser = std::max(step, 1.0)](double to, double from) {
    const double angle = std::numbers::pi * (to * step - from) / coarser;
    return (angle == 0 ? 1 : std::sin(angle) / angle) / coarser;
  });
}

Vector from_center(Extent size, int z, int y, int x) {
  return {1.0 * (x - (size.x >> 1)), 1.0 * (y - (size.y >> 1)), 1.0 * (z - (size.z >> 1))};
}

double length_of(const Vector& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

}  // namespace

Array without_background(const ArrayView& particle) {
  require_image(particle.shape, "the template");
  Array voxels = to_host(particle);
  const std::span all(voxels.data(), voxels.size());
  require(std::ranges::all_of(all, [](float value) { return std::isfinite(value); }),
          "the template has voxels that are not finite");
  const Extent size = extent_of(particle.shape);
  std::vector<float> outside;
  for_each_voxel(size, [&, radius = shortest_side(size) / 2.0 - 1](std::int64_t index, int z, int y, int x) {
    if (length_of(from_center(size, z, y, x)) > radius) outside.push_back(all[index]);
  });
  const auto background = static_cast<float>(outside.empty() ? 0 : median(std::move(outside)));
  for (float& value : all) value -= background;
  return voxels;
}

Core::Core(const Array& particle) : shape_(particle.shape()), holds_(particle.size()) {
  const Array smooth = mixed_along_axes(particle, std::identity{}, [](double to, double from) {
    return std::abs(to - from) <= 4 ? std::exp(-0.5 * (to - from) * (to - from)) : 0;
  });
  const float extreme = std::ranges::max(std::span(smooth.data(), smooth.size()), {},
                                         [](float value) { return std::abs(value); });
  require(extreme != 0, "the template is constant");
  const Extent size = extent_of(shape_);
  std::vector<double> distances;
  for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
    holds_[index] = smooth.data()[index] / extreme > 0.2F;
    if (holds_[index]) distances.push_back(length_of(sites_.emplace_back(from_center(size, z, y, x))));
  });
  std::ranges::sort(distances);
  reach_ = distances.back();
  diameter_ =
      std::max(std::min(2 * distances[(distances.size() - 1) * 95 / 100], shortest_side(size) - 2.0), 1.0);
}

double Core::off_center() const {
  Vector middle{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::ranges::minmax(sites_, {}, [&](const Vector& site) { return site[axis]; });
    middle[axis] = std::midpoint(low[axis], high[axis]);
  }
  return length_of(middle);
}

// By the power method on the second moments.
Vector Core::long_axis() const {
  Matrix moments{};
  for (const Vector& site : sites_) {
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) moments[row][column] += site[row] * site[column];
    }
  }
  Vector axis = std::ranges::max(sites_, {}, length_of);
  for (int round = 0; round < 30 && length_of(axis) > 0; ++round) {
    axis = product(moments, axis);
    std::ranges::transform(axis, axis.begin(),
                           [length = length_of(axis)](double part) { return part / length; });
  }
  return axis;
}

double Core::overlap(const Pose& pose) const {
  const Extent size = extent_of(shape_);
  const Pose back = pose.inverse();
  const auto shared = std::ranges::count_if(sites_, [&](const Vector& site) {
    const Vector turned = product(back.rotation, site);
    const auto index = [&](int axis, int length) {
      return std::lround(turned[axis] + back.shift[axis]) + length / 2;
    };
    const std::int64_t z = index(2, size.z);
    const std::int64_t y = index(1, size.y);
    const std::int64_t x = index(0, size.x);
    return std::min({z, y, x}) >= 0 && z < size.z && y < size.y && x < size.x &&
           holds_[(z * size.y + y) * size.x + x];
  });
  return static_cast<double>(shared) / static_cast<double>(sites_.size());
}

double diameter_of(const ArrayView& particle) { return Core(without_background(particle)).diameter(); }

Array resampled(const ArrayView& particle, double pixel_size, double wanted) {
  return band_limited(without_background(particle), wanted / pixel_size);
}

Array resampled_mask(const ArrayView& mask, double pixel_size, double wanted) {
  require_mask(mask);
  Array result = band_limited(to_host(mask), wanted / pixel_size);
  constexpr float kRipple = 0.02F;
  for (float& value : std::span(result.data(), result.size()))
    value = value < kRipple ? 0 : std::min(value, 1.0F);
  return result;
}

Array template_from_atoms(std::span<const Atom> atoms, double pixel_size) {
  require_pixel_size(pixel_size);
  double mass = 0;
  Vector center{};
  for (const auto& [position, weight] : atoms) {
    require(std::isfinite(length_of(position) + weight) && weight >= 0,
            "an atom needs a finite position, and a weight of at least 0");
    mass += weight;
    for (int i = 0; i < 3; ++i) center[i] += weight * position[i];
  }
  require(mass > 0, "the model has no atoms");
  std::vector<Vector> places;  // in voxels
  std::vector<double> distances;
  for (const Atom& atom : atoms) {
    Vector& place = places.emplace_back();
    for (int i = 0; i < 3; ++i) place[i] = (atom.position[i] - center[i] / mass) / pixel_size;
    distances.push_back(length_of(place));
  }
  std::ranges::sort(distances);
  // The band limit widens the particle by about a voxel. A few strays do not widen the box.
  const auto holding = [&](std::size_t percent) {
    return distances[(distances.size() - 1) * percent / 100] + 1;
  };
  const double width = 2 * std::ceil(std::max({1.4 * holding(95), holding(99) + 2, 4.0}));
  require(width <= kLargestTemplate, "the model is {} voxels of {} Å wide, but at most {} are possible",
          width, pixel_size, kLargestTemplate);
  const int fineness = std::clamp(400 / static_cast<int>(width), 1, 4);
  const std::int64_t side = fineness * std::llround(width);
  const Array fine = make_result({side, side, side}, Device::cpu(), "making the template");
  std::fill_n(fine.data(), fine.size(), 0.0F);
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (length_of(places[i]) >= width / 2 - 1) continue;
    const auto bin = [&](int axis) { return std::llround(places[i][axis] * fineness) + side / 2; };
    fine.data()[(bin(2) * side + bin(1)) * side + bin(0)] += static_cast<float>(atoms[i].weight);
  }
  return band_limited(fine, fineness);
}

}  // namespace wavefold::compare
