#include "offsets/verdict.hpp"

#include <cmath>
#include <numbers>

#include "core/parallel.hpp"

namespace wavefold::offsets {
namespace {

constexpr float kLargestFalseMatch = 1e-4F;

/// The voters that agree with a window, and how many would if its offset were drawn at random.
struct Votes {
  int agreeing = 0;
  double expected = 0;

  /// P(Poisson(expected) >= agreeing).
  [[nodiscard]] double chance() const {
    if (agreeing == 0) return 1;
    double term = std::exp(-expected);
    for (int k = 1; k <= agreeing; ++k) term *= expected / k;
    double tail = 0;
    for (int k = agreeing + 1; term > 1e-6 * tail; ++k) {
      tail += term;
      term *= expected / k;
    }
    return std::min(tail, 1.0);
  }
};

/// Those of all refined and unambiguous voters, and those of the ones that are significant alone.
std::array<Votes, 2> votes_for(std::span<const Finding> findings, Pair grid, Pair at, Pair stride,
                               Pair search) {
  const Offset own = findings[std::int64_t{at.row} * grid.col + at.col].offset;
  const double lags = (2.0 * search.row - 1) * (2.0 * search.col - 1);
  std::array<Votes, 2> votes{};
  for (int i = 0; i < 25; ++i) {
    const Pair steps{i / 5 - 2, i % 5 - 2};
    const Pair other = at + Pair{steps.row * stride.row, steps.col * stride.col};
    if (other == at || min(max(other, {}), grid - 1) != other) continue;
    const Finding& voter = findings[std::int64_t{other.row} * grid.col + other.col];
    if (voter.status != Status::matched) continue;
    const int tolerance = std::max(std::abs(steps.row), std::abs(steps.col));
    const Offset apart = voter.offset - own;
    for (int kind = 0; kind < (voter.chance < kLargestFalseMatch ? 2 : 1); ++kind) {
      votes.at(kind).agreeing +=
          apart.row * apart.row + apart.col * apart.col <= static_cast<float>(tolerance * tolerance) ? 1 : 0;
      votes.at(kind).expected += std::numbers::pi * tolerance * tolerance / lags;
    }
  }
  return votes;
}

}  // namespace

std::vector<Judgement> judge(std::span<const Finding> findings, Pair grid, std::optional<Pair> stride,
                             Pair search, int threads) {
  std::vector<Judgement> judgements(findings.size());
  parallel_for(grid.row, stride ? threads : 1, [&](std::int64_t row, int /*worker*/) {
    for (int column = 0; column < grid.col; ++column) {
      const Finding& own = findings[row * grid.col + column];
      Judgement& judgement = judgements[row * grid.col + column] = {own.status, own.chance};
      if (own.status != Status::matched && own.status != Status::ambiguous) continue;
      if (stride) {
        const auto [all, sure] = votes_for(findings, grid, {static_cast<int>(row), column}, *stride, search);
        judgement.false_match *= static_cast<float>(all.chance());
        if (own.status == Status::ambiguous && sure.chance() <= kLargestFalseMatch)
          judgement.status = Status::matched;
      }
      if (judgement.false_match >= kLargestFalseMatch) judgement.status = Status::weak;
    }
  });
  return judgements;
}

}  // namespace wavefold::offsets
