#include <algorithm>
#include <climits>

#include "offsets/checks.hpp"
#include "offsets/tracking.hpp"

namespace wavefold::offsets {

std::vector<Offset> Field::totals() const {
  std::vector<Offset> offsets(matches.size());
  std::ranges::transform(matches, offsets.begin(), &Match::total);
  return offsets;
}

std::int64_t Field::count(Status status) const { return counts().at(static_cast<std::size_t>(status)); }

StatusCounts Field::counts() const {
  StatusCounts all{};
  for (const Match& match : matches) ++all.at(static_cast<std::size_t>(match.estimate.status));
  return all;
}

Field dense(const Image& reference, const Image& secondary, const Options& options,
            const Execution& execution, const ProgressCallback& progress) {
  check_image(reference, "the reference");
  check_image(secondary, "the secondary");
  const std::array parts{Part{reference}, Part{secondary}};
  const auto outline = [](const Part& part) {
    return Outline{shape_of(part.image.samples), part.is_complex(), part.image.origin};
  };
  const Tracking tracking(outline(parts[0]), outline(parts[1]), options);
  warn_of_no_window_inside(tracking.layout(), execution.warning);
  const blocks::Resources resources(resolve_device_for(execution, device_of(reference.samples)));

  std::vector<Cell> cells = tracking.first_cells({{}, tracking.layout().shape});
  if (options.stable_mask) tracking.mark_stable(cells, *options.stable_mask, {});
  std::array<FillTally, 2> fill{};
  Tracking::Images images;
  for (int side = 0; side < 2; ++side) {
    const Part& part = parts.at(side);
    images.at(side) = [&part](Region /*region*/) -> const Part& { return part; };
    if (tracking.finds_fill() && part.image.may_have_fill)
      fill.at(side) = FillTally::of_whole(part, resources.threads(), resources.room_on(Device::cpu()) / 2);
  }
  Recipe recipe = tracking.decide(images, fill, resources);

  // Each pass of deformation counts the windows anew, and retries count for nothing.
  const auto windows = static_cast<double>(cells.size());
  const double total = std::min<double>(windows * (1 + options.deform), INT_MAX);
  const int rounds_in_pass = tracking.rounds() / (1 + options.deform);
  for (int round = 0; round < tracking.rounds(); ++round) {
    const std::optional<MotionField> motion = tracking.motion_of(recipe, cells);
    const int passes = round / rounds_in_pass;
    tracking.match(round, {parts[0], parts[1], recipe.treatments, motion ? &*motion : nullptr}, cells,
                   resources, [&](int done, int /*due*/) {
                     const double in_pass = round % rounds_in_pass == 0 ? done : windows;
                     if (progress)
                       progress(static_cast<int>(std::min(passes * windows + in_pass, total)),
                                static_cast<int>(total));
                   });
    tracking.conclude(round, images, recipe, cells, resources);
  }
  Field field = tracking.finish(recipe, cells, resources.threads());
  field.workers = resources.devices();
  warn_of_equal_windows(field, execution.warning);
  warn_of_failures(field.counts(), execution.warning);
  return field;
}

}  // namespace wavefold::offsets
