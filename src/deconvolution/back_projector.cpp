// Q = conj(F) / (|F|^2 + alpha) / sqrt(1 + (g / beta^2 - 1) rho^(2 order)), where F is the PSF's spectrum,
// rho the frequency in units of 1 / FWHM, and g the Wiener filter's gain at the cut-off along y.

#include <algorithm>
#include <cmath>
#include <complex>

#include "core/text.hpp"
#include "deconvolution/kernel.hpp"
#include "engine/exact_fft.hpp"
#include "wavefold/psf.hpp"

namespace wavefold::psf {
namespace {

using deconvolution::for_each_index;
using deconvolution::Kernel;
using engine::PerAxis;

/// The distance from the peak to half of it, with `at(i)` the tap i voxels away and `reach` of them.
template <class At>
double half_width(const At& at, int reach) {
  for (int i = 1; i <= reach; ++i) {
    if (at(i) < 0.5 * at(0)) return i - (0.5 * at(0) - at(i)) / (at(i - 1) - at(i));
  }
  return reach + 0.5;
}

/// In voxels, on the lines through the brightest voxel.
PerAxis<double> full_widths(const Kernel& psf) {
  const auto peak = psf.peak();
  const double* top = &psf.taps[psf.index(peak.z, peak.y, peak.x)];
  const PerAxis<std::int64_t> strides{psf.index(1, 0, 0), psf.index(0, 1, 0), 1};
  return per_axis(
      [&](int at, int size, std::int64_t stride) {
        return half_width([&](int i) { return top[i * stride]; }, size - 1 - at) +
               half_width([&](int i) { return top[-i * stride]; }, at);
      },
      peak, psf.extent, strides);
}

}  // namespace

Array wiener_butterworth(const ArrayView& psf, const WienerButterworthOptions& options) {
  require(options.alpha > 0 && std::isfinite(options.alpha), "the Wiener alpha must be positive, not {}",
          options.alpha);
  require(options.beta.value_or(1) > 0, "the Butterworth beta must be positive, not {}",
          options.beta.value_or(1));
  require(options.order >= 1, "the Butterworth order must be at least 1, not {}", options.order);
  Kernel kernel = deconvolution::unit_psf(psf);
  const engine::Extent size = kernel.extent;
  const auto from_center = [&](int z, int y, int x) {
    return kernel.index(wrap(z - size.z / 2, size.z), wrap(y - size.y / 2, size.y),
                        wrap(x - size.x / 2, size.x));
  };
  std::vector<std::complex<double>> spectrum(kernel.taps.size());
  for_each_index(size, [&](int z, int y, int x) { spectrum[from_center(z, y, x)] = kernel(z, y, x); });
  engine::exact_fft(spectrum, engine::shape_of(size, 3), engine::Sign::forward);

  const PerAxis<double> width = full_widths(kernel);
  const auto cutoff = per_axis(
      [](int n, double w) { return std::min(static_cast<int>(std::nearbyint(n / w)), n / 2); }, size, width);
  PerAxis<double> at_cutoff{};  // the largest |F| in each axis's cut-off plane
  double wiener_gain = 0;
  for_each_index(size, [&](int z, int y, int x) {
    const double magnitude = std::abs(spectrum[kernel.index(z, y, x)]);
    if (z == cutoff.z) at_cutoff.z = std::max(at_cutoff.z, magnitude);
    if (y == cutoff.y) at_cutoff.y = std::max(at_cutoff.y, magnitude);
    if (x == cutoff.x) at_cutoff.x = std::max(at_cutoff.x, magnitude);
    if (z == 0 && y == cutoff.y)
      wiener_gain = std::max(wiener_gain, magnitude / (magnitude * magnitude + options.alpha));
  });
  // An axis of one voxel has no cut-off.
  const auto counts = per_axis([](int n) { return n > 1 ? 1.0 : 0.0; }, size);
  const double beta =
      options.beta.value_or((counts.z * at_cutoff.z + counts.y * at_cutoff.y + counts.x * at_cutoff.x) /
                            (counts.z + counts.y + counts.x));
  const double steepness = beta > 0 ? std::max(0.0, wiener_gain / (beta * beta) - 1) : 0;

  for_each_index(size, [&](int z, int y, int x) {
    const auto rho = per_axis([](int k, int n, double w) { return std::min(k, n - k) * w / n; },
                              PerAxis<int>{z, y, x}, size, width);
    const double rho_squared = rho.z * rho.z + rho.y * rho.y + rho.x * rho.x;
    auto& bin = spectrum[kernel.index(z, y, x)];
    bin = std::conj(bin) / (std::norm(bin) + options.alpha) /
          std::sqrt(1 + steepness * std::min(1e200, std::pow(rho_squared, options.order)));
  });
  engine::exact_fft(spectrum, engine::shape_of(size, 3), engine::Sign::inverse);
  for_each_index(size, [&](int z, int y, int x) { kernel(z, y, x) = spectrum[from_center(z, y, x)].real(); });
  kernel.normalize("the back projector");
  return kernel.to_array(psf.shape.size());
}

}  // namespace wavefold::psf
