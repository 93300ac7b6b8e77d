#include "deconvolution/multiview/plan.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernels/steps.hpp"

namespace wavefold::deconvolution::multiview {

using engine::AnyStep;
using engine::Direction;
using engine::extent_of;
using engine::Then;

std::string Problem::job() const {
  return formatted("deconvolving {} views of {}", views.size(), shape_text(shape()));
}

Extent Problem::reach() const {
  Extent reach{};
  for (const Kernel& psf : psfs)
    reach = per_axis([](int half, int size) { return std::max(half, size / 2); }, reach, psf.extent);
  return reach;
}

void Survey::add(const Survey& other) {
  peaks.resize(other.peaks.size());
  weighted.resize(other.weighted.size());
  std::ranges::transform(peaks, other.peaks, peaks.begin(), [](float a, float b) { return std::max(a, b); });
  std::ranges::transform(weighted, other.weighted, weighted.begin(), std::plus{});
  covered += other.covered;
  most_lacking = std::max(most_lacking, other.most_lacking);
  seen += other.seen;
  used += other.used;
  sum_of_means += other.sum_of_means;
}

namespace {

bool has_gaps(const Problem& problem) {
  return std::ranges::any_of(problem.calibrations,
                             [](const Calibration& view) { return view.gaps.size() > 0; });
}

}  // namespace

engine::Needs Plan::needs(const Problem& problem, const blocks::BlockSizes& sizes, bool resident) {
  const std::size_t slots = resident ? problem.views.size() : 1;
  return {.job = problem.job(),
          .steps = engine::code_of<Step>(),
          .volumes = std::vector((has_gaps(problem) ? 4 : 3) + slots * (problem.weights.empty() ? 1 : 2),
                                 sizes.window),
          .transfer_functions = 2 * static_cast<int>(slots)};
}

Plan::Plan(const Problem& problem, const blocks::WorkerConfig& config, const blocks::BlockSizes& sizes,
           bool resident)
    : problem_(problem),
      sizes_(sizes),
      resident_(resident),
      backend_(
          engine::make_backend(config.device, config.threads, sizes.grid, needs(problem, sizes, resident))),
      slots_(resident ? problem.views.size() : 1) {
  for (engine::Volume* volume : {&estimate, &share, &spare_}) *volume = backend_->make_volume(sizes.window);
  if (has_gaps(problem)) gaps_ = backend_->make_volume(sizes.window);
  for (Slot& slot : slots_) {
    slot.data = backend_->make_volume(sizes.window);
    if (!problem.weights.empty()) slot.weights = backend_->make_volume(sizes.window);
  }
}

void Plan::fill(const engine::Volume& volume, Extent region) {
  backend_->map(Step{engine::Fill{volume.ref, 0}}, region);
}

Plan::Slot& Plan::fetch(std::size_t view, const Box& box, bool is_checked) {
  Slot& slot = slots_[resident_ ? view : 0];
  if (slot.loaded) return slot;
  const auto write = [&](const engine::Volume& volume, const ArrayView& array, const std::string& name) {
    backend_->write(volume, array.part(box));
    if (!is_checked) inspect(*backend_, volume, array.part(box), name, resident_ ? Shape{} : box.origin);
  };
  const Calibration& calibration = problem_.calibrations[view];
  const bool has_own_gaps = calibration.gaps.size() > 0;
  write(slot.data, problem_.views[view], formatted("view {}", view));
  if (slot.weights.ref) write(slot.weights, problem_.weights[view], formatted("the weight of view {}", view));
  if (has_own_gaps) backend_->write(gaps_, ArrayView(calibration.gaps).part(box));
  backend_->map(Step{Calibrate{.view = slot.data.ref,
                               .weights = slot.weights.ref,
                               .fill = has_own_gaps ? gaps_.ref : VolumeRef{},
                               .background = static_cast<float>(calibration.background),
                               .per_gain = static_cast<float>(1 / calibration.gain),
                               .lift = static_cast<float>(calibration.lift)}},
                extent_of(box.shape));
  slot.loaded = resident_;
  return slot;
}

engine::Sums Plan::blend(const Box& box, std::optional<float> osem) {
  const Extent region = extent_of(box.shape);
  fill(estimate, region);
  fill(spare_, region);
  for (std::size_t view = 0; view < problem_.views.size(); ++view) {
    const Slot& slot = fetch(view, box);
    backend_->map(Step{Blend{.view = {slot.data.ref, slot.weights.ref},
                             .share = osem ? share.ref : VolumeRef{},
                             .osem = osem.value_or(1),
                             .lift = static_cast<float>(problem_.calibrations[view].lift),
                             .sum = estimate.ref,
                             .total = spare_.ref}},
                  region);
  }
  backend_->map(AnyStep(Step{Quotient{.sum = estimate.ref, .total = spare_.ref}}).summed(), region);
  return backend_->sums();
}

Survey Plan::survey(const Box& box) {
  const Extent region = extent_of(box.shape);
  Survey found;
  fill(share, region);
  fill(spare_, region);
  for (std::size_t view = 0; view < problem_.views.size(); ++view) {
    const Slot& slot = fetch(view, box, false);
    backend_->map(
        AnyStep(Step{Tally{
                    .view = {slot.data.ref, slot.weights.ref}, .weights = share.ref, .overlaps = spare_.ref}})
            .summed(),
        region);
    const engine::Sums sums = backend_->sums();
    require(sums[Tally::kNegative] == 0, "the weight of view {} has negative values", view);
    found.weighted.push_back(sums[Tally::kWeighted]);
    found.peaks.push_back(backend_->largest(slot.data, region));
  }
  const auto views = static_cast<float>(problem_.views.size());
  backend_->map(AnyStep(Step{Share{.weights = share.ref, .overlaps = spare_.ref, .views = views}}).summed(),
                region);
  found.covered = backend_->sums()[Share::kCovered];
  found.most_lacking = backend_->largest(spare_, region);
  const engine::Sums means = blend(box, std::nullopt);
  found.seen = means[Quotient::kCount];
  found.sum_of_means = means[Quotient::kSum];
  found.used = problem_.weights.empty() ? found.seen : blend(box, 1)[Quotient::kCount];
  return found;
}

void Plan::fuse(const Box& box, float osem) { blend(box, osem); }

void Plan::raise(const Box& box, float floor) {
  backend_->map(Step{Raise{estimate.ref, floor}}, extent_of(box.shape));
}

// A start of the caller's, or data where no view has a weight, may lie far from the estimate. And the narrow
// projectors pass on the rounding of a flat model, which adds up over the updates, as does the
// underflow of a wide plane's bins.
bool Plan::choose_precision(const Survey& whole, float osem) {
  constexpr float kMostIterations = 10;
  constexpr std::int64_t kLargestPlane = 2304 * 2304;
  const MultiviewOptions& options = problem_.options;
  const float least = std::ranges::max(whole.peaks) / kWidestFloat16Range;
  const auto has_dim_data = [&](const Slot& slot) {
    backend_->map(AnyStep(Step{CountBetween{.data = slot.data.ref, .low = 0, .high = least}}).summed(),
                  sizes_.core);
    return backend_->sums()[CountBetween::kCount] > 0;
  };
  uses_float16_ = options.precision == Precision::automatic && backend_->gains_from_float16() &&
                  static_cast<float>(options.iterations) * osem <= kMostIterations && !options.start_image &&
                  std::int64_t{sizes_.grid.y} * sizes_.grid.x <= kLargestPlane && whole.used == whole.seen &&
                  std::ranges::none_of(slots_, has_dim_data);
  return uses_float16_;
}

void Plan::update(std::size_t view, const Placement& placement, float osem, const Survey& whole) {
  const Extent source = extent_of(placement.source.shape);
  Slot& slot = fetch(view, placement.source);
  if (slot.transformed != view) {
    slot.transformed.reset();
    slot.blur = slot.back = {};
    backend_->store_float16({});
    slot.blur = transfer_function(*backend_, sizes_.grid, problem_.psfs[view]);
    slot.back = transfer_function(*backend_, sizes_.grid, problem_.projectors[view]);
    slot.transformed = view;
  }

  const auto lift = static_cast<float>(problem_.calibrations[view].lift);
  const float peak = whole.peaks[view] - lift;
  // Below 1e-7 of the peak, the model is the transforms' round-off.
  const float least_model = std::max(whole.floor(), 1e-7F * peak);
  const auto begin_mirrored = [&](const engine::Volume& volume) {
    backend_->begin(Step{engine::Extend{.source = volume.ref, .map = placement.map}}, sizes_.grid);
  };
  const bool mirrors_ratio = problem_.options.outside == Boundary::mirror;
  const auto expect_up_to = [&](double most) {
    if (uses_float16_) backend_->store_float16({{.given = most, .filtered = most}});
  };
  expect_up_to(kMostSharpening * std::ranges::max(whole.peaks));
  begin_mirrored(estimate);
  expect_up_to(kMostMeanRatio);
  backend_->filter(slot.blur, Direction::convolve,
                   Step{ViewRatio{.data = slot.data.ref,
                                  .copy = mirrors_ratio ? spare_.ref : VolumeRef{},
                                  .lift = lift,
                                  .least_model = least_model}},
                   source, mirrors_ratio ? Then::stop : Then::transform);
  if (mirrors_ratio) begin_mirrored(spare_);
  const float stiffness = peak > 0 ? static_cast<float>(2 * problem_.options.tikhonov / peak) : 0;
  backend_->filter(slot.back, Direction::convolve,
                   Step{ViewUpdate{.estimate = estimate.ref,
                                   .view = {slot.data.ref, slot.weights.ref},
                                   .share = share.ref,
                                   .osem = osem,
                                   .stiffness = stiffness,
                                   .floor = whole.floor()}},
                   placement.end, Then::stop);
}

}  // namespace wavefold::deconvolution::multiview
