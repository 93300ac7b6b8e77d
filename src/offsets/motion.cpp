#include "offsets/motion.hpp"

#include <algorithm>

#include "wavefold/blocks.hpp"

namespace wavefold::offsets {
namespace {

/// A grid with `more` nodes on each side, which are mirrored through the edge's own so that slopes go on.
std::vector<Offset> continued(const std::vector<Offset>& offsets, Pair shape, int more) {
  const auto beyond = [](int index, int count, const auto& get) {
    const int edge = std::clamp(index, 0, count - 1);
    if (edge == index || count == 1) return get(edge);
    const int inner = std::clamp(2 * edge - index, 0, count - 1);
    return get(edge) +
           (get(edge) - get(inner)) * (static_cast<float>(index - edge) / static_cast<float>(edge - inner));
  };
  std::vector<Offset> wider;
  wider.reserve(std::int64_t{shape.row + 2 * more} * (shape.col + 2 * more));
  for (int y = -more; y < shape.row + more; ++y) {
    for (int x = -more; x < shape.col + more; ++x) {
      wider.push_back(beyond(y, shape.row, [&](int row) {
        return beyond(x, shape.col,
                      [&](int column) { return offsets[std::int64_t{row} * shape.col + column]; });
      }));
    }
  }
  return wider;
}

/// Each gap takes the nearest offset, and then relaxes toward the mean around it.
void bridge_gaps(std::vector<Offset>& offsets, Pair shape) {
  constexpr int kRelaxations = 50;
  const auto around = [&](int cell, const auto& visit) {
    for (const int i : {1, 3, 5, 7, 0, 2, 4, 6, 8}) {
      const Pair at =
          min(max({cell / shape.col + i / 3 - 1, cell % shape.col + i % 3 - 1}, Pair{}), shape - 1);
      visit(at.row * shape.col + at.col);
    }
  };
  std::vector<int> reached;
  for (int cell = 0; cell < std::ssize(offsets); ++cell) {
    if (!std::isnan(offsets[cell].row)) reached.push_back(cell);
  }
  const auto known = std::ssize(reached);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    around(reached[next], [&](int other) {
      if (!std::isnan(offsets[other].row)) return;
      offsets[other] = offsets[reached[next]];
      reached.push_back(other);
    });
  }
  const std::vector<int> gaps(reached.begin() + known, reached.end());
  std::vector<Offset> means(gaps.size());
  for (int round = 0; round < kRelaxations; ++round) {
    CancelScope::poll();
    std::ranges::transform(gaps, means.begin(), [&](int gap) {
      Offset total{};
      around(gap, [&](int other) { total = total + offsets[other]; });
      return total / 9;
    });
    for (std::size_t i = 0; i < gaps.size(); ++i) offsets[gaps[i]] = means[i];
  }
}

}  // namespace

std::vector<Offset> smooth_field(std::vector<Offset> offsets, Pair shape) {
  bridge_gaps(offsets, shape);
  const std::vector<Offset> wider = continued(offsets, shape, 1);
  const std::int64_t pitch = shape.col + 2;
  const auto across = [&](std::int64_t first) {
    return wider[first] + wider[first + 1] * 2 + wider[first + 2];
  };
  for (std::int64_t cell = 0; cell < std::ssize(offsets); ++cell) {
    const std::int64_t first = cell / shape.col * pitch + cell % shape.col;
    offsets[cell] = (across(first) + across(first + pitch) * 2 + across(first + 2 * pitch)) / 16;
  }
  return offsets;
}

MotionField MotionField::of_grid(const std::vector<Offset>& offsets, Pair shape, Offset middle, Pair skip) {
  constexpr int kMore = 5;
  return {.nodes = continued(offsets, shape, kMore),
          .shape = shape + 2 * kMore,
          .first = middle - skip.as<float>() * kMore,
          .step = skip.as<float>()};
}

Region MotionField::nodes_of(Region target) const {
  const Motion motion = view();
  return {motion.node_before(motion.place_of(target.first)) - 1,
          motion.node_before(motion.place_of(target.end - 1)) + 3};
}

Region MotionField::source_of(Region target, const Carrier& carrier) const {
  constexpr float kOvershoot = 0.29F;  // of the splines, as a share of the nodes' range
  if (carrier.drift != 0) target = target.grown(Warp::kTile);
  const Region used = nodes_of(target);
  Offset low{kFarthest, kFarthest};
  Offset high{-kFarthest, -kFarthest};
  for (int y = used.first.row; y < used.end.row; ++y) {
    for (int x = used.first.col; x < used.end.col; ++x) {
      low = min(low, nodes[std::int64_t{y} * shape.col + x]);  // NaN is passed over
      high = max(high, nodes[std::int64_t{y} * shape.col + x]);
    }
  }
  if (low.row > high.row || low.col > high.col) return {};
  const Offset slack = (high - low) * kOvershoot;
  const auto whole = [&](Offset one) {
    return min(max(one, {-kFarthest, -kFarthest}), {kFarthest, kFarthest}).as<int>();
  };
  return Region{target.first + whole(low - slack), target.end + whole(high + slack)}.grown(Warp::kTaps / 2 +
                                                                                           1);
}

}  // namespace wavefold::offsets
