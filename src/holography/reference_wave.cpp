#include "holography/reference_wave.hpp"

#include <numeric>

#include "core/statistics.hpp"
#include "engine/lengths.hpp"
#include "holography/kernels/phases.hpp"
#include "holography/kernels/spectra.hpp"
#include "holography/samples.hpp"
#include "holography/search.hpp"

namespace wavefold::holography {
namespace {

constexpr int kTerms = 5;  // y, x, y^2, xy and x^2
constexpr int kTiles = SumSlopes<float>::kTiles;

/// A measured slope, and that of each term there.
struct SlopeSample {
  double terms[kTerms];
  double value;
};

struct SlopeFit {
  std::vector<double> terms;
  double misfit = INFINITY;  ///< The median of the residuals.
};

/// Of the first `count` terms, with Cauchy's weights, which ignore a minority of outliers.
SlopeFit robust_fit(const std::vector<SlopeSample>& samples, int count) {
  constexpr int kRounds = 30;
  SlopeFit fit;
  std::vector<double> residuals(samples.size());
  for (int round = 0; round < kRounds; ++round) {
    NormalSums<kTerms> sums{};
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const double root = 1 / std::hypot(1, residuals[i] / (2 * fit.misfit));
      SlopeSample weighted = samples[i];
      for (double& term : weighted.terms) term *= root;
      sums.add(weighted.terms, weighted.value * root);
    }
    const auto terms = solve_normal(sums.sum, std::span(sums.sum).last(kTerms), count);
    if (!terms) break;
    std::ranges::transform(samples, residuals.begin(), [&](const SlopeSample& sample) {
      return std::abs(std::inner_product(terms->begin(), terms->end(), sample.terms, -sample.value));
    });
    fit = {*terms, median(residuals) + 1e-9};
  }
  return fit;
}

/// Only the outermost lit ring of tiles counts, which spares a large object. Positions are in units of
/// `reach`.
std::vector<SlopeSample> slopes_of_ring(const std::vector<TileSums>& tiles, Pair size, double reach) {
  double least = 0;
  for (const TileSums& tile : tiles) least += 0.1 * tile.light / (kTiles * kTiles);
  const auto is_lit = [&](int y, int x) {
    return std::min(y, x) >= 0 && std::max(y, x) < kTiles && tiles[y * kTiles + x].light > least;
  };
  std::vector<SlopeSample> samples;
  for (int index = 0; index < kTiles * kTiles; ++index) {
    const auto [row, column] = std::div(index, kTiles);
    if (!is_lit(row, column) || (is_lit(row - 1, column) && is_lit(row + 1, column) &&
                                 is_lit(row, column - 1) && is_lit(row, column + 1)))
      continue;
    for (int axis = 0; axis < 2; ++axis) {
      const TileSums::Slope& sums = tiles[index].along[axis];
      const double y = (sums.y / sums.weight - 0.5 * (size.row - 1)) / reach;
      const double x = (sums.x / sums.weight - 0.5 * (size.col - 1)) / reach;
      const double rise = sums.rise / sums.weight;
      if (sums.weight > 0)
        samples.push_back(axis == 0 ? SlopeSample{{1, 0, 2 * y, x, 0}, rise}
                                    : SlopeSample{{0, 1, 0, y, 2 * x}, rise});
    }
  }
  return samples;
}

struct PlaneWave {
  RowCol<double> frequency;
  double share;  ///< Of the summed amplitude.
};

/// From a start within `reach` of it, along each axis in turn.
PlaneWave refined(const HostPlane& plane, RowCol<double> start, RowCol<double> reach) {
  const auto phasors = [](double frequency, int length) {
    std::vector<std::complex<double>> all(length);
    for (int i = 0; i < length; ++i) all[i] = std::polar(1.0, -kTurn<double> * frequency * i);
    return all;
  };
  PlaneWave wave{start, 0};
  for (int pass = 0; pass < 5; ++pass) {
    const bool is_down = pass % 2 == 0;
    const auto [own, other] = is_down ? std::pair(&RowCol<double>::row, &RowCol<double>::col)
                                      : std::pair(&RowCol<double>::col, &RowCol<double>::row);
    const auto across = phasors(wave.frequency.*other, is_down ? plane.size.col : plane.size.row);
    std::vector<std::complex<double>> line(is_down ? plane.size.row : plane.size.col);
    auto value = plane.values.begin();
    for (int y = 0; y < plane.size.row; ++y) {
      for (int x = 0; x < plane.size.col; ++x, ++value) {
        if (*value != 0.0) line[is_down ? y : x] += *value * across[is_down ? x : y];
      }
    }
    const auto height = [&](double frequency) {
      return std::abs(std::inner_product(line.begin(), line.end(),
                                         phasors(frequency, static_cast<int>(line.size())).begin(),
                                         std::complex<double>()));
    };
    const double middle = wave.frequency.*own;
    const Best best = maximize(height, {middle - reach.*own, middle + reach.*own},
                               Best{middle, height(middle)}, 1e-4 * reach.*own);
    wave.frequency.*own = best.at;
    wave.share = best.value;
  }
  return wave;
}

template <class Real>
PlaneWave strongest_plane_wave(const PlaneProcessor<Real>& processor, HostPlane plane) {
  double total = 0;
  for (const std::complex<double> value : plane.values) total += std::sqrt(std::norm(value));
  if (!(total > 0)) return {};
  for (std::complex<double>& value : plane.values) value /= total;
  const Fields<Real> own = processor.copy(
      ArrayView(plane.values.data(), DType::complex128, {plane.size.row, plane.size.col}), "the field");
  const Fields<Real> padded =
      processor.make(1, {engine::fast_length(2 * plane.size.row), engine::fast_length(2 * plane.size.col)});
  engine::Queue& queue = processor.queue();
  const Scratch<Complex<Real>> zero = queue.upload(std::vector<Complex<Real>>(1));
  processor.transform(padded, Sign::forward, {.load = Pad<Real>{own.planes(), zero.get()}});
  const std::int64_t index = queue.reduce(padded.batch(), StrongestBin<Real>{padded.planes(), -1})[0].index;
  const Voxel bin{0, 0, static_cast<int>(index / padded.size.col), static_cast<int>(index % padded.size.col),
                  0, 0};
  return refined(plane, frequency_of(bin, padded.size), {1.0 / padded.size.row, 1.0 / padded.size.col});
}

}  // namespace

template <class Real>
WaveFitter<Real>::WaveFitter(const PlaneProcessor<Real>& processor, const Measured<Real>& frame,
                             RowCol<double> carrier, double radius)
    : processor_(processor),
      frame_(frame),
      demodulator_(processor, frame.planes.size, radius, {}),
      step_(static_cast<int>(std::clamp(
          0.35 / radius, 1.0, std::max(1.0, std::min(frame.planes.size.row, frame.planes.size.col) / 8.0)))),
      wave_{carrier} {}

template <class Real>
const Fields<Real>& WaveFitter<Real>::field() {
  if (field_.data() == nullptr)
    field_ = demodulator_(processor_, frame_, demodulator_.tuned(processor_, wave_));
  return field_;
}

// The first disc is off centre if the sideband is a plateau, so an accepted fit is made once more.
template <class Real>
void WaveFitter<Real>::fit_aberration() {
  const Pair size = frame_.planes.size;
  const Pair tile = (size - 1) / kTiles;
  const Summary& own = frame_.summaries[0];
  if (std::min(tile.row, tile.col) < 2 || own.amplitude == 0) return;
  const double reach = std::max(size.row, size.col);
  for (int round = 0; round < 2; ++round) {
    const SumSlopes<Real> slopes{field().planes(), (size - 1 - tile * kTiles) / 2, tile,
                                 static_cast<Real>(own.count / own.amplitude)};
    const auto samples = slopes_of_ring(
        processor_.queue().reduce({kTiles * kTiles, {1, tile.row, tile.col}}, slopes), size, reach);
    const SlopeFit curved = robust_fit(samples, kTerms);
    // An object's tails fit a quadric little better than a plane.
    if (curved.terms.empty() || (round == 0 && curved.misfit >= 0.3 * robust_fit(samples, 2).misfit)) return;
    wave_ = {wave_.carrier + RowCol<double>{curved.terms[0], curved.terms[1]} / kTurn<double>,
             wave_.yy + curved.terms[2] / reach, wave_.xy + curved.terms[3] / reach,
             wave_.xx + curved.terms[4] / reach};
    field_ = {};
  }
}

template <class Real>
void WaveFitter<Real>::fit_carrier() {
  const HostPlane coarse = samples_of(processor_, field(), field().size, step_)[0];
  HostPlane background{coarse.size, std::vector<std::complex<double>>(coarse.values.size())};
  for (const std::size_t index : background_pixels(coarse))
    background.values[index] = coarse.values[index] / std::sqrt(std::norm(coarse.values[index]));
  PlaneWave tilt = strongest_plane_wave(processor_, std::move(background));
  if (tilt.share < 0.4) tilt = strongest_plane_wave(processor_, coarse);  // as about a dark-field object
  keep_carrier(wave_.carrier + tilt.frequency / step_);
}

template <class Real>
void WaveFitter<Real>::keep_carrier(RowCol<double> carrier) {
  if (std::exchange(wave_.carrier, carrier) != carrier) field_ = {};
}

template <class Real>
void WaveFitter<Real>::fit_level() {
  const HostPlane coarse = samples_of(processor_, field(), field().size, step_)[0];
  std::complex<double> sum;
  for (const std::size_t index : background_pixels(coarse)) sum += coarse.values[index];
  wave_.level += std::arg(sum);
  field_ = {};
}

template class WaveFitter<float>;
template class WaveFitter<double>;

}  // namespace wavefold::holography
