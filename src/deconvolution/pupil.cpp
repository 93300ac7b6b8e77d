#include "deconvolution/pupil.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "core/text.hpp"

namespace wavefold::deconvolution {
namespace {

using std::numbers::pi;

struct Node {
  double position;
  double weight;
};

/// Root `index` of the Legendre polynomial of degree `count` on [-1, 1], by Newton's method.
Node gauss_legendre(int index, int count) {
  double t = std::cos(pi * (index + 0.75) / (count + 0.5));
  double slope = 0;
  for (int round = 0; round < 4; ++round) {
    double value = 1;
    double lower = 0;
    for (int n = 1; n <= count; ++n)
      lower = std::exchange(value, ((2 * n - 1) * t * value - (n - 1) * lower) / n);
    slope = count * (t * value - lower) / (t * t - 1);
    t -= value / slope;
  }
  return {.position = t, .weight = 2 / ((1 - t * t) * slope * slope)};
}

}  // namespace

Pupil::Pupil(const psf::Optics& optics, Defocus defocus, double radius, double half_depth)
    : optics_(optics),
      defocus_(defocus),
      sample_index_(optics.sample_index.value_or(optics.immersion_index)),
      wavenumber_(2 * pi / optics.wavelength) {
  const double aperture = std::min(optics.na, sample_index_);
  const auto swing = [&](double z) { return std::abs(path(aperture, z) - path(0, z)); };
  const double farthest = std::max(swing(-half_depth - 4 * std::abs(paraxial_focus())),
                                   swing(half_depth + 4 * std::abs(paraxial_focus())));
  const double radians = wavenumber_ * (radius * aperture + farthest);
  require(radians < 2e4,
          "the PSF would span {} wavelengths; check the units of its voxel size and depth, or give it a "
          "smaller shape",
          std::round(radians / (2 * pi)));
  const int count = std::max(256, static_cast<int>(radians / 2));  // three nodes to a wave
  for (int index = 0; index < count; ++index) {
    const Node node = gauss_legendre(index, count);
    nodes_.push_back((node.position + 1) / 2 * aperture);
    weights_.push_back(node.weight * nodes_.back());
  }
}

double Pupil::path(double s, double z) const {
  const double ni = optics_.immersion_index;
  if (defocus_ == Defocus::paraxial) return -z * s * s / (2 * ni);
  return optics_.depth * std::sqrt((sample_index_ - s) * (sample_index_ + s)) +
         (z - optics_.depth) * std::sqrt((ni - s) * (ni + s));
}

std::complex<double> Pupil::amplitude(std::size_t node, double z) const {
  return std::polar(weights_[node], wavenumber_ * path(nodes_[node], z));
}

double Pupil::paraxial_focus() const { return optics_.depth * (1 - optics_.immersion_index / sample_index_); }

// Steep rays focus beyond the paraxial focus, so the search goes out to four times as far.
double Pupil::focus() const {
  if (paraxial_focus() == 0) return 0;
  double best = 2 * paraxial_focus();
  double reach = std::abs(best) + axial_unit(optics_);
  for (const double step : {axial_unit(optics_) / 10, axial_unit(optics_) / 1000}) {
    std::vector<double> z(static_cast<std::size_t>(2 * reach / step) + 1);
    for (std::size_t i = 0; i < z.size(); ++i) z[i] = best - reach + static_cast<double>(i) * step;
    const auto on_axis = intensities(1, 0, z, 1);
    best = z[std::ranges::max_element(on_axis) - on_axis.begin()];
    reach = step;
  }
  return best;
}

std::vector<double> Pupil::intensities(std::int64_t radii, double step, const std::vector<double>& z,
                                       int threads) const {
  std::vector<std::complex<double>> amplitudes;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (const double plane : z) amplitudes.push_back(amplitude(node, plane));
  }
  std::vector<double> table(radii * z.size());
  parallel_for(radii, threads, [&](std::int64_t index, int /*worker*/) {
    std::vector<std::complex<double>> field(z.size());
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const double bessel = j0(wavenumber_ * static_cast<double>(index) * step * nodes_[node]);
      for (std::size_t i = 0; i < z.size(); ++i) field[i] += bessel * amplitudes[node * z.size() + i];
    }
    std::ranges::transform(field, &table[index * z.size()], [](auto value) { return std::norm(value); });
  });
  return table;
}

}  // namespace wavefold::deconvolution
