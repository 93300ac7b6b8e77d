#include "offsets/tracking.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "offsets/checks.hpp"
#include "offsets/coarse_search.hpp"
#include "offsets/kernels/interpolation.hpp"
#include "offsets/pair_text.hpp"
#include "offsets/prefilter.hpp"
#include "offsets/stable_ground.hpp"

namespace wavefold::offsets {
namespace {

constexpr Pair kDeformedSearch{6, 6};
constexpr Pair kLeastVoterDistance{16, 16};  // nearer windows share the texture's grain

/// Resampling widens gaps and bends steps. So a trusted match gives way only to one that is about as precise,
/// and that differs from it by under a pixel or by over four of its own deviations.
bool may_replace(const Estimate& deformed, const Estimate& trusted) {
  const auto variance = [](const Estimate& one) { return one.covariance.rows + one.covariance.columns; };
  const auto [down, across] = deformed.offset - trusted.offset;
  const float change = down * down + across * across;
  return variance(deformed) <= 4 * variance(trusted) && (change < 1 || change > 16 * variance(deformed));
}

std::vector<Offset> trusted_totals(std::span<const Cell> cells) {
  std::vector<Offset> totals(cells.size());
  std::ranges::transform(cells, totals.begin(), [](const Cell& cell) {
    return cell.verdict.status == Status::matched ? cell.base + cell.found.estimate.offset : kNoOffset;
  });
  return totals;
}

/// Calls `visit(i)` for each cell. One thread would keep a GPU's job waiting.
template <class Visit>
void for_cells(std::int64_t cells, int threads, const Visit& visit) {
  constexpr std::int64_t kRun = 4096;
  parallel_runs(cells, kRun, threads, [&](std::int64_t first, std::int64_t count) {
    for (std::int64_t i = first; i < first + count; ++i) visit(i);
  });
}

Settings settings_of(const Treatments& treatments, const Options& options) {
  const Filter filter = treatments[0].search;
  Settings settings{
      .prefilter_width = filter.width, .prefilter_smoothing = filter.smoothing, .deramp = options.deramp};
  if (filter.width > 0)
    settings.prefilter = filter.power_width > 0 ? Prefilter::wallis : Prefilter::high_pass;
  if (options.deramp == Deramp::automatic) {
    const bool drifts = treatments[0].traits.carrier.drift != 0 || treatments[1].traits.carrier.drift != 0;
    settings.deramp = drifts ? Deramp::tops : Deramp::carrier;
  }
  for (int side = 0; side < 2; ++side) {
    std::vector<double>& values = settings.nodata.at(side);
    std::ranges::copy_if(treatments.at(side).traits.fill.values, std::back_inserter(values),
                         [](float value) { return !std::isnan(value); });
  }
  return settings;
}

}  // namespace

Tracking::Tracking(Outline reference, Outline secondary, const Options& options)
    : outlines_{std::move(reference), std::move(secondary)}, options_(options) {
  check_shapes(outlines_[0].shape, outlines_[1].shape, options);
  layout_ = lay_out(outlines_[0].shape, options);
  layout_.origin_shift = outlines_[0].origin - outlines_[1].origin;
  const auto [down, across] = layout_.origin_shift;
  require(std::abs(down) + std::abs(across) < kFarthest && down > -whole(0).end.row &&
              down < whole(1).end.row && across > -whole(0).end.col && across < whole(1).end.col,
          "the images do not overlap: the reference starts at row {:.1f}, column {:.1f} of the secondary, "
          "which is {}",
          down, across, pair_text(whole(1).end));
  whole_shift_ = RowCol<double>{std::round(down), std::round(across)}.as<int>();

  const bool is_classic = options.estimator == Estimator::ampcor;
  const bool is_named = options.prefilter == Prefilter::high_pass || options.prefilter == Prefilter::wallis;
  is_complex_ = outlines_[0].is_complex && outlines_[1].is_complex && options.deramp != Deramp::magnitude &&
                !(is_classic && is_named);
  if (chooses_prefilter() && (is_classic || is_complex_)) options_.prefilter = Prefilter::none;
  if (is_classic && options.deramp == Deramp::automatic) options_.deramp = Deramp::carrier;
  options_.gross_offsets.clear();
  while (std::max(options.window.row, options.window.col) << (doublings_ + 1) <= options.max_window)
    ++doublings_;
}

Options Tracking::options_in(int round, bool is_deformed) const {
  Options own = options_;
  own.window = own.window * (1 << round % (1 + doublings_));
  if (is_deformed) own.search = min(own.search, kDeformedSearch);
  return own;
}

Match Tracking::laid_out(Pair cell) const {
  Match match = layout_.matches[std::int64_t{cell.row} * layout_.shape.col + cell.col];
  match.gross = match.gross + whole_shift_;
  return match;
}

Pair Tracking::reach() const {
  const Pair search = options_.search + options_.coarse_search.value_or(Pair{});
  const Pair larger = options_.window * ((1 << doublings_) - 1) / 2 + 1;
  const Pair plain = search + larger + Interpolator::kPad + prefilter_reach(options_);
  // Beyond the motion that the windows can find, its splines overshoot and go on past the grid.
  return options_.deform == 0
             ? plain
             : plain + search + kDeformedSearch * (2 * options_.deform) + Warp::kTile + Warp::kTaps;
}

Region Tracking::region_for(int side, Region block) const {
  if (options_.deform > 0) block = block.grown(2).within({{}, layout_.shape});
  std::optional<Region> all;
  for (const Region cell : block.cut({1, 1})) {
    const Match match = laid_out(cell.first);
    const Region own = window_of(match).moved(side == 0 ? Pair{} : match.gross);
    all = own.joined(all.value_or(own));
  }
  return all.value_or(Region{}).grown(reach()).within(whole(side));
}

std::vector<int> Tracking::pilots() const {
  const Pair chip = options_.window + options_.coarse_search.value_or(options_.search) * 2;
  return pilot_cells(layout_.shape, 1.0 * chip.row * chip.col * layers_of(outlines_[0].shape));
}

std::vector<Region> Tracking::sample_of(int side) const {
  std::vector<Region> regions = Traits::sample_of(whole(side).end);
  for (const int index : chooses_prefilter() ? pilots() : std::vector<int>{}) {
    const Pair cell{index / layout_.shape.col, index % layout_.shape.col};
    regions.push_back(region_for(side, {cell, cell + 1}));
  }
  return regions;
}

std::vector<Cell> Tracking::first_cells(Region block) const {
  auto cells = with_room_for<Cell>(block.area());
  for (int y = block.first.row; y < block.end.row; ++y) {
    for (int x = block.first.col; x < block.end.col; ++x) cells.push_back({.found = laid_out({y, x})});
  }
  return cells;
}

void Tracking::warn_of(const Images& images, const WarningCallback& warning) const {
  if (!is_complex_) warn_of_magnitudes(outlines_[0].is_complex, outlines_[1].is_complex, options_, warning);
  if (finds_fill()) return;
  warn_of_fill(images[0], whole(0).end, "the reference", warning);
  warn_of_fill(images[1], whole(1).end, "the secondary", warning);
}

Recipe Tracking::decide(const Images& images, const std::array<FillTally, 2>& fill,
                        const blocks::Resources& resources) const {
  Recipe recipe;
  const Traits::Needs needs{
      .carrier = is_complex_ && (options_.deramp == Deramp::automatic || options_.deform > 0),
      .detail = options_.prefilter != Prefilter::none,
      .stray_fill = finds_fill()};
  for (int side = 0; side < 2; ++side) {
    const Pair size = whole(side).end;
    const Image& image = images.at(side)(Traits::sample_of(size).front()).image;
    const FillValues values = fill_of(image, finds_fill() ? std::optional(fill.at(side)) : std::nullopt);
    recipe.treatments.at(side) = {
        .traits = Traits::of(images.at(side), size, values, needs, resources.threads()),
        .is_complex = is_complex_};
  }
  use_named_prefilter(options_, recipe.treatments);
  choose_prefilter_for(images, recipe, {}, resources);
  return recipe;
}

void Tracking::choose_prefilter_for(const Images& images, Recipe& recipe, std::span<const Cell> all,
                                    const blocks::Resources& resources) const {
  if (!chooses_prefilter()) return;
  const std::optional<MotionField> motion = motion_of(recipe, all);
  Options options = options_in(0, recipe.is_deformed);
  if (!motion) options.search = options.coarse_search.value_or(options.search);
  Pilot pilot{
      .images = images, .reference_size = whole(0).end, .windows = {}, .motion = motion ? &*motion : nullptr};
  for (const int index : pilots()) {
    Match& match =
        pilot.windows.emplace_back(laid_out({index / layout_.shape.col, index % layout_.shape.col}));
    if (motion) match.gross = {};
  }
  choose_prefilter(pilot, options, resources, recipe.treatments);
}

void Tracking::mark_stable(std::span<Cell> cells, const Raster& mask, Pair first) const {
  std::vector<Region> windows(cells.size());
  std::ranges::transform(cells, windows.begin(), [](const Cell& cell) { return window_of(cell.found); });
  const std::vector<bool> are_stable = lie_on_stable_ground(windows, mask, first);
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i].is_stable = are_stable[i];
  if (cells.size() == layout_.matches.size())
    require_stable_ground(std::ranges::count(are_stable, true), std::ssize(cells), "windows");
}

std::optional<MotionField> Tracking::motion_of(const Recipe& recipe, std::span<const Cell> all) const {
  if (!recipe.is_deformed) return {};
  std::vector<Offset> bases(all.size());
  std::ranges::transform(all, bases.begin(), &Cell::base);
  return MotionField::of_grid(bases, layout_.shape, layout_.matches.front().middle(), options_.grid.skip);
}

std::vector<Match> Tracking::due_of(std::span<const Cell> cells, const Options& options, const Scene& scene) {
  auto due = with_room_for<Match>(std::ssize(cells));
  for (const Cell& cell : cells) {
    if (cell.is_due)
      due.push_back({.corner = cell.found.center() - options.window / 2,
                     .window = options.window,
                     .gross = scene.motion != nullptr ? Pair{} : cell.found.gross});
  }
  return due;
}

void Tracking::search_coarsely(const Scene& scene, std::span<Cell> cells,
                               const blocks::Resources& resources) const {
  const Options options = options_in(0, false);
  if (!options.coarse_search) return;
  std::vector<Match> due = due_of(cells, options, scene);
  find_gross_offsets(scene, options, resources, due, {});
  for (auto next = due.begin(); Cell& cell : cells) {
    if (cell.is_due) cell.found.gross = next++->gross;
  }
}

void Tracking::match(int round, const Scene& scene, std::span<Cell> cells, const blocks::Resources& resources,
                     const ProgressCallback& progress) const {
  const Options options = options_in(round, scene.motion != nullptr);
  std::vector<Match> due = due_of(cells, options, scene);
  match_windows(scene, options, Depth::full, resources, due, progress);
  for (auto next = due.begin(); Cell& cell : cells) {
    if (!cell.is_due) continue;
    cell.latest = *next++;
    if (scene.motion == nullptr)
      cell.base = cell.latest.gross.as<float>();
    else
      cell.latest.gross = cell.found.gross;
  }
}

std::vector<Match> Tracking::match_first(const Scene& scene, const blocks::Resources& resources,
                                         const ProgressCallback& progress) const {
  auto matches = with_room_for<Match>(std::ssize(layout_.matches));
  for (const Match& match : layout_.matches) matches.emplace_back(match).gross = match.gross + whole_shift_;
  if (options_.coarse_search) {
    find_gross_offsets(scene, options_, resources, matches, [&](int /*done*/, int /*total*/) {
      if (progress) progress(0, 1);  // it counts for nothing, but can be cancelled
    });
  }
  match_windows(scene, options_, Depth::full, resources, matches, progress);
  return matches;
}

void Tracking::take_first(std::span<const Match> matches, std::span<Cell> all, int threads) {
  for_cells(std::ssize(all), threads, [&](std::int64_t i) {
    all[i].latest = matches[i];
    all[i].base = matches[i].gross.as<float>();
  });
}

void Tracking::judge_round(int round, bool is_deformed, std::span<Cell> all, int threads) const {
  std::vector<Finding> findings(all.size());
  for_cells(std::ssize(all), threads, [&](std::int64_t i) {
    const Estimate& estimate = (all[i].is_due ? all[i].latest : all[i].found).estimate;
    findings[i] = {estimate.offset + (is_deformed ? Offset{} : all[i].base), estimate.false_match,
                   estimate.status};
  });
  const Options options = options_in(round, is_deformed);
  const Pair skip = options.grid.skip;
  const Pair apart = max(options.window, kLeastVoterDistance);
  const std::optional<Pair> stride =
      layout_.skip ? std::optional(Pair{ceil_div(apart.row, skip.row), ceil_div(apart.col, skip.col)})
                   : std::nullopt;
  const bool is_classic = options.estimator == Estimator::ampcor;
  const std::vector<Judgement> verdicts =
      is_classic ? std::vector<Judgement>() : judge(findings, layout_.shape, stride, options.search, threads);
  const bool is_retry = round % (1 + doublings_) > 0;
  for_cells(std::ssize(all), threads, [&](std::int64_t i) {
    const Judgement verdict = is_classic ? Judgement{findings[i].status, NAN} : verdicts[i];
    const bool is_failure = verdict.status != Status::matched;
    if (!all[i].is_due || (is_retry && is_failure)) return;
    if (!is_retry && all[i].verdict.status == Status::matched &&
        (is_failure || !may_replace(all[i].latest.estimate, all[i].found.estimate)))
      return;
    all[i].found = all[i].latest;
    all[i].verdict = verdict;
  });
}

void Tracking::conclude(int round, const Images& images, Recipe& recipe, std::span<Cell> all,
                        const blocks::Resources& resources) const {
  judge_round(round, recipe.is_deformed, all, resources.threads());
  if (round + 1 == rounds()) return;
  std::vector<Offset> trusted = trusted_totals(all);
  if ((round + 1) % (1 + doublings_) > 0) {
    trusted = reject_outliers(trusted, layout_.shape).offsets;
    for (std::size_t i = 0; i < all.size(); ++i) all[i].is_due = std::isnan(trusted[i].row);
    return;
  }
  const bool has_any = std::ranges::any_of(trusted, [](Offset one) { return !std::isnan(one.row); });
  for (Cell& cell : all) cell.is_due = has_any;
  if (!has_any) return;
  trusted = smooth_field(std::move(trusted), layout_.shape);
  for (std::size_t i = 0; i < all.size(); ++i) {
    Offset& offset = all[i].found.estimate.offset;
    offset = offset + (std::exchange(all[i].base, trusted[i]) - trusted[i]);
  }
  recipe.is_deformed = true;
  choose_prefilter_for(images, recipe, all, resources);
}

Field Tracking::finish(const Recipe& recipe, std::span<const Cell> all, int threads) const {
  Field field = layout_;
  field.settings = settings_of(recipe.treatments, options_);
  const bool validates = options_.validate && options_.estimator == Estimator::refined;
  const Offset fraction = (layout_.origin_shift - whole_shift_.as<double>()).as<float>();
  for_cells(std::ssize(all), threads, [&](std::int64_t i) {
    const auto& [status, false_match] = all[i].verdict;
    Match& match = field.matches[i] = all[i].found;
    Estimate& estimate = match.estimate;
    estimate.raw = estimate.offset + (all[i].base - match.gross.as<float>() - fraction);
    estimate.false_match = false_match;
    estimate.status =
        !validates && (status == Status::weak || status == Status::ambiguous) ? Status::matched : status;
    const bool is_kept = estimate.status == Status::matched || (!validates && status == Status::at_border);
    estimate.offset = is_kept ? estimate.raw : kNoOffset;
    if (!is_kept) estimate.covariance = {};
    match.gross = match.gross - whole_shift_;
  });
  if (!options_.stable_mask) return field;
  std::vector<bool> is_stable(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) is_stable[i] = all[i].is_stable;
  correct_by_stable_ground(field, is_stable, options_.destripe, threads);
  return field;
}

}  // namespace wavefold::offsets
