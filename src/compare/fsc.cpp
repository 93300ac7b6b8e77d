#include <algorithm>

#include "compare/shells.hpp"

namespace wavefold::compare {
namespace {

/// Whether float32 has kept a map's digits, which it does not at the ends of its range.
bool is_precise(const std::vector<ShellSums>& sums, double ShellSums::* power) {
  double others = 0;
  for (const ShellSums& shell : std::span(sums).subspan(1)) others += shell.*power;
  return sums[0].*power < 1e36 && others > 1e-12 && others < 1e36;
}

/// A map as dense float32. A copy loses the mean of a coarse sample first, so that no detail is rounded away.
struct DenseMap {
  const float* voxels;
  Scratch<float> copy;
  double taken = 0;

  DenseMap(const VolumeProcessor& processor, const Resident& map) : voxels(map.floats()) {
    if (voxels != nullptr) return;
    ArrayView view = map.view;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      const auto step = ceil_div<std::int64_t>(view.shape[axis], 8);
      view.shape[axis] = ceil_div(view.shape[axis], step);
      view.strides[axis] *= step;
    }
    const Resident sample = processor.bring(view);
    taken = processor.moments(sample, sample).mean_a();
    copy = processor.floats(map, {.level = taken});
    voxels = copy.get();
  }
};

std::vector<ShellSums> named(const std::vector<Totals<ShellTerms::kTerms>>& totals) {
  std::vector<ShellSums> all;
  all.reserve(totals.size());
  for (const auto& [sum] : totals) all.push_back({sum[0], sum[1], sum[2], sum[3], sum[4]});
  return all;
}

}  // namespace

Shells::Shells(Extent size, const FscOptions& options) : counting_(options.counting) {
  const bool is_eman = counting_ == Counting::eman;
  const int half = (is_eman ? size.x : shortest_side(size)) / 2;
  require(half > 0, "an image of {} has no shells", shape_text(engine::shape_of(size, 3)));
  require(options.width >= 0.1 && options.width <= half,
          "the width of a shell must be from 0.1 to {}, not {}", half, options.width);
  const auto last = static_cast<int>(half / options.width + (is_eman ? 0.5 : 0));
  count_ = last + 1;
  step_ = is_eman ? 0.5 / last : options.width / shortest_side(size);
  const auto period = [&](int length) { return is_eman ? std::max(1, length / 2 * 2) : length; };
  in_shells_ = {size, per_axis([&](int length) { return 1 / (step_ * period(length)); }, size)};
}

std::vector<ShellSums> Shells::sums(const VolumeProcessor& processor, const Bin* a, const Bin* b, int items,
                                    bool wants_amplitude) const {
  const engine::Binned<ShellTerms> binned{{in_shells_, counting_, wants_amplitude}, a, b, in_shells_.size};
  return named(processor.queue().histogram(binned.loop(items), count_, binned));
}

std::vector<ShellSums> Shells::sums_of_maps(const VolumeProcessor& processor, const Resident& a,
                                            const Resident& b) const {
  const DenseMap first(processor, a);
  const DenseMap second(processor, b);
  LessLevel maps = LessLevel::of(first.voxels, second.voxels, voxel_count(in_shells_.size));
  maps.taken[0] = static_cast<float>(first.taken);
  maps.taken[1] = static_cast<float>(second.taken);
  return named(processor.queue().histogram(in_shells_.size, maps, count_ * step_, count_,
                                           ShellTerms{in_shells_, counting_, false, maps}));
}

std::vector<double> Shells::mean_amplitudes(const VolumeProcessor& processor, const Bin* spectrum) const {
  std::vector<double> means(count_);
  std::ranges::transform(sums(processor, spectrum, spectrum, 1, true), means.begin(),
                         [](const ShellSums& shell) { return shell.bb / shell.count; });
  return means;
}

Curve Shells::curve(std::span<const ShellSums> sums) const {
  Curve curve;
  for (const ShellSums& shell : sums.first(count_)) {
    const double norm = std::sqrt(shell.aa) * std::sqrt(shell.bb);
    curve.frequency.push_back(step_ * static_cast<double>(curve.frequency.size()));
    curve.correlation.push_back(norm > 0 ? std::clamp(shell.ab / norm, -1.0, 1.0) : 0);
    curve.count.push_back(shell.count);
    curve.full_count.push_back(shell.full_count);
  }
  return curve;
}

Resolution Curve::resolution(double level) const {
  return resolution(std::vector(correlation.size(), level));
}

Resolution Curve::resolution(const std::vector<double>& levels) const {
  require(levels.size() == correlation.size() && frequency.size() == levels.size() && levels.size() > 1,
          "a curve of {} shells needs as many levels, not {}", correlation.size(), levels.size());
  require(std::ranges::none_of(levels, [](double level) { return std::isnan(level); }),
          "a level is not a number");
  // The half-bit level is 1 where a shell has too few samples to tell.
  const auto gap = [&](int shell) {
    return levels[shell] < 1 - 1e-9 ? correlation[shell] - levels[shell] : 0;
  };
  const auto period = [&](int shell) { return shell > 0 ? 1 / frequency[shell] : INFINITY; };
  const int last = static_cast<int>(levels.size()) - 1;
  int shell = 0;
  while (shell < last && gap(shell + 1) >= 0) ++shell;
  Resolution found{
      .shell = shell, .at_shell = period(shell), .interpolated = period(shell), .crosses = shell < last};
  if (found.crosses && shell > 0) {
    const double share = gap(shell) / (gap(shell) - gap(shell + 1));
    found.interpolated = 1 / std::lerp(frequency[shell], frequency[shell + 1], share);
  }
  for (int later = shell + 1; later <= last; ++later) {
    if (gap(later) >= 0) found.last_crossing = period(later);
  }
  return found;
}

std::vector<double> Curve::half_bit(int symmetry_order, std::optional<double> filling) const {
  require(symmetry_order >= 1, "the symmetry's order must be at least 1, not {}", symmetry_order);
  require(filling.value_or(1) > 0, "the particle's share of the box must be positive, not {}",
          filling.value_or(1));
  std::vector<double> levels;
  for (const double all : full_count) {
    const double independent = all / 2 / symmetry_order * (filling ? std::pow(1.5 * *filling, 2) : 1);
    const double noise = 1 / std::sqrt(std::max(1.0, independent));
    levels.push_back((0.2071 + 1.9102 * noise) / (1.2071 + 0.9102 * noise));
  }
  return levels;
}

Curve fsc(const ArrayView& a, const ArrayView& b, const FscOptions& options, const Execution& execution) {
  require_same_shape(a.shape, "the first map", b.shape, "the second");
  const Shells shells(extent_of(a.shape), options);
  const VolumeProcessor processor(execution, a.device.is_cuda() ? a.device : b.device);
  const Resident first = processor.bring(a);
  const Resident second = processor.bring(b);
  std::vector<ShellSums> sums = shells.sums_of_maps(processor, first, second);
  if (is_precise(sums, &ShellSums::aa) && is_precise(sums, &ShellSums::bb)) return shells.curve(sums);

  // Standardised maps, with their means put back into the zero frequency.
  const Scaling scaling_a = Scaling::standard(processor.finite_moments(first, "the first map"));
  const Scaling scaling_b = Scaling::standard(processor.finite_moments(second, "the second map"));
  sums = shells.sums(processor, processor.spectrum(first, scaling_a).get(),
                     processor.spectrum(second, scaling_b).get());
  const double gain = (options.counting == Counting::eman ? std::numbers::sqrt2 : 1) *
                      static_cast<double>(element_count(a.shape));
  const double center_a = gain * scaling_a.level / scaling_a.unit;
  const double center_b = gain * scaling_b.level / scaling_b.unit;
  sums[0].ab += center_a * center_b;
  sums[0].aa += center_a * center_a;
  sums[0].bb += center_b * center_b;
  return shells.curve(sums);
}

}  // namespace wavefold::compare
