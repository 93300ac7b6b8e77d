// Particles in three dimensions. One pass through the depths finds their shadows, and another their depths.

#include <map>

#include "core/statistics.hpp"
#include "holography/propagator.hpp"
#include "holography/samples.hpp"
#include "holography/search.hpp"
#include "holography/sensor_stream.hpp"
#include "holography/tone_search.hpp"

namespace wavefold::holography {
namespace {

using Pixels = std::vector<std::int64_t>;

/// The regions above a threshold, each widened by two pixels.
std::vector<Pixels> regions_above(const std::vector<float>& darkest, Pair size, double threshold) {
  std::vector<Pixels> regions;
  std::vector<std::int64_t> owners(darkest.size(), -1);  // the last region that took each pixel
  std::vector<bool> is_placed(darkest.size());
  const auto spread = [&](std::size_t from, const auto& takes) {
    Pixels& region = regions.back();
    const auto [y, x] = std::div(region[from], std::int64_t{size.col});
    for (const auto& [row, column] : {std::pair(y - 1, x), {y + 1, x}, {y, x - 1}, {y, x + 1}}) {
      const std::int64_t next = row * size.col + column;
      if (row < 0 || row >= size.row || column < 0 || column >= size.col ||
          owners[next] == std::ssize(regions) || !takes(next))
        continue;
      owners[region.emplace_back(next)] = std::ssize(regions);
    }
  };
  for (std::int64_t seed = 0; seed < std::ssize(darkest); ++seed) {
    if (is_placed[seed] || !(darkest[seed] > threshold)) continue;
    regions.push_back({seed});
    owners[seed] = std::ssize(regions);
    for (std::size_t i = 0; i < regions.back().size(); ++i)
      spread(i, [&](std::int64_t pixel) { return darkest[pixel] > threshold; });
    for (const std::int64_t pixel : regions.back()) is_placed[pixel] = true;
    for (std::size_t ring = 0, i = 0; ring < 2; ++ring) {
      for (const std::size_t end = regions.back().size(); i < end; ++i)
        spread(i, [](std::int64_t /*pixel*/) { return true; });
    }
  }
  return regions;
}

/// 0.3, half the top, or 6 deviations above the median, whichever is most. A shadow's contrast is at most 1;
/// more is a spot on the axis of a wide particle.
double usual_threshold(std::vector<float> darkest) {
  const double top = std::min(std::ranges::max(darkest), 1.0F);
  const double middle = median(darkest);
  for (float& value : darkest) value = static_cast<float>(std::abs(value - middle));
  return std::max({0.3, top / 2, middle + 6 * 1.48 * median(std::move(darkest))});
}

/// Follows sum (Re^2 - Im^2) of a region's differences through the planes. It peaks where the particle is
/// real. The field itself would peak on the twin image of a wide one.
class DepthProfile {
 public:
  DepthProfile(const Pixels& region, int columns) {
    std::map<std::int64_t, std::size_t> places;
    for (const std::int64_t pixel : region) places.emplace(pixel, places.size());
    for (const auto& [pixel, place] : places) {
      for (const std::int64_t step : {2, 2 * columns}) {
        if (const auto next = places.find(pixel + step); next != places.end())
          pairs_.emplace_back(place, next->second);
      }
    }
  }

  template <class Real>
  void add(std::span<const Complex<Real>> values) {
    double sum = 0;
    for (const auto& [one, other] : pairs_) {
      const Complex<Real> rise = values[other] - values[one];
      sum += rise.re * rise.re - rise.im * rise.im;
    }
    if (planes_ == best_ + 1) after_ = sum;
    if (sum > top_) {
      best_ = planes_;
      before_ = last_;
      top_ = sum;
      shadow_.resize(values.size());
      std::ranges::transform(values, shadow_.begin(), [](Complex<Real> value) { return -value.re; });
    }
    last_ = sum;
    ++planes_;
  }

  /// In pixels and planes. There is none if the peak is at an end.
  [[nodiscard]] std::optional<Particle> particle(const Pixels& region, int columns) const {
    Particle found{.z = best_ + (after_ - before_) / (2 * (2 * top_ - before_ - after_)),
                   .score = std::ranges::max(shadow_)};
    if (best_ == 0 || best_ + 1 == planes_ || found.score <= 0) return {};
    double area = 0;
    double mass = 0;
    for (std::size_t i = 0; i < region.size(); ++i) {
      if (shadow_[i] <= found.score / 2) continue;
      const auto [y, x] = std::div(region[i], std::int64_t{columns});
      area += 1;
      mass += shadow_[i];
      found.y += shadow_[i] * static_cast<double>(y);
      found.x += shadow_[i] * static_cast<double>(x);
    }
    return Particle{
        0, found.y / mass, found.x / mass, found.z, 2 * std::sqrt(area / std::numbers::pi), found.score};
  }

 private:
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;  ///< Of places in the region, two pixels apart.
  int planes_ = 0;
  int best_ = 0;
  double top_ = -INFINITY;
  double before_ = 0;
  double after_ = 0;
  double last_ = 0;
  std::vector<double> shadow_;
};

template <class Real>
class ParticleFinder {
 public:
  ParticleFinder(const PlaneProcessor<Real>& processor, Pair size, Interval interval, const Optics& optics,
                 std::optional<double> threshold)
      : processor_(processor),
        size_(size),
        optics_(optics),
        range_(range_of(interval, optics)),
        threshold_(threshold),
        spacing_(2 * optics.pitch.row * optics.pitch.col / optics.in_medium()) {
    constexpr double kMostPlanes = 1e5;
    const double planes = std::ceil((range_.high - range_.low) / spacing_);
    require(range_.low * range_.high >= 0,
            "an in-line hologram is the same on both sides, so `interval` cannot hold 0");
    require(planes >= 3 && planes <= kMostPlanes,
            "`interval` holds {} planes {} apart, but 3 to {} are needed", planes, spacing_, kMostPlanes);
    for (int plane = 0; plane < planes; ++plane)
      steps_.push_back(step_of(-range_.low - plane * spacing_, {optics.pitch, optics.in_medium()}, size * 2));
  }

  /// From the amplitude on the sensor.
  [[nodiscard]] std::vector<Particle> operator()(const Fields<Real>& amplitude) const {
    const Fields<Real> contrast = processor_.subsampled(amplitude, size_, 1, true);
    if (!(processor_.summarize(contrast).amplitude > 0)) return {};
    Divisor<Real>(processor_, beam_of(contrast), false).divide(processor_, contrast);
    const double level = median_of(samples_of(processor_, contrast, size_, step_for(size_, 1e5))[0]);
    if (!(level > 0)) return {};
    processor_.scale(contrast, {1 / level});
    processor_.queue().each(
        contrast.batch(),
        Shift<Real>{contrast.data(), processor_.queue().upload(std::vector{Complex<Real>{1, 0}}).get()});
    const std::vector<float> darkest = darkest_of(contrast);
    const std::vector<Pixels> regions =
        regions_above(darkest, size_, threshold_ ? *threshold_ : usual_threshold(darkest));
    const std::vector<DepthProfile> profiles = profiles_of(contrast, regions);
    std::vector<Particle> particles;
    for (std::size_t i = 0; i < regions.size(); ++i) {
      if (const auto particle = profiles[i].particle(regions[i], size_.col))
        particles.push_back(in_lengths(*particle));
    }
    return particles;
  }

 private:
  /// The intensity's Gaussian mean over an eighth of the shorter side.
  [[nodiscard]] Fields<Real> beam_of(const Fields<Real>& intensity) const {
    Propagator propagator(processor_, intensity, {.band_limit = false});
    const double deviation = 8 / (2 * std::numbers::pi * std::min(size_.row, size_.col));
    propagator.soften({deviation, deviation});
    return processor_.subsampled(propagator.finally_at({step_of(0, optics_, propagator.grid())}), size_, 1);
  }

  template <class Visit>
  void for_planes(const Fields<Real>& contrast, bool is_smoothed, const Visit& visit) const {
    Propagator propagator(processor_, contrast, {.padding = Padding::zero, .band_limit = false});
    if (is_smoothed)
      propagator.soften({0.5 / std::numbers::pi, 0.5 / std::numbers::pi});  // a Gaussian of one pixel
    const int batch = processor_.batch_for(propagator.grid(), std::ssize(steps_));
    for (auto first = steps_.begin(); first != steps_.end();) {
      CancelScope::poll();
      const auto end = std::ranges::next(first, batch, steps_.end());
      visit(propagator.at({std::exchange(first, end), end}));
    }
  }

  [[nodiscard]] std::vector<float> darkest_of(const Fields<Real>& contrast) const {
    const Batch plane = contrast.batch();
    const Scratch<float> darkest = processor_.queue().upload(std::vector<float>(plane.voxels(), -INFINITY));
    for_planes(contrast, true, [&](const Fields<Real>& fields) {
      processor_.queue().each(plane, KeepDarkest<Real>{darkest.get(), fields.planes(), fields.items});
    });
    return processor_.queue().download(darkest.get(), plane.voxels());
  }

  [[nodiscard]] std::vector<DepthProfile> profiles_of(const Fields<Real>& contrast,
                                                      const std::vector<Pixels>& regions) const {
    std::vector<DepthProfile> profiles;
    std::vector<Pair> places;
    for (const Pixels& region : regions) {
      profiles.emplace_back(region, size_.col);
      for (const std::int64_t pixel : region)
        places.push_back({static_cast<int>(pixel / size_.col), static_cast<int>(pixel % size_.col)});
    }
    if (places.empty()) return profiles;
    const Scratch<Pair> there = processor_.queue().upload(places);
    for_planes(contrast, false, [&](const Fields<Real>& fields) {
      const Fields<Real> picked = processor_.make(fields.items, {1, static_cast<int>(places.size())});
      processor_.queue().each(picked.batch(), Gather<Real>{picked.data(), fields.planes(), there.get()});
      const std::vector<Complex<Real>> values =
          processor_.queue().download(picked.data(), picked.batch().voxels());
      for (std::size_t at = 0, i = 0; at < values.size();
           at += regions[i].size(), i = (i + 1) % regions.size())
        profiles[i].add(std::span(values).subspan(at, regions[i].size()));
    });
    return profiles;
  }

  /// A point source magnifies about the middle of the frame.
  [[nodiscard]] Particle in_lengths(Particle particle) const {
    particle.z = from_collimated(range_.low + particle.z * spacing_, optics_);
    const double magnification = optics_.magnification(-particle.z);
    const auto place = [&](double at, int length, double pitch) {
      return std::lerp(0.5 * (length - 1), at, 1 / magnification) * pitch;
    };
    particle.y = place(particle.y, size_.row, optics_.pitch.row);
    particle.x = place(particle.x, size_.col, optics_.pitch.col);
    particle.diameter *= std::sqrt(optics_.pitch.row * optics_.pitch.col) / magnification;
    return particle;
  }

  const PlaneProcessor<Real>& processor_;
  Pair size_;
  Optics optics_;
  DepthRange range_;
  std::optional<double> threshold_;
  double spacing_;
  std::vector<PropagationStep> steps_;
};

void find_in(const FrameSource& frames, Interval interval, const Optics& optics,
             const ParticleOptions& options, const ParticleCallback& take, const Execution& execution,
             const ProgressCallback& progress) {
  require_optics(optics);
  require(options.threshold.value_or(1) > 0, "`threshold` must be above 0");
  require(options.moving_background == 0 || !options.background.frames,
          "`moving_background` takes the place of `background`");
  Array storage;
  const ArrayView first = frames.read(0, 1, storage);
  in_precision_of(first.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, first.device);
    const Recording<Real> recording(processor, first,
                                    is_complex(first.dtype) ? Geometry::in_line : Geometry::automatic, {},
                                    options.background, execution.warning, false);
    require(!recording.wave(), "particles are found in in-line frames, but these have a carrier");
    SensorStream<Real> sensors(recording, frames, options.moving_background);
    const ParticleFinder<Real> find(processor, recording.frame_size(), interval, optics, options.threshold);
    std::int64_t wide = 0;
    for (std::int64_t frame = 0; frame < frames.count; ++frame) {
      for (Particle particle : find(sensors.at(processor, frame, 1).fields)) {
        particle.frame = frame;
        wide += particle.diameter > 2.5 * std::sqrt(optics.in_medium() * std::abs(particle.z)) ? 1 : 0;
        take(particle);
      }
      if (progress) progress(static_cast<int>(frame + 1), static_cast<int>(frames.count));
    }
    if (wide > 0)
      warn(execution.warning, formatted("the depth of {} is uncertain, as one that is wider than 2.5 "
                                        "sqrt(wavelength z) hides in its own twin image",
                                        counted(wide, "particle")));
  });
}

}  // namespace

std::vector<Particle> find_particles(const ArrayView& frames, Interval interval, const Optics& optics,
                                     const ParticleOptions& options, const Execution& execution,
                                     const ProgressCallback& progress) {
  std::vector<Particle> all;
  find_in(
      FrameSource::of(frames), interval, optics, options,
      [&](const Particle& particle) { all.push_back(particle); }, execution, progress);
  return all;
}

void find_particles(const FrameStream& frames, Interval interval, const Optics& optics,
                    const ParticleOptions& options, const ParticleCallback& take, const Execution& execution,
                    const ProgressCallback& progress) {
  find_in(FrameSource::of(frames), interval, optics, options, take, execution, progress);
}

}  // namespace wavefold::holography
