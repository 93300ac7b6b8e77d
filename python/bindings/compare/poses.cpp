// Poses, alignment and averaging.

#include <fmt/format.h>

#include "../bindings.hpp"
#include "conversions.hpp"

namespace wavefold::python {
namespace {

using namespace compare;
using PoseParts = std::tuple<Matrix, Vector, double, double>;
using Stack = std::vector<Input>;

std::vector<Pose> poses_of(const std::vector<PoseParts>& parts) {
  std::vector<Pose> poses(parts.size());
  std::ranges::transform(parts, poses.begin(),
                         [](const auto& one) { return std::make_from_tuple<Pose>(one); });
  return poses;
}

std::vector<PoseParts> listed(const std::vector<Pose>& poses) {
  std::vector<PoseParts> parts(poses.size());
  std::ranges::transform(poses, parts.begin(), [](const Pose& pose) {
    return PoseParts(pose.rotation, pose.shift, pose.score, pose.significance);
  });
  return parts;
}

Particles particles_of(const Stack& stack, const Stack& weights) {
  if (stack.empty()) throw ArgumentError("there are no particles");
  if (!weights.empty() && weights.size() != stack.size())
    throw ArgumentError(
        fmt::format("there are {} particles, but {} `weights`", stack.size(), weights.size()));
  const std::vector<ArrayView> views = views_of(stack);
  Particles particles{.shape = views[0].shape,
                      .count = std::ssize(views),
                      .read = [views](std::int64_t index, Array& /*storage*/) { return views[index]; },
                      .device = views[0].device};
  if (!weights.empty())
    particles.weights = [all = views_of(weights)](std::int64_t index) {
      return Particles::Weights{to_host(all[index])};
    };
  return particles;
}

void bind_geometry(nb::module_& module) {
  publish_table<Filter>("Filter");
  module.def("pose_from", [](const Vector& angles, const Vector& shift, std::string_view convention) {
    return listed({pose_from({angles, shift}, kConventions.parse("convention", convention))});
  });
  module.def("stored_as", [](const PoseParts& pose, std::string_view convention) {
    const auto [angles, shift] =
        stored_as(std::make_from_tuple<Pose>(pose), kConventions.parse("convention", convention));
    return std::pair(angles, shift);
  });
  module.def("symmetry_group", [](std::string_view name) { return share_matrices(symmetry_group(name)); });
  module.def("angle_between", [](const Matrix& a, const Matrix& b, std::string_view symmetry) {
    return angle_between(a, b, symmetry_group(symmetry));
  });
  module.def("sphere_rotations", [](double step, std::string_view symmetry, double in_plane) {
    return share_matrices(sphere_rotations(step, symmetry, in_plane));
  });
  module.def("grid_rotations", [](const Vector& az, const Vector& alt, const Vector& phi) {
    const auto range = [](const Vector& parts) { return std::make_from_tuple<AngleGrid::Range>(parts); };
    return share_matrices(grid_rotations({range(az), range(alt), range(phi)}));
  });
  module.def("fourier_weights", [](const Shape& shape, const Keywords& keywords) {
    return compute(weights_of, keywords.as<Filter>(), shape);
  });
  module.def("filtered", [](const Input& volume, const Keywords& keywords) {
    return compute_finite(keywords, filtered, view_of(volume), keywords.as<Filter>(), keywords.execution());
  });
  module.def("transform", [](const Input& volume, const PoseParts& pose, const Keywords& keywords) {
    return compute(transform, view_of(volume), std::make_from_tuple<Pose>(pose), keywords.execution());
  });
}

auto run_align(const Stack& stack, const Stack& weights, const Input& reference,
               const std::vector<PoseParts>& initial, const Keywords& keywords) {
  auto options = keywords.as<AlignOptions>();
  options.initial = poses_of(initial);
  const auto found = released([](const auto&... all) { return align(all...); }, particles_of(stack, weights),
                              view_of(reference), options, keywords.execution(), keywords.progress());
  std::vector<std::vector<PoseParts>> all(found.size());
  std::ranges::transform(found, all.begin(), listed);
  return all;
}

void bind_alignment(nb::module_& module) {
  publish_table<AlignOptions>("AlignOptions");
  publish_table<AverageOptions>("AverageOptions");
  publish_table<HalvesOptions>("HalvesOptions");
  module.def("align", run_align);
  module.def("average", [](const Stack& stack, const Stack& weights, const std::vector<PoseParts>& poses,
                           const Keywords& keywords) {
    return compute_finite(keywords, average, particles_of(stack, weights), poses_of(poses),
                          keywords.as<AverageOptions>(), keywords.execution(), keywords.progress());
  });
  module.def("average_halves", [](const Stack& stack, const Stack& weights,
                                  const std::vector<PoseParts>& poses, const Keywords& keywords) {
    const Halves halves = released(average_halves, particles_of(stack, weights), poses_of(poses),
                                   keywords.as<HalvesOptions>(), keywords.execution(), keywords.progress());
    if (!halves.validation.refusal.empty()) throw ArgumentError(halves.validation.refusal);
    return std::tuple(share_finite(halves.maps[0], keywords), share_finite(halves.maps[1], keywords),
                      share_curve(halves.curve), listed(halves.poses));
  });
}

}  // namespace

void bind_compare_poses(nb::module_& module) {
  bind_geometry(module);
  bind_alignment(module);
}

}  // namespace wavefold::python
