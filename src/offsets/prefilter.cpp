#include "offsets/prefilter.hpp"

#include <algorithm>
#include <set>

#include "core/parallel.hpp"
#include "offsets/kernels/interpolation.hpp"

namespace wavefold::offsets {
namespace {

constexpr std::array<Filter, 3> kLadder{
    {{.smoothing = 0, .width = 5}, {.smoothing = 1, .width = 11}, {.smoothing = 4, .width = 21}}};

/// Refining takes the power over a wider box, which bends the texture less. It sees aliased amplitudes
/// smoothed, as they would pull offsets toward whole pixels.
void use_rung(Filter rung, Treatments& treatments) {
  const Traits& traits = treatments[0].traits;
  Filter search = rung;
  Filter fine = traits.is_aliased
                    ? Filter{.smoothing = std::max(rung.smoothing, 2), .width = kLadder.back().width}
                    : rung;
  if (!traits.is_sparse) {
    search.power_width = search.width;
    fine.power_width = 2 * fine.width + 1;
  }
  for (Treatment& one : treatments) {
    one.search = search;
    one.fine = fine;
  }
}

/// Each window's surroundings below one another, with NaN where the image has no data.
Array mosaic_of(const Pilot& pilot, int side, Pair margin, const Treatment& treatment, int threads) {
  const auto region_of = [&](const Match& match) {
    return window_of(match).moved(side == 0 ? Pair{} : match.gross).grown(margin);
  };
  const MotionField* motion = side == 0 ? nullptr : pilot.motion;
  const auto part_for = [&](Region region) -> const Part& {
    return pilot.images.at(side)(motion != nullptr ? motion->source_of(region, {}) : region);
  };
  const Pair size = region_of(pilot.windows.front()).size();
  const std::int64_t layers = part_for(region_of(pilot.windows.front())).layers();
  Array mosaic({layers, std::ssize(pilot.windows) * size.row, size.col});
  std::fill_n(mosaic.data(), mosaic.size(), NAN);
  parallel_for(std::ssize(pilot.windows), threads, [&](std::int64_t index, int /*worker*/) {
    const Region wanted = region_of(pilot.windows[index]);
    const Part& part = part_for(wanted);
    const Region region = wanted.within(motion != nullptr ? Region{{}, pilot.reference_size} : part.held());
    if (!wanted.holds(region)) return;
    const auto queue = engine::make_queue(Device::cpu(), 1);
    const Array chip = Preparer(*queue).read(part, region, treatment, motion);
    const Pair corner = region.first - wanted.first;
    copy_values(chip, ArrayView(mosaic).part({{0, index * size.row + corner.row, corner.col}, chip.shape()}));
  });
  return mosaic;
}

}  // namespace

int prefilter_reach(const Options& options) {
  Treatments widest{};
  use_named_prefilter(options, widest);
  if (options.prefilter == Prefilter::automatic) use_rung(kLadder.back(), widest);
  return widest[0].reach();
}

void use_named_prefilter(const Options& options, Treatments& treatments) {
  if (options.prefilter != Prefilter::high_pass && options.prefilter != Prefilter::wallis) return;
  for (Treatment& one : treatments)
    one.search =
        one.fine = {.width = options.prefilter_width,
                    .power_width = options.prefilter == Prefilter::wallis ? options.prefilter_width : 0};
}

std::vector<int> pilot_cells(Pair grid, double chip_samples) {
  constexpr double kMostSamples = 8e6;
  const int cells = grid.row * grid.col;
  const int count = std::min(cells, static_cast<int>(std::clamp(kMostSamples / chip_samples, 1.0, 32.0)));
  std::set<int> chosen;
  for (int i = 0; i < count; ++i) {
    // Even steps through a large grid could stay in a few columns, but those by the golden ratio cannot.
    const auto even = static_cast<int>((i + 0.5) / count * cells);
    const auto column = static_cast<int>(std::fmod((i + 0.5) * std::numbers::phi, 1) * grid.col);
    chosen.insert(grid.row < 8 ? even : even / grid.col * grid.col + column);
  }
  return {chosen.begin(), chosen.end()};
}

void choose_prefilter(const Pilot& pilot, const Options& options, const blocks::Resources& resources,
                      Treatments& treatments) {
  const int rim = Interpolator::kPad + prefilter_reach(options);
  const std::array margins{Pair{rim, rim}, options.search + rim};
  std::array<Array, 2> mosaics;
  for (int side = 0; side < 2; ++side)
    mosaics.at(side) = mosaic_of(pilot, side, margins.at(side), treatments.at(side), resources.threads());
  const Part reference{mosaics[0]};
  const Part secondary{mosaics[1]};
  std::vector<Match> windows;
  for (int i = 0; i < std::ssize(pilot.windows); ++i) {
    const auto corner = [&](Pair margin) {
      return margin + Pair{i * (options.window.row + 2 * margin.row), 0};
    };
    windows.push_back({.corner = corner(margins[0]),
                       .window = options.window,
                       .gross = corner(margins[1]) - corner(margins[0])});
  }

  double best = -1;
  for (Treatments trial = treatments; const Filter rung : kLadder) {
    use_rung(rung, trial);
    std::vector<Match> found = windows;
    match_windows({reference, secondary, trial}, options, Depth::full, resources, found, {});
    double merit = 0;
    for (const auto& [corner, window, gross, estimate] : found) {
      if (estimate.status == Status::matched && estimate.false_match < 0.01)
        merit += 1 / std::sqrt(estimate.covariance.rows + estimate.covariance.columns);
    }
    if (merit <= 1.25 * best) continue;
    best = merit;
    treatments = trial;
  }
}

}  // namespace wavefold::offsets
