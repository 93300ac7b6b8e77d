#include "offsets/coarse_search.hpp"

#include <algorithm>
#include <cmath>

#include "offsets/outliers.hpp"
#include "offsets/pair_text.hpp"
#include "offsets/verdict.hpp"

namespace wavefold::offsets {
namespace {

/// Corners spread evenly from `first` to `last`.
struct Lattice {
  int first;
  int last;
  int count;

  Lattice(int from, int to, int spacing) : first(from), last(to), count(ceil_div(to - from, spacing) + 1) {}

  [[nodiscard]] int corner(int i) const {
    return first + static_cast<int>(std::int64_t{last - first} * i / std::max(count - 1, 1));
  }

  struct Between {
    int before;
    int after;
    float share;
  };
  [[nodiscard]] Between around(int position) const {
    const double index =
        (std::clamp(position, first, last) - first) * (count - 1.0) / std::max(last - first, 1);
    const auto before = static_cast<int>(index);
    return {before, std::min(before + 1, count - 1), static_cast<float>(index - before)};
  }
};

/// The lattice's windows hardly overlap, so each one's nearest neighbours vote.
void drop_untrusted(Field& sparse, const Options& options, int threads) {
  std::vector<Finding> findings(sparse.matches.size());
  std::ranges::transform(sparse.matches, findings.begin(), [](const Match& match) {
    return Finding{match.estimate.offset, match.estimate.false_match, match.estimate.status};
  });
  const std::vector<Judgement> verdicts = judge(findings, sparse.shape, Pair{1, 1}, options.search, threads);
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].status != Status::matched) sparse.matches[i].estimate = {};
  }
}

}  // namespace

void find_gross_offsets(const Scene& scene, const Options& options, const blocks::Resources& resources,
                        std::span<Match> matches, const ProgressCallback& progress) {
  Options wide = options;
  wide.search = options.coarse_search.value_or(options.search);
  const Pair gross = matches.front().gross;
  const Region here = scene.reference.held();
  const Region there = scene.secondary.held().moved(Pair{} - gross).grown(Pair{} - wide.search);
  const Pair lowest = max(here.first, there.first);
  const Pair highest = min(here.end, there.end) - options.window;
  require(max(lowest, highest) == highest,
          "no window of {} with a `coarse_search` of {} fits in images of {} and {}",
          pair_text(options.window), pair_text(wide.search), pair_text(here.size()),
          pair_text(scene.secondary.held().size()));
  Pair first = highest;
  Pair last = lowest;
  for (const Match& match : matches) {
    first = min(first, max(match.corner, lowest));
    last = max(last, min(match.corner, highest));
  }
  const Pair spacing = max(options.window, options.grid.skip);
  const Lattice rows(first.row, last.row, spacing.row);
  const Lattice columns(first.col, last.col, spacing.col);
  Field sparse{.shape = {rows.count, columns.count}};
  for (int i = 0; i < rows.count * columns.count; ++i) {
    sparse.matches.push_back(
        {.corner = {rows.corner(i / columns.count), columns.corner(i % columns.count)}, .gross = gross});
  }
  match_windows(scene, wide, Depth::whole_pixels, resources, sparse.matches, progress);

  if (options.estimator == Estimator::refined) drop_untrusted(sparse, wide, resources.threads());
  std::vector<Offset> guesses = reject_outliers(sparse, {.noise = 1}).offsets;  // the noise of whole pixels
  fill_gaps(guesses, sparse.shape, 1, [](int /*index*/) { return true; });
  if (std::isnan(guesses.front().row))
    return warn(resources.execution().warning, "the coarse search found no match");
  for (Match& match : matches) {
    const Lattice::Between y = rows.around(match.corner.row);
    const Lattice::Between x = columns.around(match.corner.col);
    const auto in_row = [&](int row) {
      return guesses[row * columns.count + x.before] * (1 - x.share) +
             guesses[row * columns.count + x.after] * x.share;
    };
    const Offset guess = in_row(y.before) * (1 - y.share) + in_row(y.after) * y.share;
    match.gross = {static_cast<int>(std::lround(guess.row)), static_cast<int>(std::lround(guess.col))};
  }
}

}  // namespace wavefold::offsets
