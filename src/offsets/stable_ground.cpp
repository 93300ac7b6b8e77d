#include "offsets/stable_ground.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "core/elements.hpp"
#include "core/parallel.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace wavefold::offsets {
namespace {

using Cells = std::vector<const Match*>;

/// On each axis.
template <class Get>
Offset median_over(const Cells& cells, const Get& get) {
  const auto along = [&](float Offset::* axis) {
    std::vector<float> values(cells.size());
    std::ranges::transform(cells, values.begin(), [&](const Match* match) { return get(*match).*axis; });
    return static_cast<float>(median(std::move(values)));
  };
  return {along(&Offset::row), along(&Offset::col)};
}

Offset median_of(const Cells& cells) { return median_over(cells, std::mem_fn(&Match::total)); }

Offset magnitudes(Offset offset) { return max(offset, Offset{} - offset); }

/// The stable cells' medians along parallel lines, in bins of half a step.
class Stripes {
 public:
  Stripes(const Cells& stable, double degrees, int skip)
      : slope_(std::tan(degrees * std::numbers::pi / 180)) {
    std::map<std::int64_t, Cells> bins;
    for (const Match* match : stable) bins[std::llrint(place_of(*match) / (skip / 2.0))].push_back(match);
    for (const auto& [line, cells] : bins) {
      if (cells.size() < 3) continue;
      double total = 0;
      for (const Match* match : cells) total += place_of(*match);
      places_.push_back(total / static_cast<double>(cells.size()));
      medians_.push_back(median_of(cells));
    }
  }

  [[nodiscard]] bool is_empty() const { return places_.empty(); }

  [[nodiscard]] Offset at(const Match& match) const {
    const double place = place_of(match);
    const auto after = std::ranges::upper_bound(places_, place) - places_.begin();
    if (after == 0 || after == std::ssize(places_)) return after == 0 ? medians_.front() : medians_.back();
    const double share = (place - places_[after - 1]) / (places_[after] - places_[after - 1]);
    return medians_[after - 1] + (medians_[after] - medians_[after - 1]) * static_cast<float>(share);
  }

 private:
  [[nodiscard]] double place_of(const Match& match) const {
    return match.center().row + slope_ * match.center().col;
  }

  double slope_;
  std::vector<double> places_;
  std::vector<Offset> medians_;
};

/// Gives the angle within 20 degrees that leaves the least.
double remove_stripes(Field& field, const Cells& stable, int threads) {
  constexpr int kAngles = 81;
  const int skip = field.skip.value_or(field.matches.front().window).row;
  const auto degrees = [](std::int64_t index) { return 0.5 * static_cast<double>(index) - 20; };
  std::vector<double> residuals(kAngles, INFINITY);
  parallel_for(kAngles, threads, [&](std::int64_t index, int /*worker*/) {
    const Stripes stripes(stable, degrees(index), skip);
    if (stripes.is_empty()) return;
    residuals[index] = 0;
    for (const Match* match : stable) {
      const Offset rest = magnitudes(match->total() - stripes.at(*match));
      residuals[index] += rest.row + rest.col;
    }
  });
  const auto best = std::ranges::min_element(residuals);
  require(std::isfinite(*best),
          "`destripe` needs three valid windows on stable ground along one stripe, but no line meets as many "
          "of the {}",
          stable.size());
  const double angle = degrees(best - residuals.begin());
  const Stripes stripes(stable, angle, skip);
  for (Match& match : field.matches) match.estimate.offset = match.estimate.offset - stripes.at(match);
  return angle;
}

}  // namespace

std::vector<bool> lie_on_stable_ground(const std::vector<Region>& windows, const Raster& mask, Pair first) {
  constexpr int kSlabPixels = 1 << 22;
  const Pair size = plane_size(shape_of(mask));
  std::vector<int> order(windows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) { return windows[index].first.row; });
  std::vector<std::int64_t> counts(windows.size());
  std::vector<int> open;  // the windows that the current row crosses
  std::vector<float> row(size.col);
  std::vector<int> before(size.col + 1);  // the stable pixels before each column
  auto next = order.begin();
  for (const Region slab : Region{{}, size}.cut({std::max(1, kSlabPixels / size.col), size.col})) {
    CancelScope::poll();
    const Held held = read(mask, slab).on_host();
    for (int y = slab.first.row; y < slab.end.row; ++y) {
      for (; next != order.end() && windows[*next].first.row <= first.row + y; ++next) open.push_back(*next);
      std::erase_if(open, [&](int index) { return windows[index].end.row <= first.row + y; });
      if (open.empty()) continue;
      read_row(held.view, y - slab.first.row, row.data());
      for (int x = 0; x < size.col; ++x) before[x + 1] = before[x] + (std::abs(row[x]) > 0 ? 1 : 0);
      const auto up_to = [&](int column) { return before[std::clamp(column - first.col, 0, size.col)]; };
      for (const int index : open)
        counts[index] += up_to(windows[index].end.col) - up_to(windows[index].first.col);
    }
  }
  std::vector<bool> are_stable(windows.size());
  for (std::size_t i = 0; i < windows.size(); ++i) are_stable[i] = 10 * counts[i] >= 9 * windows[i].area();
  return are_stable;
}

void require_stable_ground(std::int64_t count, std::int64_t windows, std::string_view kind) {
  constexpr int kFewest = 10;
  require(count >= kFewest,
          "there is too little stable ground: {} of the {} {} lie at least 90 % in `stable_mask`, but {} are "
          "needed",
          count, windows, kind, kFewest);
}

void correct_by_stable_ground(Field& field, const std::vector<bool>& is_stable, bool destripe, int threads) {
  Cells stable;
  for (std::size_t i = 0; i < is_stable.size(); ++i) {
    if (is_stable[i] && field.matches[i].estimate.status == Status::matched)
      stable.push_back(&field.matches[i]);
  }
  require_stable_ground(std::ssize(stable), field.count(Status::matched), "valid windows");
  StableGround& ground = field.settings.stable.emplace();
  ground.count = std::ssize(stable);
  ground.shift = median_of(stable);
  if (destripe) ground.stripe_angle = remove_stripes(field, stable, threads);
  const Offset shift = median_of(stable);
  ground.scatter =
      median_over(stable, [&](const Match& match) { return magnitudes(match.total() - shift); }) * 1.4826F;
  const Offset stated = median_over(stable, [](const Match& match) {
    return Offset{match.estimate.covariance.rows, match.estimate.covariance.columns};
  });
  const Offset excess = max(
      Offset{ground.scatter.row * ground.scatter.row, ground.scatter.col * ground.scatter.col} - stated, {});
  for (Match& match : field.matches) {
    match.estimate.offset = match.estimate.offset - shift;
    if (match.estimate.status != Status::matched) continue;
    match.estimate.covariance.rows += excess.row;
    match.estimate.covariance.columns += excess.col;
  }
}

}  // namespace wavefold::offsets
