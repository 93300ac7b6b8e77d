// Poses, alignment, averaging and matching.

#include "compare.hpp"

namespace wavefold::python {
namespace {

using namespace compare;
using PoseParts = std::tuple<Matrix, Vector, double>;
using Stack = std::vector<Input>;

std::vector<Pose> poses_of(const std::vector<PoseParts>& parts) {
  std::vector<Pose> poses(parts.size());
  std::ranges::transform(parts, poses.begin(),
                         [](const auto& one) { return std::make_from_tuple<Pose>(one); });
  return poses;
}

nb::list listed(const std::vector<Pose>& poses) {
  nb::list parts;
  for (const Pose& pose : poses) parts.append(nb::make_tuple(pose.rotation, pose.shift, pose.score));
  return parts;
}

Particles particles_of(const Stack& stack) {
  require(!stack.empty(), "there are no particles");

  std::vector<ArrayView> views(stack.size());
  std::ranges::transform(stack, views.begin(), [](const Input& array) { return view_of(array); });
  return {.shape = views[0].shape,
          .count = std::ssize(views),
          .read = [views](std::int64_t index, Array& /*storage*/) { return views[index]; },
          .device = views[0].device};
}

void bind_geometry(nb::module_& module) {
  module.def("pose_from", [](const Vector& angles, const Vector& shift, std::string_view convention) {
    return listed({pose_from({angles, shift}, kConventions.parse(convention))});
  });
  module.def("stored_as", [](const PoseParts& pose, std::string_view convention) {
    const auto [angles, shift] = stored_as(std::make_from_tuple<Pose>(pose), kConventions.parse(convention));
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
  module.def("fourier_weights", [](const FilterParts& filter, const Shape& shape) {
    return share(weights_of(filter_of(filter), shape));
  });
  module.def("filtered", [](const Input& volume, const FilterParts& parts, const Execution& execution) {
    const Filter filter = filter_of(parts);
    return compute_from(volume, [&](const ArrayView& view) { return filtered(view, filter, execution); });
  });
  module.def("transform", [](const Input& volume, const PoseParts& pose, const Execution& execution) {
    return compute_from(volume, [&](const ArrayView& view) {
      return transform(view, std::make_from_tuple<Pose>(pose), execution);
    });
  });
}

void bind_alignment(nb::module_& module) {
  module.def("align", [](const Stack& stack, const Input& reference, double step,
                         const std::optional<Rotations>& rotations, const std::array<int, 3>& search,
                         const std::string& symmetry, const FilterParts& filter, const OptionalInput& mask,
                         std::string_view score, int best, bool refine, OptionalNumber separation,
                         const std::vector<PoseParts>& initial, double max_angle, const Execution& execution,
                         OptionalProgress progress) {
    const AlignOptions options{step,
                               matrices_of(rotations),
                               search,
                               symmetry,
                               filter_of(filter),
                               view_of(mask),
                               kScores.parse(score),
                               best,
                               refine,
                               separation,
                               poses_of(initial),
                               max_angle};
    const Particles particles = particles_of(stack);
    const ArrayView view = view_of(reference);
    const ProgressCallback callback = progress_of(progress);
    nb::list all;
    for (const auto& own : released([&] { return align(particles, view, options, execution, callback); }))
      all.append(listed(own));
    return all;
  });
  module.def("average", [](const Stack& stack, const std::vector<PoseParts>& poses, const FilterParts& filter,
                           const std::string& symmetry, double floor, const Execution& execution,
                           OptionalProgress progress) {
    const AverageOptions options{filter_of(filter), symmetry, floor};
    const Particles particles = particles_of(stack);
    const ProgressCallback callback = progress_of(progress);
    return share(released([&] { return average(particles, poses_of(poses), options, execution, callback); }));
  });
  module.def("average_halves", [](const Stack& stack, const std::vector<PoseParts>& poses, int iterations,
                                  const std::vector<int>& subsets, double step, double max_angle,
                                  const std::array<int, 3>& search, const FilterParts& filter,
                                  const OptionalInput& mask, const std::string& symmetry, double floor,
                                  const Execution& execution, OptionalProgress progress) {
    const AlignOptions local{.step = step,
                             .search = search,
                             .symmetry = symmetry,
                             .filter = filter_of(filter),
                             .mask = view_of(mask),
                             .max_angle = max_angle};
    const Particles particles = particles_of(stack);
    const ProgressCallback callback = progress_of(progress);
    const Halves halves = released([&] {
      return average_halves(particles, poses_of(poses), {iterations, local, floor, subsets}, execution,
                            callback);
    });
    return nb::make_tuple(share(halves.maps[0]), share(halves.maps[1]), parts_of(halves.curve),
                          listed(halves.poses));
  });
}

void bind_matching(nb::module_& module) {
  module.def("match_template", [](const Input& tomogram, const Input& particle, const MatchParts& parts,
                                  const OptionalInput& tomogram_mask, const Execution& execution,
                                  OptionalProgress progress) {
    const MatchOptions options = match_options_of(parts);
    const std::array views{view_of(tomogram), view_of(particle)};
    const auto inside = view_of(tomogram_mask);
    const ProgressCallback callback = progress_of(progress);
    const Matches found =
        released([&] { return match_template(views[0], views[1], options, inside, execution, callback); });
    return nb::make_tuple(share(found.score), share(found.index), share_matrices(found.rotations),
                          found.sigma, found.voxels, found.radius);
  });
  module.def("score_cutoff", score_cutoff);
  module.def("find_peaks", [](const Input& score, double radius, double cutoff, std::int64_t limit) {
    const ArrayView view = view_of(score);
    nb::list peaks;
    for (const Peak& peak : released([&] { return find_peaks(view, {radius, cutoff, limit}); }))
      peaks.append(nb::make_tuple(peak.position, peak.score));
    return peaks;
  });
}

}  // namespace

void bind_compare_poses(nb::module_& module) {
  bind_geometry(module);
  bind_alignment(module);
  bind_matching(module);
}

}  // namespace wavefold::python
