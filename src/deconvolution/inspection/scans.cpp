// The two looks at a piece's voxels.

#include <atomic>
#include <cstring>

#include "core/elements.hpp"
#include "core/parallel.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/inspection/inspection.hpp"
#include "deconvolution/kernels/measurement_steps.hpp"

namespace wavefold::deconvolution {
namespace {

/// From here on, a finite value is the fill that some programs write for "no data".
constexpr float kFloatLimit = 3e38F;

/// Whether a row is among those that hold about 260 000 of the volume's voxels, wherever the piece lies.
bool is_sampled(const Piece& piece, int z, int y) {
  const Extent whole = engine::extent_of(piece.whole);
  const auto rows = static_cast<std::uint64_t>(
      std::min<std::int64_t>(voxel_count(whole) >> 18, std::int64_t{whole.z} * whole.y / 16));
  const auto row = static_cast<std::uint64_t>(piece.origin.z + z) * whole.y + piece.origin.y + y;
  return rows <= 1 || (row * 0x9E3779B97F4A7C15U >> 32U) % rows == 0;
}

/// Five rows of a plane about a current one, mirrored at the window's edges. NaN is where there is no data.
class RowWindow {
 public:
  RowWindow(const Piece& piece, bool drops_limits, const VoxelSet* fill)
      : piece_(piece), drops_limits_(drops_limits), fill_(fill), mask_(piece.mask ? extent_.x : 0) {
    for (Row& row : rows_) row.values.resize(extent_.x + 2 * kReach);
  }

  /// The row `offset` from y. It has two more values before its start and after its end.
  const float* row(int z, int y, int offset = 0) {
    const int wanted = mirrored(y + offset, extent_.y);
    Row& own = rows_[wanted % rows_.size()];
    if (own.z != z || own.y != wanted) load(own, z, wanted);
    return own.values.data() + kReach;
  }

  Patch patch(int z, int y, int x, int reach = kReach) {
    Patch patch{};
    for (int offset = -reach; offset <= reach; ++offset)
      std::copy_n(row(z, y, offset) + x - kReach, 5,
                  patch.values.begin() + std::ptrdiff_t{5} * (offset + kReach));
    return patch;
  }

  /// Whether the mask leaves out a voxel of the row that was last asked for.
  [[nodiscard]] bool is_masked(int y, int x) const {
    return piece_.mask && rows_[y % rows_.size()].is_masked[x];
  }

  bool has_non_finite = false;

 private:
  static constexpr int kReach = 2;
  struct Row {
    int z = -1;
    int y = -1;
    std::vector<float> values{};
    std::vector<bool> is_masked{};
  };

  static int mirrored(int index, int size) {
    const int folded = std::abs(index);
    return folded < size ? folded : std::max(2 * size - 2 - folded, 0);
  }

  void load(Row& row, int z, int y) {
    row.z = z;
    row.y = y;
    const std::span values(row.values.data() + kReach, extent_.x);
    piece_.read(z, y, values.data());
    if (piece_.mask) {
      read_row(*piece_.mask, std::int64_t{z} * extent_.y + y, mask_.data());
      row.is_masked.resize(extent_.x);
      for (int x = 0; x < extent_.x; ++x) row.is_masked[x] = mask_[x] == 0;
    }
    int is_extreme = 0;
    if (piece_.voxels.dtype >= DType::float16) {
      for (const float value : values) is_extreme |= static_cast<int>(!(std::abs(value) < kFloatLimit));
    }
    for (int x = 0; x < extent_.x && (is_extreme != 0 || piece_.mask || fill_ != nullptr); ++x) {
      const bool is_out = is_masked(y, x) || (fill_ != nullptr && fill_->has(z, y, x));
      has_non_finite = has_non_finite || (!is_masked(y, x) && !std::isfinite(values[x]));
      if (is_out || (drops_limits_ && std::abs(values[x]) >= kFloatLimit)) values[x] = NAN;
    }
    for (const int x : {-2, -1, extent_.x, extent_.x + 1})
      row.values[x + kReach] = values[mirrored(x, extent_.x)];
  }

  const Piece& piece_;
  Extent extent_ = piece_.extent();
  bool drops_limits_;
  const VoxelSet* fill_;
  std::vector<float> mask_;
  std::array<Row, 2 * kReach + 1> rows_{};
};

/// Of a run of voxels in a row. The sums are about the first voxel, so that an offset costs no digits.
struct Glance {
  float least = 0;
  float most = 0;
  float sum = NAN;
  float squares = 0;
  float rise =
      0;  ///< The most by which a voxel exceeds one of its four neighbours; no outlier's excess is more.
};

/// The count must be a multiple of 4.
Glance glance(const float* above, const float* row, const float* below, int count) {
  using Four = float __attribute__((vector_size(16)));
  const auto load = [](const float* from) {
    Four four;
    std::memcpy(&four, from, sizeof four);
    return four;
  };
  const auto lesser = [](Four known, Four other) { return other < known ? other : known; };  // it skips NaN
  const auto greater = [](Four known, Four other) { return other > known ? other : known; };
  Four least = load(row);
  Four most = least;
  Four sum{};
  Four squares{};
  Four rise{};
  for (int x = 0; x < count; x += 4) {
    const Four values = load(row + x);
    Four lowest = values;
    for (const float* beside : {above, below, row - 1, row + 1}) lowest = lesser(lowest, load(beside + x));
    least = lesser(least, values);
    most = greater(most, values);
    sum += values - row[0];
    squares += (values - row[0]) * (values - row[0]);
    rise = greater(rise, values - lowest);
  }
  return {.least = std::min({least[0], least[1], least[2], least[3]}),
          .most = std::max({most[0], most[1], most[2], most[3]}),
          .sum = sum[0] + sum[1] + sum[2] + sum[3],
          .squares = squares[0] + squares[1] + squares[2] + squares[3],
          .rise = std::max({rise[0], rise[1], rise[2], rise[3]})};
}

/// One thread's second look.
class Scanner {
 public:
  Scanner(const Piece& piece, const Rules& rules, const VoxelSet* fill)
      : window(piece, rules.finds_defects, fill), piece_(piece), rules_(rules) {}

  /// Tallies the voxels of a row from `begin` to `end`. A row beyond the core only has its outliers noted.
  void scan(int z, int y, int begin, int end, Tally::Brick* brick) {
    constexpr int kRun = 64;
    const bool samples = brick != nullptr && is_sampled(piece_, z, y);
    const float* above = window.row(z, y, -1);
    const float* below = window.row(z, y, 1);
    const float* row = window.row(z, y);
    for (int first = begin; first < end; first += kRun) {
      const int count = std::min(kRun, end - first);
      const Glance seen =
          count % 4 == 0 && !samples ? glance(above + first, row + first, below + first, count) : Glance{};
      const float range = seen.most - seen.least;
      const bool is_ordinary = std::isfinite(seen.sum) && range < 1e15F && (range > 1e-15F || range == 0) &&
                               !(seen.rise > rules_.outliers.least_excess);
      if (!is_ordinary) {
        for (int x = first; x < first + count; ++x) {
          const float lowest = std::min({row[x], above[x], below[x], row[x - 1], row[x + 1]});
          take(z, y, x, row[x], row[x] - lowest > rules_.outliers.least_excess, samples, brick);
        }
      } else if (brick != nullptr) {
        take_run({row + first, row + first + count}, seen, *brick);
      }
    }
  }

  RowWindow window;
  Tally::Totals totals{};
  std::vector<std::int64_t> outliers{};
  bool has_gaps = false;

 private:
  void take_run(std::span<const float> values, const Glance& seen, Tally::Brick& brick) {
    const double first = values[0];
    const auto count = static_cast<double>(values.size());
    brick.voxels += count;
    brick.sum += seen.sum + count * first;
    brick.squares += seen.squares + 2 * first * seen.sum + count * first * first;
    if (seen.least < 0) {
      for (const float value : values) totals.negative_sum += std::min(value, 0.0F);
    }
    if (const float high = std::min(totals.highest.back().value, rules_.saturation); seen.most >= high) {
      for (const float value : values) {
        if (value >= high) take_high(value);
      }
    }
  }

  void take_high(float value) {
    totals.add({.value = value, .voxels = 1});
    totals.saturated += value >= rules_.saturation ? 1 : 0;
  }

  void take(int z, int y, int x, float value, bool is_suspect, bool samples, Tally::Brick* brick) {
    const bool is_outlier = is_suspect && rules_.outliers.flags(window.patch(z, y, x));
    if (is_outlier) outliers.push_back((std::int64_t{z} * piece_.extent().y + y) * piece_.extent().x + x);
    has_gaps = has_gaps || std::isnan(value);
    if (brick == nullptr) return;
    if (is_outlier || std::isnan(value)) {
      ++(is_outlier ? totals.outliers : (window.is_masked(y, x) ? totals.masked : totals.filled));
      return;
    }
    brick->voxels += 1;
    brick->sum += value;
    brick->squares += double{value} * value;
    totals.negative_sum += std::min(value, 0.0F);
    if (value >= std::min(totals.highest.back().value, rules_.saturation)) take_high(value);
    if (!samples) return;
    ++totals.sampled;
    if (value < 0) totals.negatives.add(value);
    totals.values.set(std::bit_cast<std::uint32_t>(value) * 0x9E3779B97F4A7C15U >> 54U);
  }

  const Piece& piece_;
  const Rules& rules_;
};

/// The spans of a window's axis that lie in one brick, and within or beyond the core.
struct Span {
  int begin;
  int end;
  int brick;  ///< -1 beyond the core.
};

std::vector<Span> spans_of(int size, int origin, int begin, int end, int brick) {
  std::vector<Span> spans;
  if (begin > 0) spans.push_back({0, begin, -1});
  for (int first = begin; first < end; first = spans.back().end) {
    const int index = (origin + first) / brick;
    spans.push_back({first, std::min(end, (index + 1) * brick - origin), index});
  }
  if (end < size) spans.push_back({end, size, -1});
  return spans;
}

[[noreturn]] void throw_unmasked_non_finite(const Piece& piece) {
  const Array values = to_host(piece.voxels);
  const Array mask = piece.mask ? to_host(*piece.mask) : Array();
  for (std::int64_t i = 0; i < mask.size(); ++i)
    values.data()[i] = mask.data()[i] == 0 ? 0 : values.data()[i];
  const auto count = std::count_if(values.data(), values.data() + values.size(),
                                   [](float one) { return !std::isfinite(one); });
  throw_non_finite(
      values, "the image", count,
      piece.voxels.shape == piece.whole ? Shape{} : engine::shape_of(piece.origin, piece.whole.size()));
}

Array marks_of(const Piece& piece, std::vector<std::optional<Scanner>>& scanners, bool has_gaps,
               const VoxelSet* fill, bool drops_limits, int threads) {
  const Extent extent = piece.extent();
  Array marks(piece.voxels.shape, DType::uint8);
  parallel_for(extent.z, threads, [&](std::int64_t z, int /*worker*/) {
    auto* plane = marks.data<VoxelMark>() + z * extent.y * extent.x;
    std::fill_n(plane, std::int64_t{extent.y} * extent.x, VoxelMark::measured);
    RowWindow window(piece, drops_limits, fill);
    for (int y = 0; has_gaps && y < extent.y; ++y) {
      const float* row = window.row(static_cast<int>(z), y);
      std::transform(row, row + extent.x, plane + std::int64_t{y} * extent.x,
                     [](float value) { return std::isnan(value) ? VoxelMark::empty : VoxelMark::measured; });
    }
  });
  for (const auto& scanner : scanners) {
    if (!scanner) continue;
    for (const std::int64_t index : scanner->outliers) marks.data<VoxelMark>()[index] = VoxelMark::outlier;
  }
  return marks;
}

}  // namespace

Evidence Evidence::of(const Piece& piece, const DeconvolveOptions& options, int threads) {
  Evidence evidence;
  if (options.defects == Defects::none) return evidence;
  if (!piece.mask) evidence.fill = FillEvidence::of(piece, threads);
  std::vector<std::vector<float>> excesses(piece.end.z - piece.begin.z);
  parallel_for(std::ssize(excesses), threads, [&](std::int64_t plane, int /*worker*/) {
    const int z = piece.begin.z + static_cast<int>(plane);
    RowWindow window(piece, true, nullptr);
    for (int y = piece.begin.y; y < piece.end.y; ++y) {
      if (!is_sampled(piece, z, y)) continue;
      for (int x = piece.begin.x; x < piece.end.x; ++x) {
        const Patch patch = window.patch(z, y, x, 1);
        if (patch.center() != 0) excesses[plane].push_back(patch.center() - patch.ring(1));
      }
    }
  });
  for (const auto& plane : excesses) {
    for (const float excess : plane) {
      if (std::isfinite(excess)) evidence.excesses.add(excess);
    }
  }
  return evidence;
}

Marked mark(const Piece& piece, const Rules& rules, int threads) {
  const std::optional<VoxelSet> found =
      rules.fill.has_fill ? std::optional(rules.fill.fill_in(piece, threads)) : std::nullopt;
  const VoxelSet* fill = found ? &*found : nullptr;
  const Extent whole = engine::extent_of(piece.whole);
  const Extent brick = brick_of(whole);
  const Extent bricks = per_axis([](int size, int side) { return (size + side - 1) / side; }, whole, brick);
  const auto spans = per_axis(spans_of, piece.extent(), piece.origin, piece.begin, piece.end, brick);

  // A task has a row of bricks to itself, so that their sums do not depend on the threads.
  std::vector<std::vector<Tally::Brick>> rows(spans.z.size() * spans.y.size());
  std::vector<double> negative_sums(rows.size());
  std::vector<std::optional<Scanner>> scanners(std::min<std::size_t>(threads, rows.size()));
  parallel_for(std::ssize(rows), static_cast<int>(scanners.size()), [&](std::int64_t task, int worker) {
    Scanner& scanner = scanners[worker] ? *scanners[worker] : scanners[worker].emplace(piece, rules, fill);
    const Span planes = spans.z[task / spans.y.size()];
    const Span lines = spans.y[task % spans.y.size()];
    for (const Span& columns : spans.x) {
      const bool is_core = std::min({planes.brick, lines.brick, columns.brick}) >= 0;
      rows[task].push_back(
          {.index = is_core ? (std::int64_t{planes.brick} * bricks.y + lines.brick) * bricks.x + columns.brick
                            : -1});
    }
    for (int z = planes.begin; z < planes.end; ++z) {
      for (int y = lines.begin; y < lines.end; ++y) {
        for (std::size_t i = 0; i < spans.x.size(); ++i)
          scanner.scan(z, y, spans.x[i].begin, spans.x[i].end,
                       rows[task][i].index < 0 ? nullptr : &rows[task][i]);
      }
    }
    negative_sums[task] = std::exchange(scanner.totals.negative_sum, 0);
  });

  Marked marked;
  bool has_gaps = false;
  bool has_outliers = false;
  for (const auto& scanner : scanners) {
    if (!scanner) continue;
    if (scanner->window.has_non_finite) throw_unmasked_non_finite(piece);
    marked.tally.totals.add(scanner->totals);
    has_gaps = has_gaps || scanner->has_gaps;
    has_outliers = has_outliers || !scanner->outliers.empty();
  }
  marked.tally.totals.negative_sum = std::accumulate(negative_sums.begin(), negative_sums.end(), 0.0);
  for (const auto& row : rows)
    std::ranges::copy_if(row, std::back_inserter(marked.tally.bricks),
                         [](const Tally::Brick& one) { return one.index >= 0; });
  if (has_gaps || has_outliers)
    marked.marks = marks_of(piece, scanners, has_gaps, fill, rules.finds_defects, threads);
  return marked;
}

}  // namespace wavefold::deconvolution
