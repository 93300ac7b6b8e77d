#pragma once

// Scores of two images of any shape. They repeat to the bit on one device. One that is undefined is NaN, and
// a warning says why. A voxel counts where a mask is above 0.5.

#include <cmath>
#include <optional>

#include "wavefold/compare/filter.hpp"

namespace wavefold::compare {

/// Pearson's correlation.
double ccc(const ArrayView& a, const ArrayView& b, const std::optional<ArrayView>& mask = {},
           const Execution& execution = {});

struct DotOptions {
  bool normalize = false;  ///< Gives the cosine of the angle between the images.
  std::optional<ArrayView> mask{};
  std::int64_t width = 0;  ///< Of the images that spectra came from; by default it is even.
};

void declare(OptionTable& table, DotOptions& options);

/// The mean product. Complex arrays are taken as the stored halves of the images' spectra.
double dot(const ArrayView& a, const ArrayView& b, const DotOptions& options = {},
           const Execution& execution = {});

struct Stats {
  double mean;
  double variance;  ///< With N - 1.
};

Stats stats(const ArrayView& image, const std::optional<ArrayView>& mask = {},
            const Execution& execution = {});

/// Throws an `ArgumentError` if a job's contiguous result, on any device, holds NaN or infinity.
void require_finite(const ArrayView& result, int threads = 0);

struct Normalization {
  std::optional<double> mean{};     ///< By default the image's.
  std::optional<double> divisor{};  ///< By default its standard deviation.
  std::optional<ArrayView> mask{};  ///< Where those are measured.
};

void declare(OptionTable& table, Normalization& options);

/// (image - mean) / divisor. `out` may be the image's own memory.
void normalize(const ArrayView& image, const OutputView& out, const Normalization& normalization = {},
               const Execution& execution = {});
Array normalize(const ArrayView& image, const Normalization& normalization = {},
                const Execution& execution = {});

/// The value at an index, each part of which is taken modulo its axis.
double value_at_wrap(const ArrayView& image, const Shape& index);

struct CccTomoOptions {
  bool normalize = true;            ///< Gives c(0) as a z-score among all d.
  std::optional<ArrayView> mask{};  ///< Outside it each image is its mean within, or 0 unless `normalize`.
};

void declare(OptionTable& table, CccTomoOptions& options);

/// The circular correlation c(d) = sum of a(x + d) b(x) at d = 0.
double ccc_tomo(const ArrayView& a, const ArrayView& b, const CccTomoOptions& options = {},
                const Execution& execution = {});
/// The same for a ready c, with d = 0 at its first voxel.
double ccc_tomo(const ArrayView& correlation, bool normalize = true, const Execution& execution = {});

struct FscTomoOptions {
  /// The powers |A|^2 and |B|^2 that a coefficient must exceed. One that is not given is
  /// (mean + sigmas x deviation)^2 of the amplitudes in that image's missing wedge. Without a wedge it is 0
  /// for a, and a's for b.
  std::optional<double> floor_a{};
  std::optional<double> floor_b{};
  std::optional<TiltRange> tilt_range_a{};
  std::optional<TiltRange> tilt_range_b{};
  double sigmas = 5;
  double low = 0;  ///< The frequencies that count lie strictly between these, in cycles per voxel.
  double high = INFINITY;
  std::optional<ArrayView> mask{};  ///< Outside it each image is its mean within.
};

void declare(OptionTable& table, FscTomoOptions& options);

/// The correlation of the coefficients that both images have measured.
double fsc_tomo(const ArrayView& a, const ArrayView& b, const FscTomoOptions& options = {},
                const Execution& execution = {});

}  // namespace wavefold::compare
