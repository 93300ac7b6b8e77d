#include "compare/tilt_weight.hpp"

#include <numeric>

#include "compare/filter.hpp"
#include "core/statistics.hpp"

namespace wavefold::compare {
namespace {

constexpr double kDegree = std::numbers::pi / 180;

/// At a squared frequency in 1/Å². It is positive at low frequencies, so that it keeps the template's
/// contrast.
class ContrastTransfer {
 public:
  explicit ContrastTransfer(const TiltSeries& series) : start_(std::asin(series.amplitude_contrast)) {
    const double volts = 1e3 * series.voltage;
    wavelength_ = 12.2643 / std::sqrt(volts + 0.978466e-6 * volts * volts);
    aberration_ = 0.5e7 * series.spherical_aberration * std::pow(wavelength_, 3);
  }

  double operator()(double squared, double defocus) const {
    return std::sin(start_ + std::numbers::pi * squared * (wavelength_ * defocus - aberration_ * squared));
  }

 private:
  double start_;
  double wavelength_;
  double aberration_;
};

bool uses_ctf(const Filter& filter) {
  return filter.tilts && !filter.tilts->defocus.empty() && filter.ctf != Ctf::none;
}

void require_series(const TiltSeries& series) {
  const auto count = std::ssize(series.angles);
  const auto are_within = [](const std::vector<double>& values, double least, double most) {
    return std::ranges::all_of(values, [=](double value) { return value >= least && value <= most; });
  };
  require(are_within(series.angles, -90, 90) &&
              std::ranges::adjacent_find(series.angles, std::not_equal_to{}) != series.angles.end(),
          "a tilt series needs at least two angles, within -90 to 90 degrees");
  for (const auto& [name, values] : {std::pair{"doses", &series.dose}, {"defoci", &series.defocus}})
    require(values->empty() || std::ssize(*values) == count, "there are {}, but {} {}",
            counted(count, "tilt"), values->size(), name);
  require(are_within(series.dose, 0, 1e5) && are_within(series.defocus, -1e6, 1e6),
          "a dose must lie from 0 to 1e5 electrons per Å², and a defocus within 1e6 Å");
  require(series.voltage > 0 && std::isfinite(series.voltage + series.spherical_aberration) &&
              series.amplitude_contrast >= 0 && series.amplitude_contrast <= 1,
          "the voltage must be positive, and the amplitude contrast from 0 to 1");
}

/// The usual step between two angles, in radians.
double spacing_of(std::vector<double> angles) {
  std::ranges::sort(angles);
  std::adjacent_difference(angles.begin(), angles.end(), angles.begin());
  angles.erase(angles.begin());
  std::erase(angles, 0);
  return median(std::move(angles)) * kDegree;
}

}  // namespace

std::optional<TiltRange> tilt_range_of(const Filter& filter) {
  if (!filter.tilts) return filter.tilt_range;
  require(!filter.tilt_range, "`tilts` takes the place of `tilt_range`");
  require_series(*filter.tilts);
  const auto [low, high] = std::ranges::minmax(filter.tilts->angles);
  return TiltRange{low, high};
}

bool weighs_each_tilt(const Filter& filter) {
  return uses_ctf(filter) || (filter.tilts && !filter.tilts->dose.empty());
}

// With a frequency's parts u along and w off an image's plane, a box of n and a step D between tilts, each
// image adds max(0, 1 - n |w|) D clip(n |u|, 1/4, 1/D) cos(tilt) exp(-dose q^2) CTF.
void apply_tilts(const Filter& filter, Extent size, float* weights) {
  const TiltSeries& series = filter.tilts.value();  // NOLINT(bugprone-unchecked-optional-access)
  require_pixel_size(series.pixel_size);
  const ContrastTransfer transfer(series);
  const double spacing = spacing_of(series.angles);
  const double side = std::max(size.z, size.x);
  const auto frequencies = Frequencies::per_voxel(size);
  const Extent half = Batch{1, size}.half().extent;
  std::vector<double> column(half.y);
  for_each_voxel({half.z, 1, half.x}, [&](std::int64_t /*index*/, int z, int /*y*/, int x) {
    std::ranges::fill(column, 0);
    const double kz = frequencies.along_z(z) * side;
    const double kx = x * frequencies.step.x * side;
    for (std::size_t i = 0; i < series.angles.size(); ++i) {
      const double cosine = std::cos(series.angles[i] * kDegree);
      const double sine = std::sin(series.angles[i] * kDegree);
      const double share = (1 - std::abs(kz * cosine - kx * sine)) * spacing * cosine *
                           std::min(std::max(std::abs(kx * cosine + kz * sine), 0.25), 1 / spacing);
      for (int y = 0; share > 0 && y < half.y; ++y) {
        const double squared = frequencies.squared(z, y, x) / (series.pixel_size * series.pixel_size);
        const double contrast = uses_ctf(filter) ? transfer(squared, series.defocus[i]) : 1;
        column[y] += share * (filter.ctf == Ctf::uncorrected ? contrast : std::abs(contrast)) *
                     (series.dose.empty() ? 1 : std::exp(-series.dose[i] * squared));
      }
    }
    for (int y = 0; y < half.y; ++y)
      weights[(std::int64_t{z} * half.y + y) * half.x + x] *=
          frequencies.squared(z, y, x) <= 0.25 + 1e-12 ? static_cast<float>(column[y]) : 0;
  });
}

std::vector<Ctf> ctf_forms(const Filter& filter) {
  if (!filter.tilts || !uses_ctf(filter)) return {Ctf::none};
  if (filter.ctf != Ctf::automatic) return {filter.ctf};
  const TiltSeries& series = *filter.tilts;
  require_series(series);
  const ContrastTransfer transfer(series);
  const double defocus =
      std::reduce(series.defocus.begin(), series.defocus.end()) / static_cast<double>(series.defocus.size());
  for (int hundredths = 1; hundredths <= 40; ++hundredths) {
    if (transfer(std::pow(0.01 * hundredths / series.pixel_size, 2), defocus) < 0)
      return {Ctf::flipped, Ctf::uncorrected};
  }
  return {Ctf::flipped};
}

}  // namespace wavefold::compare
