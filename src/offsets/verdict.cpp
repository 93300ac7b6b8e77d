#include "offsets/verdict.hpp"

#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "core/statistics.hpp"

namespace wavefold::offsets {
namespace {

constexpr float kLargestFalseMatch = 1e-4F;
constexpr float kBeyondDoubt = 1e-30F;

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

/// The refined, unambiguous windows among the 24 at one and two strides from a cell.
struct Voters {
  std::span<const Finding> findings;
  Pair grid;
  Pair at;
  Pair stride;

  /// Calls `visit(voter, ring)`.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int i = 0; i < 25; ++i) {
      const Pair steps{i / 5 - 2, i % 5 - 2};
      const Pair other = at + Pair{steps.row * stride.row, steps.col * stride.col};
      if (other == at || min(max(other, {}), grid - 1) != other) continue;
      const Finding& voter = findings[std::int64_t{other.row} * grid.col + other.col];
      if (voter.status == Status::matched) visit(voter, std::max(std::abs(steps.row), std::abs(steps.col)));
    }
  }
};

bool are_within(int pixels, Offset one, Offset other) {
  const auto [down, across] = one - other;
  return down * down + across * across <= static_cast<float>(pixels * pixels);
}

/// Those of all voters, and those of the ones that are significant alone.
std::array<Votes, 2> votes_for(Offset own, const Voters& voters, Pair search) {
  const double lags = (2.0 * search.row - 1) * (2.0 * search.col - 1);
  std::array<Votes, 2> votes{};
  voters.for_each([&](const Finding& voter, int ring) {
    for (int kind = 0; kind < (voter.chance < kLargestFalseMatch ? 2 : 1); ++kind) {
      votes.at(kind).agreeing += are_within(ring, voter.offset, own) ? 1 : 0;
      votes.at(kind).expected += std::numbers::pi * ring * ring / lags;
    }
  });
  return votes;
}

/// Whether two thirds of at least six significant voters agree on another motion.
bool is_outvoted(Offset own, const Voters& voters) {
  std::vector<float> rows;
  std::vector<float> columns;
  voters.for_each([&](const Finding& voter, int /*ring*/) {
    if (voter.chance >= kLargestFalseMatch) return;
    rows.push_back(voter.offset.row);
    columns.push_back(voter.offset.col);
  });
  if (rows.size() < 6) return false;
  const Offset usual = RowCol<double>{median(rows), median(columns)}.as<float>();
  std::size_t alike = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) alike += are_within(1, {rows[i], columns[i]}, usual) ? 1 : 0;
  return 3 * alike >= 2 * rows.size() && !are_within(2, own, usual);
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
        const Voters voters{findings, grid, {static_cast<int>(row), column}, *stride};
        const auto [all, sure] = votes_for(own.offset, voters, search);
        judgement.false_match *= static_cast<float>(all.chance());
        if (own.status == Status::ambiguous && sure.chance() <= kLargestFalseMatch)
          judgement.status = Status::matched;
        // The edge of a shadow or a cloud moves too, but it is only a part of a window, so its peak is
        // modest.
        if (all.agreeing <= 1 && own.chance > kBeyondDoubt && is_outvoted(own.offset, voters))
          judgement.status = Status::ambiguous;
      }
      if (judgement.false_match >= kLargestFalseMatch) judgement.status = Status::weak;
    }
  });
  return judgements;
}

}  // namespace wavefold::offsets
