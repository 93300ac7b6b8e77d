#include "holography/kernels/spectra.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {
namespace {

/// Compares the power about the carrier with the greatest about that point turned by 45, 90 and 135 degrees,
/// and with the frame's level.
template <class Real>
Carrier rated(const PlaneProcessor<Real>& processor, const Fields<Real>& spectrum, RowCol<double> carrier,
              double level) {
  std::vector<RowCol<double>> centers;
  for (const double turns : {0.0, 0.125, 0.25, 0.375}) {
    const auto [row, col] = multiply(Complex<double>{carrier.row, carrier.col}, turned<double>(turns));
    centers.push_back({row, col});
  }
  const double radius = std::max(std::hypot(carrier.row, carrier.col) / 3,
                                 1.0 / std::min(spectrum.size.row, spectrum.size.col));
  const auto discs = processor.queue().reduce(
      {4, spectrum.batch().extent},
      DiscPower<Real>{spectrum.planes(), processor.queue().upload(centers).get(), radius});
  const auto mean = [](const Totals<2>& disc) { return disc.sum[0] / disc.sum[1]; };
  constexpr double kWindowRms = 3.0 / 8;
  return {carrier, mean(discs[0]) / std::max({mean(discs[1]), mean(discs[2]), mean(discs[3])}),
          std::sqrt(discs[0].sum[0]) / (kWindowRms * level * spectrum.size.row * spectrum.size.col)};
}

}  // namespace

template <class Real>
Carrier carrier_of(const PlaneProcessor<Real>& processor, const Fields<Real>& frame, double exclude) {
  const Pair size = frame.size;
  const Summary own = processor.summarize(frame);
  processor.subtract_means(frame);
  processor.modulate(frame, [&](auto axis, int index) {
    return Complex<double>{std::pow(std::sin(std::numbers::pi * (index + 0.5) / axis(size)), 2), 0};
  });
  processor.transform(frame, Sign::forward);
  const auto strongest =
      processor.queue().reduce(frame.batch(), StrongestBin<Real>{frame.planes(), exclude})[0];
  if (strongest.power == 0) return {{}, 0};

  const Pair bin = RowCol<std::int64_t>{strongest.index / size.col, strongest.index % size.col}.as<int>();
  const auto height = [&](Pair at) {
    return magnitude(narrowed<double>(processor.queue().download(
        frame.planes().row(0, wrap(at.row, size.row)) + wrap(at.col, size.col), 1)[0]));
  };
  // This is exact for one tone under a Hann window.
  const auto refined = [&](Pair step, int index, int length) {
    const double before = height(bin - step);
    const double after = height(bin + step);
    return (engine::signed_index(index, length) + 2 * (after - before) / (before + 2 * height(bin) + after)) /
           length;
  };
  const RowCol<double> frequency{refined({1, 0}, bin.row, size.row), refined({0, 1}, bin.col, size.col)};
  return rated(processor, frame, frequency, own.amplitude / own.count);
}

template Carrier carrier_of(const PlaneProcessor<float>&, const Fields<float>&, double);
template Carrier carrier_of(const PlaneProcessor<double>&, const Fields<double>&, double);

Carrier find_carrier(const ArrayView& frame, double exclude, const Execution& execution) {
  plane_size(frame.shape, "the frame", false);
  require_real(frame.dtype);
  require(exclude >= 0 && exclude < 0.5, "from 0 to 0.5 cycles per pixel can be excluded, not {}", exclude);
  const Carrier carrier = in_precision_of(frame.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, frame.device);
    return carrier_of(processor, processor.load(frame, "the frame"), exclude);
  });
  check_carrier(carrier, execution.warning);
  return carrier;
}

void check_carrier(const Carrier& carrier, const WarningCallback& warning) {
  require(carrier.prominence > 0, "the frame has no fringes, so it has no carrier");
  if (!carrier.stands_out()) warn(warning, "no sideband stands out; is the hologram in line?");
}

}  // namespace wavefold::holography
