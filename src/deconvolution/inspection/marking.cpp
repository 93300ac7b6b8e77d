// The second look at a piece: it marks what is not data, and tallies the rest.

#include <numeric>
#include <span>

#include "core/parallel.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/inspection/inspection.hpp"
#include "deconvolution/inspection/row_window.hpp"
#include "deconvolution/kernels/measurement_steps.hpp"

namespace wavefold::deconvolution {
namespace {

/// One thread's second look.
class Scanner {
 public:
  Scanner(const Piece& piece, const Rules& rules, const VoxelSet* fill)
      : window(piece, rules.finds_defects, fill), piece_(piece), rules_(rules) {}

  void go_to(int z, int y) {
    z_ = z;
    y_ = y;
    above_ = window.row(z, y, -1);
    below_ = window.row(z, y, 1);
    row_ = window.row(z, y);
    is_sampled_ = window.is_sampled(z, y);
    ahead_ = piece_.ahead(z, y + 2);  // the next that the window loads
  }

  /// Tallies the row's voxels from `begin` to `end`. Beyond the core there is no brick, and only marks are
  /// noted.
  void scan(int begin, int end, Tally::Brick* brick) {
    constexpr int kRun = 64;
    for (int first = begin, count = 0; first < end; first += count) {
      const int in_vectors = std::min(kRun, end - first) / Glance::kMultiple * Glance::kMultiple;
      count = in_vectors > 0 ? in_vectors : end - first;
      ahead_.fetch(first, first + count);
      Glance seen{};
      if (in_vectors > 0)
        seen = piece_.vector_code.glance(above_ + first, row_ + first, below_ + first, count,
                                         rules_.outliers.least_excess);
      const float range = seen.most - seen.least;
      const std::span values(row_ + first, count);
      bool is_ordinary =
          in_vectors > 0 && std::isfinite(seen.sum) && range < 1e15F && (range > 1e-15F || range == 0);
      for (int x = first; is_ordinary && seen.rise > rules_.outliers.least_excess && x < first + count; ++x)
        is_ordinary = !is_outlier(x);
      if (is_ordinary) {
        if (brick != nullptr) take_run(values, seen, *brick);
      } else if (!piece_.mask && std::ranges::all_of(values, [](float value) { return std::isnan(value); })) {
        has_gaps = true;
        totals.filled += brick != nullptr ? count : 0;
      } else {
        for (int x = first; x < first + count; ++x) take(x, brick);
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
    totals.negative_sum += seen.negative_sum;
    if (seen.least == seen.most) {
      take_high(seen.most, std::ssize(values));
    } else if (const float high = std::min(totals.highest.back().value, rules_.saturation);
               seen.most >= high) {
      for (const float value : values) {
        if (value >= high) take_high(value);
      }
    }
    if (!is_sampled_) return;
    totals.sampled += std::ssize(values);
    has_many_values_ = has_many_values_ || totals.has_many_values();
    if (seen.least >= 0 && has_many_values_) return;
    for (const float value : values) take_sampled(value);
  }

  void take_sampled(float value) {
    if (value < 0) totals.negatives.add(value);
    if (!has_many_values_)
      totals.values.set(std::bit_cast<std::uint32_t>(value) * 0x9E3779B97F4A7C15U >> 54U);
  }

  void take_high(float value, std::int64_t voxels = 1) {
    totals.add({.value = value, .voxels = voxels});
    totals.saturated += value >= rules_.saturation ? voxels : 0;
  }

  bool is_outlier(int x) {
    const float lowest =  // as for a glance's rise
        std::min({row_[x], std::max(above_[x], below_[x]), std::max(row_[x - 1], row_[x + 1]),
                  std::max(above_[x - 1], below_[x + 1]), std::max(above_[x + 1], below_[x - 1])});
    if (!(row_[x] - lowest > rules_.outliers.least_excess)) return false;
    // A spot just beyond an edge shows its width only along that edge.
    float along_edge = -INFINITY;
    if (y_ == 0 || y_ + 1 == piece_.extent().y) along_edge = std::midpoint(row_[x - 1], row_[x + 1]);
    if (x == 0 || x + 1 == piece_.extent().x)
      along_edge = std::max(along_edge, std::midpoint(above_[x], below_[x]));
    return rules_.outliers.flags(window.patch(z_, y_, x), along_edge);
  }

  void take(int x, Tally::Brick* brick) {
    const float value = row_[x];
    const bool is_flagged = is_outlier(x);
    if (is_flagged) outliers.push_back((std::int64_t{z_} * piece_.extent().y + y_) * piece_.extent().x + x);
    has_gaps = has_gaps || std::isnan(value);
    if (brick == nullptr) return;
    if (is_flagged || std::isnan(value)) {
      ++(is_flagged ? totals.outliers : (window.is_masked(y_, x) ? totals.masked : totals.filled));
      return;
    }
    brick->voxels += 1;
    brick->sum += value;
    brick->squares += double{value} * value;
    totals.negative_sum += std::min(value, 0.0F);
    if (value >= std::min(totals.highest.back().value, rules_.saturation)) take_high(value);
    if (!is_sampled_) return;
    ++totals.sampled;
    take_sampled(value);
  }

  const Piece& piece_;
  const Rules& rules_;
  int z_ = 0;
  int y_ = 0;
  const float* above_ = nullptr;
  const float* row_ = nullptr;
  const float* below_ = nullptr;
  RowAhead ahead_{};
  bool is_sampled_ = false;
  bool has_many_values_ = false;
};

/// The spans of a window's axis that lie in one brick, and within or beyond the core.
struct Span {
  int begin;
  int end;
  int brick;  ///< -1 beyond the core.
};

std::vector<Span> spans_of(int size, int origin, int begin, int end, int brick, int longest) {
  std::vector<Span> spans;
  if (begin > 0) spans.push_back({0, begin, -1});
  for (int first = begin; first < end; first = spans.back().end) {
    const int index = (origin + first) / brick;
    spans.push_back({first, std::min({end, (index + 1) * brick - origin, first + longest}), index});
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

Marked mark(const Piece& piece, const Rules& rules, int threads, std::optional<Zeros> zeros) {
  constexpr int kPlanesPerTask = 8;
  std::optional<VoxelSet> found;
  if (rules.fill.has_fill) found = rules.fill.fill_among(zeros ? std::move(*zeros) : Zeros(piece, threads));
  zeros.reset();
  const VoxelSet* fill = found ? &*found : nullptr;
  const Extent whole = engine::extent_of(piece.whole);
  const Extent brick = brick_of(whole);
  const Extent bricks = per_axis([](int size, int side) { return (size + side - 1) / side; }, whole, brick);
  const auto spans = per_axis(spans_of, piece.extent(), piece.origin, piece.begin, piece.end, brick,
                              Extent{kPlanesPerTask, brick.y, brick.x});

  // A task has a few planes of a row of bricks to itself, so that their sums do not depend on the threads.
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
        scanner.go_to(z, y);
        for (std::size_t i = 0; i < spans.x.size(); ++i)
          scanner.scan(spans.x[i].begin, spans.x[i].end, rows[task][i].index < 0 ? nullptr : &rows[task][i]);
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
