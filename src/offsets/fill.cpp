#include "offsets/fill.hpp"

#include <algorithm>
#include <bitset>
#include <span>

#include "core/parallel.hpp"

namespace wavefold::offsets {
namespace {

constexpr int kSide = FillTally::kSquare + FillTally::kOverlap;
using Row = std::bitset<kSide>;

/// A layer's samples as `FillValues` compares them, and NaN for those that are known to be missing.
class Keys {
 public:
  /// `nth` thins out the rows.
  Keys(const Held& samples, const Held& mask, const Image& image, int nth)
      : samples_(samples.on_host(nth)),
        mask_(mask.on_host(nth)),
        nodata_(static_cast<float>(image.nodata.value_or(NAN))) {}

  /// False only if all are NaN, as for most complex rows.
  bool read(int layer, int y, int x, std::span<float> keys) const {
    const auto each = [&](const ArrayView& view, const auto& use) {
      with_real_type(view.dtype, [&]<class T>(std::type_identity<T>) {
        const int parts = is_complex(view.dtype) ? 2 : 1;
        const std::int64_t step = parts * view.strides[2];
        const T* first = static_cast<const T*>(view.data) +
                         parts * (layer % view.shape[0] * view.strides[0] + y * view.strides[1]) + x * step;
        const auto in_steps = [&](auto stride, bool has_im) {
          for (std::int64_t i = 0; i < std::ssize(keys); ++i)
            use(keys[i], Complex<float>{static_cast<float>(first[i * stride]),
                                        has_im ? static_cast<float>(first[i * stride + 1]) : 0});
        };
        // A constant stride lets the compiler use vectors.
        if (step != parts) return in_steps(step, parts == 2);
        if (parts == 2) return in_steps(std::integral_constant<int, 2>{}, true);
        in_steps(std::integral_constant<int, 1>{}, false);
      });
    };
    int has_any = 0;
    each(samples_.view, [&has_any, nodata = nodata_](float& key, Complex<float> sample) {
      const float own = FillValues::key_of(sample);
      const int is_known = static_cast<int>(own != nodata) & static_cast<int>(own * 0 == 0);
      key = is_known != 0 ? own : NAN;
      has_any |= is_known;
    });
    if (mask_.view.data != nullptr)
      each(mask_.view, [](float& key, Complex<float> shown) { key = std::abs(shown.re) > 0 ? key : NAN; });
    return has_any != 0;
  }

 private:
  Held samples_;
  Held mask_;
  float nodata_;
};

void count_around(const std::vector<Row>& same, int width, FillTally::Candidate& candidate) {
  constexpr int kReach = 4;
  const auto rows = static_cast<int>(same.size());
  const Row inside = ~Row() >> (kSide - std::min(width, FillTally::kSquare));
  for (int y = 0; y < std::min(rows, FillTally::kSquare); ++y) {
    const Row three = y + 2 < rows ? same[y] & same[y + 1] & same[y + 2] : Row();
    candidate.has_block = candidate.has_block || (three & three >> 1 & three >> 2).any();
    Row near;
    for (int other = std::max(y - kReach, 0); other < std::min(y + kReach + 1, rows); ++other)
      near |= same[other];
    for (int step = 0; step < kReach; ++step) near |= near << 1 | near >> 1;
    candidate.same += static_cast<std::int64_t>((same[y] & inside).count());
    candidate.near += static_cast<std::int64_t>((near & inside).count());
  }
}

/// What every third row shows of a square. Those meet every block, so the others are read only for a run of
/// three.
struct Glance {
  float lowest = INFINITY;
  float highest = -INFINITY;
  std::vector<float> runs{};

  void add(std::span<const float> keys) {
    int has_run = 0;
    for (std::size_t x = 2; x < keys.size(); ++x)
      has_run |= static_cast<int>(keys[x] == keys[x - 1]) & static_cast<int>(keys[x] == keys[x - 2]);
    for (std::size_t x = 2; has_run != 0 && x < keys.size(); ++x) {
      if (keys[x] == keys[x - 1] && keys[x] == keys[x - 2] && (runs.empty() || runs.back() != keys[x]))
        runs.push_back(keys[x]);
    }
    int has_further = 0;
    for (const float key : keys)
      has_further |= static_cast<int>(key < lowest) | static_cast<int>(key > highest);
    for (std::size_t x = 0; has_further != 0 && x < keys.size(); ++x) {
      lowest = std::min(lowest, keys[x]);  // NaN is passed over
      highest = std::max(highest, keys[x]);
    }
  }
};

FillTally tally_square(const Glance& glance, const std::function<const Keys&()>& all, int layer,
                       Region square) {
  std::array<float, kSide> storage{};
  const std::span keys(storage.data(), square.size().col);
  const Pair core = min(square.size(), {FillTally::kSquare, FillTally::kSquare});
  FillTally tally{
      .lowest = {glance.lowest}, .highest = {glance.highest}, .samples = std::int64_t{core.row} * core.col};
  for (FillTally::Candidate* candidate : {&tally.zero, &tally.lowest, &tally.highest}) {
    if (std::ranges::find(glance.runs, candidate->value) == glance.runs.end()) continue;
    if (candidate != &tally.zero && candidate->value == 0) {
      *candidate = tally.zero;
      continue;
    }
    std::vector<Row> same(square.size().row);
    for (int y = 0; y < square.size().row; ++y) {
      all().read(layer, square.first.row + y, square.first.col, keys);
      for (std::size_t x = 0; x < keys.size(); ++x) same[y][x] = keys[x] == candidate->value;
    }
    count_around(same, square.size().col, *candidate);
  }
  return tally;
}

void add_to(FillTally::Candidate& own, const FillTally::Candidate& other, bool is_further) {
  if (other.value == own.value) {
    own = {own.value, own.same + other.same, own.near + other.near, own.has_block || other.has_block};
  } else if (is_further) {
    own = other;
  }
}

}  // namespace

FillTally FillTally::of(const Part& part, Region region) {
  const Region read{region.first, min(region.end + kOverlap, part.held().end)};
  const Held samples = part.samples(read);
  const Held mask = part.mask(read);
  const Keys thirds(samples, mask, part.image, 3);
  std::optional<Keys> all;
  const auto all_rows = [&]() -> const Keys& {
    return all ? *all : all.emplace(samples, mask, part.image, 1);
  };
  FillTally tally;
  std::vector<float> row(read.size().col);
  for (int layer = 0; layer < part.layers(); ++layer) {
    for (const Region band : Region{{}, region.size()}.cut({kSquare, region.size().col})) {
      std::vector<Region> squares = band.cut({kSquare, kSquare});
      for (Region& square : squares) square.end = min(square.end + kOverlap, read.size());
      std::vector<Glance> glances(squares.size());
      for (int y = band.first.row; y < squares.front().end.row; y += 3) {
        if (!thirds.read(layer, y / 3, 0, row)) continue;
        for (std::size_t i = 0; i < squares.size(); ++i)
          glances[i].add({&row[squares[i].first.col], static_cast<std::size_t>(squares[i].size().col)});
      }
      for (std::size_t i = 0; i < squares.size(); ++i)
        tally.add(tally_square(glances[i], all_rows, layer, squares[i]));
    }
  }
  return tally;
}

FillTally FillTally::of_whole(const Part& part, int threads, double most_bytes, int nth) {
  // Large enough that a compressed file's blocks are decoded about once.
  constexpr double kAmpleBytes = 48e6;
  const Pair size = part.held().size();
  const bool is_stream = std::holds_alternative<Source>(part.image.samples);
  const int lanes = is_stream ? std::min(threads, 4) : threads;
  const double square_bytes =
      1.0 * kSquare * kSquare * part.layers() *
      static_cast<double>(size_of(dtype_of(part.image.samples)) + (part.image.mask ? 4 : 0));
  const int squares =
      static_cast<int>(std::max(std::min(most_bytes / lanes, kAmpleBytes) / square_bytes, 1.0));
  const int across = std::min(squares, ceil_div(size.col, kSquare));
  std::vector<Region> pieces = part.held().cut(Pair{is_stream ? squares / across : 1, across} * kSquare);
  std::erase_if(pieces,
                [&](Region one) { return one.first.row / kSquare % nth != 0 && one.end.row < size.row; });
  std::vector<FillTally> tallies(pieces.size());
  parallel_for(std::ssize(pieces), lanes,
               [&](std::int64_t index, int /*worker*/) { tallies[index] = of(part, pieces[index]); });
  FillTally whole;
  for (const FillTally& tally : tallies) whole.add(tally);
  return whole;
}

void FillTally::add(const FillTally& other) {
  add_to(zero, other.zero, false);
  add_to(lowest, other.lowest, other.lowest.value < lowest.value);
  add_to(highest, other.highest, other.highest.value > highest.value);
  samples += other.samples;
}

std::vector<float> FillTally::found() const {
  std::vector<float> values;
  for (const Candidate& one : {lowest, zero, highest}) {
    const bool is_new = values.empty() || values.back() != one.value;
    if (is_new && one.has_block && 2 * (samples - one.near) > samples - one.same) values.push_back(one.value);
  }
  return values;
}

FillValues fill_of(const Image& image, const std::optional<FillTally>& tally) {
  FillValues fill{.takes_nan = tally || (image.nodata && std::isnan(*image.nodata)),
                  .takes_infinity = tally.has_value()};
  fill.values[0] = static_cast<float>(image.nodata.value_or(NAN));
  if (tally) std::ranges::copy(tally->found(), &fill.values[1]);
  return fill;
}

}  // namespace wavefold::offsets
