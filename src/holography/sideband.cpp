// Whether a frame is off axis, and its carrier to the nearest bin.

#include <ranges>

#include "holography/kernels/sensor.hpp"
#include "holography/kernels/spectra.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {
namespace {

using Frequency = RowCol<double>;

/// The power of a frame's contrast under a Hann window, whose sum is the contrast's variance.
class PowerSpectrum {
 public:
  struct Disc {
    double sum = 0;
    double count = 0;
    double most = 0;

    [[nodiscard]] double mean() const { return count > 0 ? sum / count : 0; }
  };

  PowerSpectrum(Array power, Pair size) : power_(std::move(power)), size_(size) {}

  /// The half width of a single frequency's line.
  [[nodiscard]] double line() const { return 3.0 / std::min(size_.row, size_.col); }

  [[nodiscard]] Disc near(Frequency center, double reach) const {
    const auto bins = [&](double middle, int length) {
      const auto first = static_cast<int>(std::ceil((middle - reach) * length));
      return std::pair(first,
                       std::min(static_cast<int>(std::floor((middle + reach) * length)), first + length - 1));
    };
    const auto [top, bottom] = bins(center.row, size_.row);
    const auto [left, right] = bins(center.col, size_.col);
    Disc disc;
    for (int y = top; y <= bottom; ++y) {
      const float* row = power_.data() + std::int64_t{wrap(y, size_.row)} * size_.col;
      for (int x = left; x <= right; ++x) {
        if (power_of(Complex<double>{1.0 * y / size_.row - center.row, 1.0 * x / size_.col - center.col}) >
            reach * reach)
          continue;
        const double value = row[wrap(x, size_.col)];
        disc = {disc.sum + value, disc.count + 1, std::max(disc.most, value)};
      }
    }
    return disc;
  }

  /// Where power times f is greatest, or with a `width`, the power in such a square of bins times f^2.
  [[nodiscard]] std::optional<Frequency> strongest(int width = 0) const {
    const Array power = width > 0 ? smoothed(width) : power_;
    std::optional<Frequency> best;
    double most = 0;
    for (int y = -((size_.row - 1) / 2); y <= 0; ++y) {
      const float* row = power.data() + std::int64_t{wrap(y, size_.row)} * size_.col;
      for (int x = 0; x < size_.col; ++x) {
        const Frequency f{1.0 * y / size_.row, 1.0 * engine::signed_index(x, size_.col) / size_.col};
        const double squared = f.row * f.row + f.col * f.col;
        const double merit = row[x] * (width > 0 ? squared : std::sqrt(squared));
        if (merit <= most || squared <= 4 * line() * line() ||
            std::max(-f.row, std::abs(f.col)) >= 0.5 - line() || (y == 0 && f.col >= 0))
          continue;
        most = merit;
        best = f;
      }
    }
    return best;
  }

 private:
  /// Without the lowest frequencies, by running sums along each axis.
  [[nodiscard]] Array smoothed(int width) const {
    const auto [rows, columns] = size_;
    const Array across(power_.shape());
    std::vector<float> own(columns);
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x) {
        const bool is_low = periodic_distance(frequency_of({0, 0, y, x, 0, 0}, size_)) <= 4 * line() * line();
        own[x] = is_low ? 0 : power_.data()[std::int64_t{y} * columns + x];
      }
      double sum = 0;
      for (int x = -width + 1; x < columns; ++x) {
        sum += own[wrap(x + (width - 1) / 2, columns)];
        if (x < 0) continue;
        across.data()[std::int64_t{y} * columns + x] = static_cast<float>(sum);
        sum -= own[wrap(x - width / 2, columns)];
      }
    }
    Array both(power_.shape());
    std::vector<double> sums(columns);
    const auto row = [&](const Array& plane, int y) {
      return plane.data() + std::int64_t{wrap(y, size_.row)} * size_.col;
    };
    for (int y = -width + 1; y < rows; ++y) {
      std::ranges::transform(sums, std::views::counted(row(across, y + (width - 1) / 2), std::ssize(sums)),
                             sums.begin(), std::plus{});
      if (y < 0) continue;
      std::ranges::transform(sums, row(both, y), [](double sum) { return static_cast<float>(sum); });
      std::ranges::transform(sums, std::views::counted(row(across, y - width / 2), std::ssize(sums)),
                             sums.begin(), std::minus{});
    }
    return both;
  }

  Array power_;
  Pair size_;
};

/// The power about a candidate, against that at the same distance in other directions.
struct Lobe {
  const PowerSpectrum& spectrum;
  Frequency peak;
  double distance = std::hypot(peak.row, peak.col);
  PowerSpectrum::Disc own = spectrum.near(peak, distance / 3);
  double beside = std::min({turned_by(60), turned_by(90), turned_by(120)});

  [[nodiscard]] double turned_by(double degrees) const {
    const auto [row, col] = multiply(Complex<double>{peak.row, peak.col}, turned<double>(degrees / 360));
    return spectrum.near({row, col}, distance / 3).mean();
  }

  /// It is deep or sharp, and a valley parts it from the undiffracted light.
  [[nodiscard]] bool is_sideband() const {
    const double visibility = 2 * std::sqrt(std::max(own.sum - beside * own.count, 0.0));
    const bool is_deep = visibility > 0.25 && own.most > 100 * beside;
    const bool is_sharp = visibility > 0.05 && own.most > 2000 * beside && own.mean() > 12 * beside;
    const auto at = [&](double share) { return spectrum.near(peak * share, distance / 6).mean(); };
    return (is_deep || is_sharp) && std::min(at(0.25), at(0.5)) < at(1);
  }

  /// A ruling is a line with strong harmonics, which fringes lack.
  [[nodiscard]] bool is_ruling() const {
    const double line = spectrum.near(peak, spectrum.line()).sum;
    double harmonics = 0;
    for (int order = 3; order <= 5 && order * std::max(std::abs(peak.row), std::abs(peak.col)) < 0.5;
         ++order) {
      const PowerSpectrum::Disc disc = spectrum.near(peak * order, 1.5 * spectrum.line());
      harmonics += disc.sum - beside * disc.count;
    }
    return line > 0.5 * own.sum && harmonics > 0.025 * line;
  }
};

}  // namespace

template <class Real>
std::optional<RowCol<double>> find_sideband(const PlaneProcessor<Real>& processor,
                                            const Measured<Real>& frame, bool may_be_ruling) {
  const Summary& own = frame.summaries[0];
  if (own.amplitude == 0) return {};
  const Fields<Real> contrast = processor.copy(frame.planes);
  const Pair size = contrast.size;
  const Scratch<Complex<Real>> mean = processor.queue().upload(frame.means());
  if (frame.has_gaps()) processor.queue().each(contrast.batch(), FillGaps<Real>{contrast.data(), mean.get()});
  processor.queue().each(contrast.batch(), Shift<Real>{contrast.data(), mean.get()});
  // The window's mean square is 3 / 8 along each axis.
  const double scale = std::sqrt(own.count / own.amplitude * 8 / 3);
  processor.modulate(contrast, [&](auto axis, int index) {
    return Complex<double>{std::pow(std::sin(std::numbers::pi * index / axis(size)), 2) * scale / axis(size),
                           0};
  });
  processor.transform(contrast, Sign::forward);
  const Array power = processor.result({size.row, size.col}, Form::intensity, Device::cpu());
  processor.deliver(contrast, Form::intensity, power);
  processor.queue().wait();

  const PowerSpectrum spectrum(power.dtype() == DType::float32 ? power : to_host(power), size);
  // A line comes first, and then the broad lobe of a diffuse object.
  for (const int width : {0, std::max(1, std::min(size.row, size.col) / 16)}) {
    const std::optional<Frequency> peak = spectrum.strongest(width);
    if (!peak) return {};
    if (const Lobe lobe{spectrum, *peak}; lobe.is_sideband())
      return may_be_ruling && lobe.is_ruling() ? std::nullopt : peak;
  }
  return {};
}

template std::optional<RowCol<double>> find_sideband(const PlaneProcessor<float>&, const Measured<float>&,
                                                     bool);
template std::optional<RowCol<double>> find_sideband(const PlaneProcessor<double>&, const Measured<double>&,
                                                     bool);

}  // namespace wavefold::holography
