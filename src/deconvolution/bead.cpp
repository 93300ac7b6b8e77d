#include "deconvolution/bead.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/text.hpp"
#include "deconvolution/bead_neighbors.hpp"
#include "deconvolution/inspection/outliers.hpp"
#include "deconvolution/inspection/voxel_set.hpp"
#include "deconvolution/kernel_filters.hpp"

namespace wavefold::deconvolution {
namespace {

double magnitude_sum(const std::vector<double>& values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{},
                               [](double value) { return std::abs(value); });
}

/// The 8 % of the voxels farthest outside a bead's cones: near its focal plane, and far from its axis. Even a
/// widefield PSF has no light there.
class DarkRegion {
 public:
  DarkRegion(Extent extent, Extent peak) {
    std::vector<double> outside;
    for_each_index(extent, [&](int z, int y, int x) {
      const auto away = per_axis([](int at, int from, int size) { return 1.0 * (at - from) / size; },
                                 Extent{z, y, x}, peak, extent);
      // With few planes, the focal one alone is 8 %, so its middle is kept out.
      const double radius = std::sqrt(away.y * away.y + away.x * away.x);
      outside.push_back(radius - 6 * std::abs(away.z) - (radius < 0.3 ? 10 : 0));
    });
    const double least = quantile(outside, 0.92);
    for (std::int64_t i = 0; i < std::ssize(outside); ++i) {
      if (outside[i] >= least) voxels_.push_back(i);
    }
  }

  [[nodiscard]] std::vector<double> values_of(const Kernel& kernel) const {
    std::vector<double> values(voxels_.size());
    std::ranges::transform(voxels_, values.begin(), [&](std::int64_t index) { return kernel.taps[index]; });
    return values;
  }

  /// The deviation of white noise there, from second differences along x.
  [[nodiscard]] double roughness_of(const Kernel& kernel) const {
    double squares = 0;
    double count = 0;
    for (const std::int64_t i : voxels_) {
      if (i % kernel.extent.x == 0 || (i + 1) % kernel.extent.x == 0) continue;
      squares += std::pow(kernel.taps[i - 1] - 2 * kernel.taps[i] + kernel.taps[i + 1], 2);
      ++count;
    }
    return std::sqrt(squares / (6 * std::max(count, 1.0)));
  }

 private:
  std::vector<std::int64_t> voxels_;
};

/// `smooth` is the kernel under a Gaussian of one voxel.
bool has_compact_peak(const Kernel& kernel, const Kernel& smooth) {
  const double level = median(kernel.taps);
  const double height = std::ranges::max(smooth.taps) - level;
  const auto high = std::ranges::count_if(smooth.taps, [&](double tap) { return tap - level > height / 2; });
  return height > 12 * scatter(smooth.taps) && 20 * high < std::ssize(smooth.taps);
}

bool is_large_enough(const Kernel& kernel, std::size_t axes) {
  return axes > 1 && std::ranges::min(engine::shape_of(kernel.extent, axes)) >= 9;
}

/// Whether it is its own mirror image about `twice_center` / 2, along y and x or along all axes.
bool is_symmetric(const Kernel& kernel, Extent twice_center, bool flips_z, double tolerance) {
  const double allowed = tolerance * std::ranges::max(kernel.taps);
  bool is_same = true;
  for_each_index(kernel.extent, [&](int z, int y, int x) {
    const Extent other{flips_z ? twice_center.z - z : z, twice_center.y - y, twice_center.x - x};
    const auto is_inside =
        per_axis([](int at, int size) { return at >= 0 && at < size; }, other, kernel.extent);
    if (is_same && is_inside.z && is_inside.y && is_inside.x)
      is_same = std::abs(kernel(z, y, x) - kernel(other.z, other.y, other.x)) <= allowed;
  });
  return is_same;
}

/// A pedestal lies under every voxel, so a look at the corners of the brightest plane clears most models. It
/// asks for half of the share that makes a bead raw.
bool may_have_pedestal(const Kernel& kernel) {
  const int plane = kernel.peak().z;
  double corners = 0;
  for_each_index({4, 3, 3}, [&](int corner, int y, int x) {
    corners += std::abs(kernel(plane, corner / 2 == 0 ? y : kernel.extent.y - 1 - y,
                               corner % 2 == 0 ? x : kernel.extent.x - 1 - x));
  });
  return corners / 36 * static_cast<double>(kernel.taps.size()) > 0.025 * magnitude_sum(kernel.taps);
}

/// The deviation of white noise, from the smoothest quarter of the differences along x, which lies under 0.32
/// deviations. The bead's own curvature hardly raises it. Counts too sparse to show it give 0.
double noise_in(const Kernel& bead, const std::vector<double>& stencil) {
  std::vector<double> differences;
  const int starts = bead.extent.x - static_cast<int>(stencil.size()) + 1;
  for_each_index({bead.extent.z, bead.extent.y, starts}, [&](int z, int y, int x) {
    const auto first = bead.taps.begin() + (std::int64_t{z} * bead.extent.y + y) * bead.extent.x + x;
    differences.push_back(std::abs(std::inner_product(stencil.begin(), stencil.end(), first, 0.0)));
  });
  return quantile(std::move(differences), 0.25) / 0.32 /
         std::sqrt(std::inner_product(stencil.begin(), stencil.end(), stencil.begin(), 0.0));
}

double most_noise_in(const Kernel& bead) {
  const double noise = noise_in(bead, {1, -2, 1});
  return noise > 0 ? 2 * noise : INFINITY;
}

/// A model's rings can be as rough as noise, but they are symmetric.
bool is_model(const Kernel& kernel) {
  return is_symmetric(kernel, per_axis([](int size) { return size - 1; }, kernel.extent), false, 1e-5) ||
         is_symmetric(kernel, per_axis([](int size) { return size / 2 * 2; }, kernel.extent), false, 1e-5);
}

/// Whether it is a peak amid white noise, all on an offset that holds a tenth of its sum. That tells a bead
/// whose crop is too tight or too crowded to have a dark region.
bool is_peak_on_offset(const Kernel& kernel, const Kernel& smooth) {
  const double lowest = std::ranges::min(kernel.taps);
  if (lowest * static_cast<double>(kernel.taps.size()) <= 0.1 * magnitude_sum(kernel.taps)) return false;
  const double noise = noise_in(kernel, {1, -4, 6, -4, 1});
  const Extent peak = smooth.peak();
  const int margin = std::min({peak.y, peak.x, kernel.extent.y - 1 - peak.y, kernel.extent.x - 1 - peak.x});
  return margin >= 2 && lowest > 3 * noise && noise > 1e-3 * lowest &&
         smooth(peak.z, peak.y, peak.x) - median(kernel.taps) > 10 * noise &&
         noise_in(kernel, {1, -2, 1}) < 3 * noise && !is_model(kernel);
}

/// Hot pixels and cosmic rays become the median of their neighbours, which hold under a tenth of their light.
/// A bead in large pixels is as sharp, so the voxels about its axis stay.
Kernel without_spikes(const Kernel& bead) {
  const double noise = most_noise_in(bead);
  const double level = median(bead.taps);
  const Extent extent = bead.extent;
  Kernel calm = bead;
  for_each_index(extent, [&](int z, int y, int x) {
    if (!(bead(z, y, x) - level > 4 * noise)) return;
    Patch patch{};
    for_each_index({1, 5, 5}, [&](int /*z*/, int i, int j) {
      const bool is_inside = std::min(y + i, x + j) >= 2 && y + i - 2 < extent.y && x + j - 2 < extent.x;
      patch.values[5 * i + j] = is_inside ? static_cast<float>(bead(z, y + i - 2, x + j - 2) - level) : NAN;
    });
    if (const double ring = patch.ring(1); patch.center() > 10 * ring) calm(z, y, x) = level + ring;
  });
  if (calm.taps == bead.taps) return calm;
  const Kernel smooth = smoothed(calm, 1);
  if (std::ranges::max(smooth.taps) - level < noise) return bead;
  const Extent peak = smooth.peak();
  for_each_index(extent, [&](int z, int y, int x) {
    if (std::max(std::abs(y - peak.y), std::abs(x - peak.x)) <= 2 && std::abs(z - peak.z) <= 2)
      calm(z, y, x) = bead(z, y, x);
  });
  return calm;
}

/// What a Gaussian leaves of white noise.
double noise_gain(Extent extent, double sigma) {
  Kernel impulse(per_axis([](int size) { return size > 1 ? 17 : 1; }, extent));
  impulse.taps[impulse.taps.size() / 2] = 1;
  const std::vector<double> taps = smoothed(impulse, sigma).taps;
  return std::sqrt(std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0));
}

/// Of the part above half of its maximum.
engine::PerAxis<double> centroid_of(Kernel smooth) {
  const Extent peak = smooth.peak();
  const double half = smooth(peak.z, peak.y, peak.x) / 2;
  for (double& tap : smooth.taps) tap -= half;
  Kernel top = part_at(smooth, peak);
  top.normalize("the bead");
  engine::PerAxis<double> center{};
  for_each_index(top.extent, [&](int z, int y, int x) {
    center = per_axis([&](double sum, int at) { return sum + top(z, y, x) * at; }, center, Extent{z, y, x});
  });
  return center;
}

/// Padding, drift correction and rotation leave zeros beside a camera's offset. Those, and the voxels that
/// were blended with them, take values drawn from the background.
Kernel without_fill(Kernel bead) {
  std::vector<double> ground = bead.taps;
  if (std::erase(ground, 0) == 0 || ground.empty()) return bead;
  const double level = median(ground);
  const double spread = 4 * scatter(ground);
  const auto is_low = [&](double tap) { return tap < level - spread; };
  if (spread == 0 || spread > level / 2 || 4 * std::ranges::count_if(ground, is_low) > std::ssize(ground) ||
      is_model(bead))
    return bead;
  std::erase_if(ground, [&](double tap) { return std::abs(tap - level) > spread; });
  std::minstd_rand draw(ground.size());
  for (double& tap : bead.taps) tap = is_low(tap) ? ground[draw() % ground.size()] : tap;
  return bead;
}

}  // namespace

bool is_raw_bead(const Kernel& given, std::size_t axes) {
  const Kernel kernel = without_fill(given);
  if (std::min(kernel.extent.y, kernel.extent.x) < 9 || !may_have_pedestal(kernel)) return false;
  const Kernel smooth = smoothed(without_spikes(kernel), 1);
  if (is_peak_on_offset(kernel, smooth)) return true;
  if (!is_large_enough(kernel, axes)) return false;
  const DarkRegion dark(kernel.extent, smooth.peak());
  const std::vector<double> values = dark.values_of(kernel);
  const auto count = static_cast<double>(values.size());
  if (magnitude_sum(values) / count * static_cast<double>(kernel.taps.size()) <=
      0.05 * magnitude_sum(kernel.taps))
    return false;

  const double mean = std::reduce(values.begin(), values.end()) / count;
  const double deviation =
      std::sqrt(std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{},
                                      [&](double value) { return (value - mean) * (value - mean); }) /
                count);
  return (deviation < 0.1 * mean || (!is_model(kernel) && dark.roughness_of(kernel) > 0.8 * deviation)) &&
         has_compact_peak(kernel, smooth);
}

CenteredPsf cleaned_bead(const Kernel& raw, std::optional<double> background) {
  const Kernel bead = without_spikes(without_fill(raw));
  Kernel top = smoothed(bead, 1);
  const Extent peak = top.peak();
  const DarkRegion dark(bead.extent, peak);
  const double noise = std::min(dark.roughness_of(bead), most_noise_in(bead));
  // In a tight crop the dark region has some of the bead's light, but no background lies far above every
  // voxel.
  const double level =
      background.value_or(std::min(median(dark.values_of(top)), std::ranges::min(bead.taps) + 6 * noise));
  Kernel light = bead;
  for (Kernel* kernel : {&light, &top}) {
    for (double& tap : kernel->taps) tap -= level;
  }
  const double height = top(peak.z, peak.y, peak.x);

  // Each voxel takes the finest scale at which it stands out from the noise and from a camera's stripes. A
  // coarser scale cannot add more than the finer one's noise could hide.
  Kernel psf(bead.extent);
  for (const double sigma : {2, 1, 0}) {
    const Kernel smooth = sigma == 1 ? top : smoothed(light, sigma);
    const double least = std::max(4 * noise * noise_gain(bead.extent, sigma),
                                  std::min(3 * scatter(dark.values_of(smooth)), 20 * noise));
    std::ranges::transform(smooth.taps, psf.taps, psf.taps.begin(), [&](double own, double coarser) {
      return own > least ? own : std::min(coarser, std::max(own, 0.0) + least);
    });
  }
  require(height > std::max(8 * noise * noise_gain(bead.extent, 1), 1e-9 * std::abs(level)) &&
              psf(peak.z, peak.y, peak.x) > 0,
          "the bead has no peak: nothing in it (at most {}) stands out from its background of {}",
          std::ranges::max(bead.taps), level);
  psf = part_at(psf, peak);

  Kernel core = smoothed(psf, 1);
  if (const auto share = share_among_beads(core, peak)) {
    for (Kernel* kernel : {&psf, &core, &light, &top})
      std::ranges::transform(kernel->taps, share->taps, kernel->taps.begin(), std::multiplies{});
  }

  // Smoothing would widen the core, so that keeps its own values.
  VoxelSet near(bead.extent);
  for_each_index(bead.extent, [&](int z, int y, int x) {
    if (core(z, y, x) > 0.02 * height) near.add(z, y, x);
  });
  near = near.grown().grown();
  for_each_index(bead.extent, [&](int z, int y, int x) {
    if (near.has(z, y, x) && psf(z, y, x) > 0) psf(z, y, x) = std::max(light(z, y, x), 0.0);
  });
  return {std::move(psf), centroid_of(std::move(top))};
}

std::optional<engine::PerAxis<double>> other_center(const Kernel& kernel, std::size_t axes) {
  const auto is_even = per_axis([](int size) { return 1 - size % 2; }, kernel.extent);
  if (!is_large_enough(kernel, axes) || is_even == Extent{}) return std::nullopt;
  for (const int dropped : {0, 1}) {
    const Extent twice =
        per_axis([&](int size, int even) { return size - 1 - dropped * even; }, kernel.extent, is_even);
    if (is_symmetric(kernel, twice, true, 1e-4) && has_compact_peak(kernel, smoothed(kernel, 1)))
      return per_axis([](int sum) { return sum / 2.0; }, twice);
  }
  return std::nullopt;
}

}  // namespace wavefold::deconvolution
