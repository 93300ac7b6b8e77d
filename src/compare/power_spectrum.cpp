#include "compare/power_spectrum.hpp"

#include <numeric>

#include "compare/filter.hpp"
#include "compare/tilt_weight.hpp"
#include "core/parallel.hpp"

namespace wavefold::compare {

PowerSpectrum::PowerSpectrum(const Shape& box, int threads, Device device)
    : shape_(box),
      batch_{1, extent_of(box)},
      processor_({.device = device, .threads = threads}, device),
      power_(batch_.half().voxels()) {
  const Extent size = batch_.extent;
  const auto hann = per_axis(
      [](int length) {
        std::vector<double> weights(length);
        for (int at = 0; at < length; ++at)
          weights[at] = std::pow(std::sin(std::numbers::pi * (at + 0.5) / length), 2);
        return weights;
      },
      size);
  std::vector<float> window(batch_.voxels());
  for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
    window[index] = static_cast<float>(hann.z[z] * hann.y[y] * hann.x[x]);
  });
  const double norm = std::sqrt(std::inner_product(window.begin(), window.end(), window.begin(), 0.0));
  for (float& weight : window) weight /= static_cast<float>(norm);
  window_ = processor_.queue().upload(window);
}

void PowerSpectrum::add(const ArrayView& part, std::string_view name) {
  const Resident resident = processor_.bring(part);
  const Scaling scaling = Scaling::standard(processor_.finite_moments(resident, name));
  const Extent size = resident.batch().extent;
  const Extent corner = per_axis([](int own, int box) { return (own - box) / 2; }, size, batch_.extent);
  const Scratch<float> box =
      processor_.cut(processor_.floats(resident, scaling).get(), size, corner, batch_.extent);
  processor_.queue().each(batch_, Multiply{box.get(), box.get(), window_.get()});
  const std::vector<Bin> spectrum = processor_.queue().download(
      processor_.spectrum(processor_.of(box.get(), batch_.extent)).get(), std::ssize(power_));
  for (std::int64_t i = 0; i < std::ssize(power_); ++i)
    power_[i] += scaling.unit * scaling.unit * inner(spectrum[i], spectrum[i]);
  ++boxes_;
}

void PowerSpectrum::clear() {
  std::ranges::fill(power_, 0);
  boxes_ = 0;
}

template <class Test>
double PowerSpectrum::mean_where(const Test& holds) const {
  const auto frequencies = Frequencies::per_voxel(batch_.extent);
  double sum = 0;
  double count = 0;
  for_each_voxel(batch_.half().extent, [&](std::int64_t i, int z, int y, int x) {
    const Vector k{x * frequencies.step.x, engine::signed_index(y, batch_.extent.y) * frequencies.step.y,
                   frequencies.along_z(z)};
    if (frequencies.squared(z, y, x) > 0.45 * 0.45 || !holds(i, k)) return;
    sum += power_[i];
    ++count;
  });
  return sum / count;
}

double PowerSpectrum::mean_in(Band band) const {
  return mean_where([&](std::int64_t /*index*/, const Vector& k) {
    const double frequency = std::hypot(k[0], k[1], k[2]);
    return frequency > band.low && frequency <= band.high;
  });
}

void PowerSpectrum::check(TiltRange range, const WarningCallback& warning) const {
  if (!has_other_axes(range, warning) && is_lopsided(range)) check_sign(range, warning);
}

bool PowerSpectrum::has_other_axes(TiltRange range, const WarningCallback& warning) const {
  const double slope = std::tan(std::max(-range.low, range.high) * std::numbers::pi / 180);
  const auto misses = [&](const Vector& k, int beam, int across) {
    return std::abs(k[beam]) > slope * std::abs(k[across]);
  };
  constexpr std::string_view kNames = "xyz";
  constexpr double kLeastRatio = 4;
  double most = kLeastRatio;
  std::string found;
  constexpr std::array<std::pair<int, int>, 3> kOthers{{{2, 1}, {1, 0}, {1, 2}}};
  // For each: the mean where only the usual wedge is missing, and where only its own is.
  std::array<double, 2 * kOthers.size()> means{};
  parallel_for(std::ssize(means), processor_.threads(), [&](std::int64_t index, int /*worker*/) {
    const auto [beam, across] = kOthers.at(index / 2);
    const bool in_other = index % 2 == 1;
    means.at(index) = mean_where([&, beam = beam, across = across](std::int64_t /*index*/, const Vector& k) {
      return misses(k, beam, across) == in_other && misses(k, 2, 0) != in_other &&
             k[0] * k[0] + k[1] * k[1] + k[2] * k[2] > kLowest * kLowest;
    });
  });
  for (std::size_t i = 0; i < kOthers.size(); ++i) {
    const auto [beam, across] = kOthers.at(i);
    if (const double ratio = means.at(2 * i) / means.at(2 * i + 1);
        ratio > std::exchange(most, std::max(most, ratio)))
      found =
          formatted("the beam along {} and the tilt axis along {}", kNames[beam], kNames[3 - beam - across]);
  }
  if (!found.empty())
    warn(warning,
         formatted("the data's missing wedge is that of {}, but they must be along z and y; turn the volume",
                   found));
  return !found.empty();
}

void PowerSpectrum::check_sign(TiltRange range, const WarningCallback& warning) const {
  const Array given = weights_of({.tilt_range = range}, shape_);
  const Array opposite = weights_of({.tilt_range = TiltRange{-range.high, -range.low}}, shape_);
  const auto only_in = [&](const Array& one, const Array& other) {
    return mean_where([&](std::int64_t i, const Vector& k) {
      return std::hypot(k[0], k[2]) >= kLowest && one.data()[i] > other.data()[i];
    });
  };
  if (only_in(opposite, given) > 2 * only_in(given, opposite)) {
    warn(warning, formatted("the data's power fits tilts from {} to {} better than from {} to {}: the sign "
                            "of the tilts may be wrong",
                            -range.high, -range.low, range.low, range.high));
  }
}

Array PowerSpectrum::whitening(const std::optional<TiltRange>& range, double variance) const {
  constexpr double kLeastPower = 1e-6;  // of the largest, so that data without noise gets none
  Array weights = weights_of({.tilt_range = range}, shape_);
  const int side = shortest_side(batch_.extent);
  const auto in_shells = Frequencies::per_voxel(batch_.extent, side);
  const auto radius = [&](int z, int y, int x) {
    return std::min<double>(side >> 1, std::sqrt(in_shells.squared(z, y, x)));
  };
  std::vector<double> radial(side / 2 + 2);
  std::vector<double> counts(radial.size());
  for_each_voxel(batch_.half().extent, [&](std::int64_t i, int z, int y, int x) {
    radial[std::lround(radius(z, y, x))] += weights.data()[i] * power_[i];
    counts[std::lround(radius(z, y, x))] += weights.data()[i];
  });
  std::ranges::transform(radial, counts, radial.begin(),
                         [](double sum, double count) { return sum / std::max(count, 1.0); });
  const double least = kLeastPower * std::ranges::max(radial);
  require(least > 0, "the parts of the tomogram that were sampled are flat, so it cannot be whitened");
  for (double& value : radial) value = std::sqrt(boxes_ * variance / std::max(value, least));
  for_each_voxel(batch_.half().extent, [&](std::int64_t i, int z, int y, int x) {
    const double at = std::max(1.0, radius(z, y, x));
    const auto below = static_cast<int>(at);
    weights.data()[i] =
        i == 0 ? 0 : static_cast<float>(std::lerp(radial[below], radial[below + 1], at - below));
  });
  return weights;
}

std::vector<Box> spread_boxes(const Box& region, const Shape& shape, int most) {
  const Extent whole = extent_of(region.shape);
  const Extent box = per_axis([](int a, int b) { return std::min(a, b); }, whole, extent_of(shape));
  const Extent counts =
      per_axis([&](int length, int own) { return std::min(most, 2 * length / own - 1); }, whole, box);
  const std::size_t axes = region.shape.size();
  std::vector<Box> boxes;
  for_each_voxel(counts, [&](std::int64_t /*index*/, int z, int y, int x) {
    const auto start = [](int i, int count, int length, int own) {
      return (2 * i + 1) * (length - own) / (2 * count);
    };
    const Extent first = per_axis(std::plus{}, engine::corner_of(region.origin),
                                  per_axis(start, Extent{z, y, x}, counts, whole, box));
    boxes.push_back({engine::shape_of(first, axes), engine::shape_of(box, axes)});
  });
  return boxes;
}

void check_tilts(const Particles& particles, const Filter& filter, const Execution& execution) {
  constexpr std::int64_t kEnough = 8;
  const std::optional<TiltRange> range = tilt_range_of(filter);
  if (!range || extent_of(particles.shape).z == 1) return;
  PowerSpectrum power(particles.shape, execution.threads, resolve(execution, particles.device));
  for (std::int64_t index = 0; index < std::min(particles.count, kEnough); ++index) {
    Array storage;
    power.add(particles.read(index, storage));
  }
  power.check(*range, execution.warning);
}

}  // namespace wavefold::compare
