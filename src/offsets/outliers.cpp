#include "offsets/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "offsets/pair_text.hpp"

namespace wavefold::offsets {
namespace {

bool is_present(Offset offset) { return std::isfinite(offset.row) && std::isfinite(offset.col); }

/// The offsets around one cell at a time.
class Neighbors {
 public:
  Neighbors(const std::vector<Offset>& offsets, Pair shape, int radius)
      : offsets_(offsets), shape_(shape), radius_(radius) {}

  /// Gives their number.
  std::size_t gather(int index) {
    if (++gathered_ % 64 == 0) CancelScope::poll();
    const Pair at{index / shape_.col, index % shape_.col};
    const Pair first = max(at - radius_, {});
    const Pair last = min(at + radius_, shape_ - 1);
    around_.clear();
    for (int y = first.row; y <= last.row; ++y) {
      for (int x = first.col; x <= last.col; ++x) {
        const Offset offset = offsets_[y * shape_.col + x];
        if (Pair{y, x} != at && is_present(offset)) around_.push_back(offset);
      }
    }
    return around_.size();
  }

  Offset median() { return {median_of(&Offset::row), median_of(&Offset::col)}; }

  /// It spoils what was gathered.
  Offset median_distance_from(Offset center) {
    for (Offset& offset : around_) offset = max(offset - center, center - offset);
    return median();
  }

 private:
  float median_of(float Offset::* axis) {
    std::ranges::sort(around_, {}, axis);
    return (around_[around_.size() / 2].*axis + around_[(around_.size() - 1) / 2].*axis) / 2;
  }

  const std::vector<Offset>& offsets_;
  Pair shape_;
  int radius_;
  std::vector<Offset> around_;
  std::int64_t gathered_ = 0;
};

}  // namespace

void fill_gaps(std::vector<Offset>& offsets, Pair shape, int radius, const std::function<bool(int)>& wanted) {
  std::vector<int> gaps;
  for (int i = 0; i < std::ssize(offsets); ++i) {
    if (!is_present(offsets[i]) && wanted(i)) gaps.push_back(i);
  }
  Neighbors neighbors(offsets, shape, radius);
  std::vector<std::pair<int, Offset>> rim;
  do {
    rim.clear();
    for (const int gap : gaps) {
      if (neighbors.gather(gap) > 0) rim.emplace_back(gap, neighbors.median());
    }
    for (const auto& [gap, offset] : rim) offsets[gap] = offset;
    std::erase_if(gaps, [&](int gap) { return is_present(offsets[gap]); });
  } while (!rim.empty());
}

Filtered reject_outliers(const std::vector<Offset>& offsets, Pair shape, const OutlierOptions& options) {
  require(shape.row >= 0 && std::int64_t{shape.row} * shape.col == std::ssize(offsets),
          "there are {} offsets, but the grid is {}", offsets.size(), pair_text(shape));
  require(options.threshold > 0, "threshold must be positive, not {}", options.threshold);
  require(options.noise >= 0, "noise cannot be negative: {}", options.noise);
  require(options.radius >= 1 && options.radius <= 100, "radius must be from 1 to 100, not {}",
          options.radius);
  Filtered result{.offsets = offsets, .verdicts = std::vector(offsets.size(), Verdict::kept)};
  Neighbors neighbors(offsets, shape, options.radius);
  const auto stands_out = [&](int i) {
    if (!is_present(offsets[i]) || neighbors.gather(i) < 3) return false;
    const Offset median = neighbors.median();
    const Offset spread = neighbors.median_distance_from(median);
    const auto is_far = [&](float Offset::* axis) {
      return std::abs(offsets[i].*axis - median.*axis) > options.threshold * (spread.*axis + options.noise);
    };
    return is_far(&Offset::row) || is_far(&Offset::col);
  };
  for (int i = 0; i < std::ssize(offsets); ++i) {
    const bool is_infinite = std::isinf(offsets[i].row) || std::isinf(offsets[i].col);
    if (!is_infinite && !stands_out(i)) continue;
    result.offsets[i] = kNoOffset;
    result.verdicts[i] = Verdict::rejected;
  }
  if (!options.fill) return result;
  const auto is_rejected = [&](int i) { return result.verdicts[i] == Verdict::rejected; };
  fill_gaps(result.offsets, shape, options.radius, is_rejected);
  for (int i = 0; i < std::ssize(offsets); ++i) {
    if (is_rejected(i) && is_present(result.offsets[i])) result.verdicts[i] = Verdict::filled;
  }
  return result;
}

Filtered reject_outliers(const Field& field, const OutlierOptions& options) {
  std::vector<Offset> offsets = field.totals();
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (field.matches[i].estimate.status == Status::at_border && is_present(offsets[i]))
      offsets[i] = {INFINITY, INFINITY};
  }
  return reject_outliers(offsets, field.shape, options);
}

}  // namespace wavefold::offsets
