#include "offsets/traits.hpp"

#include <algorithm>
#include <complex>

#include "core/parallel.hpp"
#include "core/statistics.hpp"
#include "offsets/preparer.hpp"

namespace wavefold::offsets {
namespace {

using Wave = std::complex<double>;

/// One layer of one region of the sample, with NaN where it has no data.
struct Tile {
  Pair size;
  std::vector<std::complex<float>> samples{};
  bool is_complex = false;

  Tile() = default;
  Tile(const Part& part, Region region, int layer, const FillValues& fill)
      : size(region.size()), is_complex(part.is_complex()) {
    const Held values = part.samples(region).on_host();
    const Held mask = part.mask(region).on_host();
    const Samples own = samples_of(values.view).layer(layer);
    const Samples shown = part.image.mask ? samples_of(mask.view).layer(layer) : Samples{};
    samples.reserve(region.area());
    for (int y = 0; y < size.row; ++y) {
      for (int x = 0; x < size.col; ++x) {
        const Complex<float> value = own(y, x);
        const bool is_hole = fill.holds(value) || !is_finite(value.re) || !is_finite(value.im) ||
                             (shown.data != nullptr && !(std::abs(shown(y, x).re) > 0));
        samples.emplace_back(is_hole ? NAN : value.re, value.im);
      }
    }
  }

  /// 0 without data.
  [[nodiscard]] Wave wave(int y, int x) const {
    const Wave value = samples[y * size.col + x];
    return std::isnan(value.real()) ? 0 : value;
  }
  [[nodiscard]] double detected(int index) const {
    const Wave value = samples[index];
    return is_complex ? std::sqrt(value.real() * value.real() + value.imag() * value.imag()) : value.real();
  }
};

/// Whether the texture ends at the samples with this value in a cliff: two steps from them it has most of its
/// usual height above them, and that is four times its usual step. Shadows and the ground between particles
/// have none.
bool has_cliffs(const std::vector<Tile>& tiles, float lowest) {
  std::vector<float> heights;
  std::vector<float> steps;
  std::vector<float> shores;
  for (const Tile& tile : tiles) {
    for (int i = 2 * tile.size.col; i < std::ssize(tile.samples); i += 7) {
      for (const int stride : {1, tile.size.col}) {
        const auto height = [&](int back) { return tile.samples[i - back * stride].real() - lowest; };
        if (!(height(0) > 0) || !(height(1) > 0)) continue;
        heights.push_back(height(0));
        steps.push_back(std::abs(height(0) - height(1)));
        if (height(2) == 0) shores.push_back(height(0));
      }
    }
  }
  const double height = median(std::move(heights));
  const double step = median(std::move(steps));
  return step > 0 && height > 4 * step && median(std::move(shores)) > 0.6 * height;
}

/// Whether most of those samples lie in connected parts that cross half of a tile, as dark dots do not.
bool forms_bands(const std::vector<Tile>& tiles, float lowest) {
  std::int64_t lead = 0;
  for (const Tile& tile : tiles) {
    std::vector<bool> is_left(tile.samples.size());
    for (std::size_t i = 0; i < is_left.size(); ++i) is_left[i] = tile.samples[i].real() == lowest;
    std::vector<Pair> part;
    const auto take = [&](Pair at) {
      if (min(max(at, {}), tile.size - 1) != at || !is_left[at.row * tile.size.col + at.col]) return;
      is_left[at.row * tile.size.col + at.col] = false;
      part.push_back(at);
    };
    for (int seed = 0; seed < std::ssize(is_left); ++seed, part.clear()) {
      Pair first{seed / tile.size.col, seed % tile.size.col};
      Pair last = first;
      take(first);
      for (std::size_t next = 0; next < part.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
        const Pair at = part[next];
        first = min(first, at);
        last = max(last, at);
        for (int i = 0; i < 9; ++i) take(at + Pair{i / 3 - 1, i % 3 - 1});
      }
      const Pair span = (last - first) * 2;
      lead += (span.row >= tile.size.row || span.col >= tile.size.col ? 1 : -1) * std::ssize(part);
    }
  }
  return lead > 0;
}

/// The minimum of real samples, if it recurs and lies farther below the others than they spread, or in bands
/// below cliffs. It becomes NaN.
float remove_stray_fill(std::vector<Tile>& tiles) {
  constexpr int kFewest = 4;
  const auto for_each_sample = [&](const auto& visit) {
    for (Tile& tile : tiles) std::ranges::for_each(tile.samples, visit);
  };
  float lowest = INFINITY;
  for_each_sample([&](std::complex<float> sample) { lowest = std::min(lowest, sample.real()); });
  std::int64_t count = 0;
  std::int64_t others = 0;
  float next = INFINITY;
  float highest = -INFINITY;
  for_each_sample([&](std::complex<float> sample) {
    count += sample.real() == lowest ? 1 : 0;
    if (!(sample.real() > lowest)) return;
    ++others;
    next = std::min(next, sample.real());
    highest = std::max(highest, sample.real());
  });
  const bool stands_apart = highest > next && 1.0 * next - lowest > 1.0 * highest - next;
  const bool is_stray = count >= kFewest && 4 * count <= others && stands_apart;
  if (!is_stray &&
      (200 * count < others || count > others || !has_cliffs(tiles, lowest) || !forms_bands(tiles, lowest)))
    return NAN;
  for_each_sample(
      [&](std::complex<float>& sample) { sample.real(sample.real() == lowest ? NAN : sample.real()); });
  return lowest;
}

/// a conj(b).
Wave turn(Wave a, Wave b) {
  return {a.real() * b.real() + a.imag() * b.imag(), a.imag() * b.real() - a.real() * b.imag()};
}

/// Sums over a complex tile, of the products of neighbouring samples.
struct Turns {
  static constexpr int kLag = 16;  // rows between the steps that the drift compares
  Wave down;
  Wave across;
  double power = 0;
  double count = 0;
  Wave drift;
  double drift_norm = 0;

  Turns() = default;
  explicit Turns(const Tile& tile) {
    std::vector<Wave> rows(tile.size.row - 1);
    for (int y = 0; y + 1 < tile.size.row; ++y) {
      for (int x = 0; x + 1 < tile.size.col; ++x) {
        const Wave own = tile.wave(y, x);
        rows[y] += turn(tile.wave(y + 1, x), own);
        across += turn(tile.wave(y, x + 1), own);
        power += turn(own, own).real();
        count += own == 0.0 ? 0 : 1;
      }
      down += rows[y];
      if (y < kLag) continue;
      drift += turn(rows[y], rows[y - kLag]);
      drift_norm += std::abs(turn(rows[y], rows[y - kLag]));
    }
  }
};

/// A step is 0 where the spectrum shows no middle, and so is a drift that is unsteady or under 0.001 cycles.
Carrier carrier_of(const std::vector<Turns>& tiles) {
  Turns all;
  for (const Turns& one : tiles) {
    for (const auto sum : {&Turns::down, &Turns::across, &Turns::drift}) all.*sum += one.*sum;
    for (const auto sum : {&Turns::power, &Turns::count, &Turns::drift_norm}) all.*sum += one.*sum;
  }
  const auto step = [&](Wave sum) {
    return std::abs(sum) * std::sqrt(all.count) > 4 * all.power ? static_cast<float>(std::arg(sum)) : 0;
  };
  const double drift = std::arg(all.drift) / Turns::kLag;
  const bool drifts =
      std::abs(all.drift) > all.drift_norm / 2 && std::abs(drift) > 2 * std::numbers::pi * 0.001;
  return {.step = {step(all.down), step(all.across)}, .drift = drifts ? static_cast<float>(drift) : 0};
}

/// Sums over a tile's detected samples.
struct Detail {
  double count = 0;
  double squares = 0;
  double cubes = 0;
  double lowest = INFINITY;
  std::array<double, 2> power_at_limit{};  ///< Along each axis, near the sampling limit.
  std::array<double, 2> power_below{};     ///< At 0.15 cycles a pixel.

  Detail() = default;
  explicit Detail(const Tile& tile) {
    std::vector<double> values(tile.samples.size());
    for (int i = 0; i < std::ssize(values); ++i) {
      values[i] = tile.detected(i);
      lowest = std::min(lowest, values[i]);  // it passes over NaN; GCC 12 for Arm fails on fmin
    }
    add_moments(values, tile.size);
    for (int axis = 0; axis < 2; ++axis) {
      power_at_limit.at(axis) = power_at(0.475, values, tile.size, axis);
      power_below.at(axis) = power_at(0.15, values, tile.size, axis);
    }
  }

 private:
  void add_moments(const std::vector<double>& values, Pair size) {
    constexpr int kReach = 5;
    // Entry (y, x) has the sum of the samples before it, and as its imaginary part their number.
    const int pitch = size.col + 1;
    std::vector<Wave> table((size.row + 1) * pitch);
    for (int i = 0; i < std::ssize(values); ++i) {
      const int at = (i / size.col + 1) * pitch + i % size.col + 1;
      table[at] = table[at - 1] + table[at - pitch] - table[at - pitch - 1] +
                  (std::isnan(values[i]) ? Wave() : Wave(values[i], 1));
    }
    for (int i = 0; i < std::ssize(values); ++i) {
      if (std::isnan(values[i])) continue;
      const Pair at{i / size.col, i % size.col};
      const auto [first, end] = Region{at, at + 1}.grown(kReach).within({{}, size});
      const Wave box = table[end.row * pitch + end.col] - table[end.row * pitch + first.col] -
                       table[first.row * pitch + end.col] + table[first.row * pitch + first.col];
      const double detail = values[i] - box.real() / box.imag();
      ++count;
      squares += detail * detail;
      cubes += detail * detail * detail;
    }
  }

  /// From tapered runs of differences, which keep the strong low frequencies from leaking in.
  static double power_at(double frequency, const std::vector<double>& values, Pair size, int axis) {
    constexpr int kRun = 16;
    constexpr double kPi = std::numbers::pi;
    std::array<Wave, kRun> taps;
    for (int k = 0; k < kRun; ++k)
      taps.at(k) = std::polar(std::pow(std::sin(kPi * (k + 0.5) / kRun), 2), 2 * kPi * frequency * k);
    const Pair lines = axis == 0 ? Pair{size.col, size.row} : size;
    const Pair stride = axis == 0 ? Pair{1, size.col} : Pair{size.col, 1};
    double power = 0;
    for (int line = 0; line < lines.row; ++line) {
      for (int first = 0; first + kRun < lines.col; first += kRun) {
        Wave sum;
        for (int at = line * stride.row + first * stride.col; const Wave tap : taps) {
          sum += tap * (values[at + stride.col] - values[at]);
          at += stride.col;
        }
        power += std::isnan(sum.real()) ? 0 : turn(sum, sum).real();
      }
    }
    return power / std::pow(std::sin(kPi * frequency), 2);
  }
};

void describe_detail(const std::vector<Detail>& tiles, Traits& traits) {
  Detail all;
  for (const Detail& one : tiles) {
    for (const auto sum : {&Detail::count, &Detail::squares, &Detail::cubes}) all.*sum += one.*sum;
    all.lowest = std::min(all.lowest, one.lowest);
    for (int axis = 0; axis < 2; ++axis) {
      all.power_at_limit.at(axis) += one.power_at_limit.at(axis);
      all.power_below.at(axis) += one.power_below.at(axis);
    }
  }
  const double power = all.squares / std::max(all.count, 1.0);
  traits.power = static_cast<float>(std::min(power * traits.scale * traits.scale, 1e30));
  traits.is_sparse = all.cubes > 2 * all.count * std::pow(power, 1.5);
  traits.is_aliased = all.lowest >= 0 && (all.power_at_limit[0] > 0.4 * all.power_below[0] ||
                                          all.power_at_limit[1] > 0.4 * all.power_below[1]);
}

}  // namespace

std::vector<Region> Traits::sample_of(Pair size) {
  constexpr int kSide = 128;
  const Pair count = min({ceil_div(size.row, kSide), ceil_div(size.col, kSide)}, Pair{4, 4});
  const Pair tile = min({size.row / count.row, size.col / count.col}, Pair{kSide, kSide});
  const auto start = [](int index, int tiles, int room) { return room * index / std::max(tiles - 1, 1); };
  std::vector<Region> regions;
  for (int i = 0; i < count.row * count.col; ++i) {
    // Evenly, but clear of the edges, where collars lie.
    const Pair spare = (size - Pair{tile.row * count.row, tile.col * count.col}) / 8;
    const Pair room = size - tile - spare * 2;
    const Pair first =
        spare + Pair{start(i / count.col, count.row, room.row), start(i % count.col, count.col, room.col)};
    regions.push_back({first, first + tile});
  }
  return regions;
}

Traits Traits::of(const PartFinder& find, Pair size, const FillValues& fill, Needs needs, int threads) {
  const std::vector<Region> regions = sample_of(size);
  const Part& any = find(regions.front());
  needs.stray_fill = needs.stray_fill && any.image.may_have_fill && !any.is_complex();
  std::vector<Tile> tiles(regions.size());
  parallel_for(std::ssize(regions), threads, [&](std::int64_t index, int /*worker*/) {
    Region region = regions[index];
    const Part& part = find(region);
    if (!needs.carrier && !needs.detail && !needs.stray_fill)
      region.end.row = std::min(region.end.row, region.first.row + 16);
    tiles[index] = Tile(part, region, static_cast<int>(index) % part.layers(), fill);
  });
  Traits traits{.fill = fill};
  if (needs.stray_fill) traits.fill.values[4] = remove_stray_fill(tiles);

  std::vector<Turns> turns(regions.size());
  std::vector<Detail> details(regions.size());
  std::vector<std::vector<float>> some(regions.size());
  parallel_for(std::ssize(tiles), threads, [&](std::int64_t index, int /*worker*/) {
    const Tile& tile = tiles[index];
    if (needs.carrier) turns[index] = Turns(tile);
    if (needs.detail) details[index] = Detail(tile);
    for (int i = 0; i < std::ssize(tile.samples); i += 37) {
      if (const double value = tile.detected(i); std::abs(value) > 0)
        some[index].push_back(static_cast<float>(value));
    }
  });
  std::vector<float> values;
  for (const auto& own : some) values.insert(values.end(), own.begin(), own.end());
  traits.carrier = carrier_of(turns);
  if (values.empty()) return traits;
  const double level = median(values);
  for (float& value : values) value = std::abs(value);
  traits.scale =
      static_cast<float>(std::exp2(-std::clamp(std::round(std::log2(median(values))), -120.0, 120.0)));
  if (!needs.detail) return traits;
  traits.level = static_cast<float>(level) * traits.scale;
  describe_detail(details, traits);
  return traits;
}

}  // namespace wavefold::offsets
