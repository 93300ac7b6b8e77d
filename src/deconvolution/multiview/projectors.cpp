// With P~ for P reversed, and products over the other views w, view v's projector is
//   independent         P_v~
//   efficient_bayesian  P_v~ prod (P_v~ * P_w) * P_w~
//   optimization_1      P_v~ prod P_v~ * P_w
//   optimization_2      P_v~ to the power of the number of views
// Each convolution has zeros outside and is cropped to P_v's size. Float32 would underflow with many views.

#include "deconvolution/multiview/projectors.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "engine/exact_fft.hpp"
#include "engine/lengths.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

using engine::Extent;
using Spectrum = std::vector<std::complex<double>>;

Kernel reversed(Kernel kernel) {
  std::ranges::reverse(kernel.taps);
  return kernel;
}

/// A periodic grid on which cropped convolutions of the PSFs do not wrap round. Centres lie at index 0.
class Grid {
 public:
  explicit Grid(const std::vector<Kernel>& psfs) {
    for (const Kernel& psf : psfs) {
      size_ =
          per_axis([](int size, int taps) { return std::max(size, engine::fast_length(taps + taps / 2)); },
                   size_, psf.extent);
    }
  }

  [[nodiscard]] Spectrum transform(const Kernel& kernel) const {
    Spectrum spectrum(voxel_count(size_));
    for_each_index(kernel.extent,
                   [&](int z, int y, int x) { spectrum[index(kernel.extent, z, y, x)] = kernel(z, y, x); });
    engine::exact_fft(spectrum, engine::shape_of(size_, 3), engine::Sign::forward);
    return spectrum;
  }

  /// a * b, or a * b~, up to a factor.
  [[nodiscard]] Kernel convolve(Spectrum a, const Spectrum& b, bool reverse, Extent extent) const {
    std::ranges::transform(a, b, a.begin(), [&](auto first, auto second) {
      return first * (reverse ? std::conj(second) : second);
    });
    engine::exact_fft(a, engine::shape_of(size_, 3), engine::Sign::inverse);
    Kernel result(extent);
    for_each_index(extent, [&](int z, int y, int x) { result(z, y, x) = a[index(extent, z, y, x)].real(); });
    return result;
  }

 private:
  [[nodiscard]] std::int64_t index(Extent extent, int z, int y, int x) const {
    const Extent at = per_axis([](int tap, int taps, int size) { return wrap(tap - taps / 2, size); },
                               Extent{z, y, x}, extent, size_);
    return (std::int64_t{at.z} * size_.y + at.y) * size_.x + at.x;
  }

  Extent size_{1, 1, 1};
};

}  // namespace

std::vector<Kernel> back_projectors(const std::vector<Kernel>& psfs, MultiviewMode mode, int threads,
                                    const std::function<void()>& poll) {
  const std::int64_t views = std::ssize(psfs);
  const bool convolves =
      views > 1 && (mode == MultiviewMode::efficient_bayesian || mode == MultiviewMode::optimization_1);
  const Grid grid(psfs);
  std::vector<Spectrum> spectra(views);
  parallel_for(convolves ? views : 0, threads, [&](std::int64_t view, int worker) {
    if (worker == 0) poll();
    spectra[view] = grid.transform(psfs[view]);
  });

  std::vector<Kernel> factors(views * views, Kernel({1, 1, 1}));
  parallel_for(views * views, threads, [&](std::int64_t pair, int worker) {
    if (worker == 0) poll();
    const std::int64_t own = pair / views;
    const std::int64_t other = pair % views;
    const Extent extent = psfs[own].extent;
    if (own == other || mode == MultiviewMode::optimization_2) {
      factors[pair] = reversed(psfs[own]);
    } else if (convolves) {
      factors[pair] = grid.convolve(spectra[other], spectra[own], true, extent);
      if (mode == MultiviewMode::efficient_bayesian)
        factors[pair] = grid.convolve(grid.transform(factors[pair]), spectra[other], true, extent);
    }
  });

  std::vector<Kernel> projectors;
  for (std::int64_t own = 0; own < views; ++own) {
    Kernel& product = projectors.emplace_back(factors[own * views + own]);
    for (std::int64_t other = 0; other < views && mode != MultiviewMode::independent; ++other) {
      if (other == own) continue;
      std::ranges::transform(product.taps, factors[own * views + other].taps, product.taps.begin(),
                             std::multiplies{});
      product.normalize(formatted("the back projector of view {}", own));
    }
  }
  return projectors;
}

}  // namespace wavefold::deconvolution::multiview
