#include "compare/match_setup.hpp"

#include <map>

#include "compare/filter.hpp"
#include "compare/poses.hpp"
#include "compare/power_spectrum.hpp"
#include "compare/tilt_weight.hpp"

namespace wavefold::compare {
namespace {

/// Whether a mask depends only on the distance from its centre, within a sphere that stays in the box.
bool is_spherical(const Array& mask) {
  constexpr float kTolerance = 0.01F;
  const Extent size = extent_of(mask.shape());
  const double reach = (shortest_side(size) >> 1) + 0.5;
  std::map<int, float> by_distance;
  bool holds = true;
  for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
    const auto squared = [](int at, int length) { return (at - length / 2) * (at - length / 2); };
    const int distance = squared(z, size.z) + squared(y, size.y) + squared(x, size.x);
    const float value = mask.data()[index];
    const float expected =
        distance > reach * reach ? 0 : by_distance.try_emplace(distance, value).first->second;
    holds = holds && std::abs(value - expected) <= kTolerance;
  });
  return holds;
}

/// Of the ball, or disc, that is as large as the mask above half its height.
double radius_of(const Array& mask) {
  const std::span voxels(mask.data(), mask.size());
  const auto inside = static_cast<double>(std::ranges::count_if(
      voxels, [half = std::ranges::max(voxels) / 2](float value) { return value > half; }));
  return extent_of(mask.shape()).z > 1 ? std::cbrt(0.75 * inside / std::numbers::pi)
                                       : std::sqrt(inside / std::numbers::pi);
}

/// 0 if the rotations are given.
double step_for(double diameter, const MatchOptions& options) {
  require(options.rotations.empty() || !options.step, "rotations take the place of a step");
  require(options.rotations.size() <= 1 << 24, "at most {} rotations can be tried", 1 << 24);
  symmetry_group(options.symmetry);
  std::ranges::for_each(options.rotations, require_rotation);
  if (!options.rotations.empty()) return 0;
  const double period = 1 / std::min(0.5, options.filter.band.value_or(Band{}).high);
  return options.step.value_or(std::min(20.0, 2 * period / diameter * 180 / std::numbers::pi));
}

/// The tomogram gets the filter as a kernel of the template's size, so blocks do not change the result.
void whiten(Pattern& pattern, const Array& gains) {
  const Batch batch{1, pattern.size()};
  const VolumeProcessor host({.device = Device::cpu(), .threads = 1}, Device::cpu());
  const Scratch<Bin> spectrum = host.spectra(batch);
  if (pattern.weights.size() == 0) pattern.weights = weights_of({}, pattern.particle.shape());
  require(gains.shape() == pattern.weights.shape(), "the whitening is not on the template's grid");
  for (std::int64_t i = 0; i < gains.size(); ++i) {
    pattern.weights.data()[i] *= gains.data()[i];
    spectrum[i] = {gains.data()[i] / static_cast<float>(batch.voxels()), 0};
  }
  const Scratch<float> kernel = host.volumes(batch);
  host.queue().inverse(batch, spectrum.get(), kernel.get());
  const Extent size = batch.extent;
  for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
    const auto from = [](int at, int length) { return wrap(at - (length - 1) / 2, length); };
    pattern.whitening.data()[index] =
        kernel[(std::int64_t{from(z, size.z)} * size.y + from(y, size.y)) * size.x + from(x, size.x)];
  });
}

}  // namespace

std::vector<Contrast> contrasts_of(const MatchOptions& options) {
  require(!options.invert || options.contrast != Contrast::same, "`invert` contradicts `contrast=\"same\"`");
  if (options.invert) return {Contrast::inverted};
  if (options.contrast == Contrast::automatic) return {Contrast::same, Contrast::inverted};
  return {options.contrast};
}

MatchSetup::MatchSetup(Shape tomogram, const ArrayView& particle, const MatchOptions& options)
    : shape(std::move(tomogram)),
      ctf(ctf_forms(options.filter).front()),
      pattern(pattern_of(particle, options)),
      tilt_range_(tilt_range_of(options.filter)) {
  pattern.precision = options.precision;
}

Pattern MatchSetup::pattern_of(const ArrayView& particle, const MatchOptions& options) {
  require_image(shape, "the tomogram");
  require_image(particle.shape, "the template");
  const Extent whole = extent_of(shape);
  require(whole.z > 1 || extent_of(particle.shape).z == 1,
          "the template is {}, but the tomogram is one plane of {}", shape_text(particle.shape),
          shape_text(shape));
  require(std::max({whole.z, whole.y, whole.x}) <= engine::kLongestAxis, "the tomogram has too long an axis");
  if (options.mask) require_same_shape(particle.shape, "the template", options.mask->shape, "its mask");

  const VolumeProcessor host({.device = Device::cpu(), .threads = 1}, Device::cpu());
  const Resident resident = host.bring(particle);
  const Scaling scaling = Scaling::unit_power(host.finite_moments(resident, "the template"));
  const auto kept = [&](const Scratch<float>& voxels) {
    const Array array = host.result(voxels.get(), particle.shape, Device::cpu());
    return options.mirror ? mirrored(array) : array;
  };
  Array voxels = kept(host.floats(resident, scaling));
  const Array body = without_background(voxels);
  Array mask = options.mask ? kept(host.soft_mask(*options.mask)) : Array();
  if (options.mask) host.queue().each(resident.batch(), Multiply{body.data(), body.data(), mask.data()});
  core = Core(body);
  search.diameter = options.diameter.value_or(core.diameter());
  require(search.diameter >= 1 && search.diameter <= static_cast<double>(std::ranges::max(particle.shape)),
          "`diameter` is {:.3g} voxels, but it must be from 1 to the template's box of {}", search.diameter,
          shape_text(particle.shape));
  if (!options.mask) {
    voxels = body;
    mask = sphere(particle.shape, search.diameter / 2, 2);
  }
  const auto [sum] =
      host.queue().reduce(resident.batch(), WeightedSums{voxels.data(), mask.data(), false}).front();
  require(sum[2] - sum[1] * sum[1] / sum[0] > 1e-12 * sum[2], "the template is constant under its mask");

  search.radius = radius_of(mask);
  search.rotated_mask = options.rotate_mask.value_or(options.mask && !is_spherical(mask));
  step = step_for(search.diameter, options);
  search.rotations =
      options.rotations.empty() ? rotations_for(particle.shape, step, options.symmetry) : options.rotations;
  return {.particle = voxels,
          .mask = mask,
          .rotates_mask = search.rotated_mask,
          .rotations = search.rotations,
          .contrasts = contrasts_of(options),
          .weights = is_empty(options.filter) ? Array() : weights_of(options.filter, particle.shape),
          .whitening = options.whiten == false ? Array() : Array(particle.shape)};
}

std::vector<Box> MatchSetup::samples() const {
  const bool needs_detail = pattern.whitening.size() > 0 || is_lopsided(tilt_range_);
  if (!needs_detail && (!tilt_range_ || pattern.size().z == 1)) return {};
  return spread_boxes(Box::whole(shape), pattern.particle.shape(), needs_detail ? 5 : 2);
}

Overview MatchSetup::study(Scaling scaling, const std::function<blocks::Piece(std::size_t)>& sample,
                           bool whitens, const Execution& execution) const {
  Overview overview{.scaling = scaling};
  if (core.off_center() > std::max(2.0, search.diameter / 6))
    warn(execution.warning,
         formatted("the particle lies {:.0f} voxels from the centre of the template's box, about which "
                   "it is turned and masked; a centred one gives surer poses",
                   core.off_center()));
  const std::size_t count = samples().size();
  if (count == 0) return overview;
  PowerSpectrum power(pattern.particle.shape(), execution.threads);
  for (std::size_t i = 0; i < count; ++i) power.add(sample(i).voxels);
  if (tilt_range_) power.check(*tilt_range_, execution.warning);
  if (whitens) overview.gains = power.whitening(tilt_range_, std::pow(scaling.unit, 2));
  return overview;
}

void MatchSetup::adapt(const Overview& overview, Device lead) {
  pattern.batch =
      std::min(VolumeProcessor::batch_on(lead, 1, pattern.size()), static_cast<int>(search.rotations.size()));
  pattern.tomogram = overview.scaling;
  if (overview.gains.size() == 0) pattern.whitening = Array();
  if (pattern.whitening.size() > 0) whiten(pattern, overview.gains);
}

Tally search_block(MatchPlan& plan, const Box& source, const Box& core,
                   const std::optional<blocks::Piece>& mask, const std::function<blocks::Piece()>& read,
                   const std::function<void()>& tried) {
  std::int64_t voxels = element_count(core.shape);
  if (mask) {
    const VolumeProcessor processor = VolumeProcessor::beside(mask->voxels, 1);
    const Resident resident = processor.bring(mask->voxels);
    voxels = std::llround(processor.moments(resident, resident, &resident).count);
    plan.load_mask(mask->voxels);
  }
  if (voxels == 0) {
    plan.clear(core);
    return {};
  }
  plan.load(read().voxels, source, core);
  return {.squared_scores = plan.search(tried),
          .voxels = voxels,
          .blocks_in_float16 = plan.used_float16() ? 1 : 0};
}

}  // namespace wavefold::compare
