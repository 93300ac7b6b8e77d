#include <algorithm>

#include "offsets/checks.hpp"
#include "offsets/passes.hpp"
#include "wavefold/distributed.hpp"

namespace wavefold::offsets {
namespace {

Field match_all(const Image& reference, const Image& secondary, const Options& options, bool is_whole,
                const Execution& execution, const ProgressCallback& progress) {
  check_image(reference, "the reference", execution.warning);
  check_image(secondary, "the secondary", execution.warning);
  Field field = lay_out(shape_of(reference.samples), options);
  if (is_whole) warn_of_no_window_inside(field, shape_of(reference.samples), execution.warning);
  const auto* array = std::get_if<ArrayView>(&reference.samples);
  const blocks::Resources resources(
      resolve_device_for(execution, array != nullptr ? array->device : Device::cpu()));
  field.workers = resources.devices();
  const Scene scene{reference, secondary, stays_complex(reference, secondary, options, execution.warning)};
  const auto total = static_cast<int>(field.matches.size());
  const auto stay_at = [&](int done) {
    return [&progress, done, total](int /*done*/, int /*total*/) {
      if (progress) progress(done, total);
    };
  };
  if (options.coarse_search) find_gross_offsets(scene, options, resources, field, stay_at(0));
  match_windows(scene, options, Depth::full, resources, field.matches, progress);
  retry_larger(scene, options, resources, field, stay_at(total));
  warn_of_equal_windows(field, execution.warning);
  if (is_whole)
    warn_of_failures(field.count(Status::matched), field.count(Status::at_border), execution.warning);
  return field;
}

}  // namespace

std::vector<Offset> Field::totals() const {
  std::vector<Offset> offsets(matches.size());
  std::ranges::transform(matches, offsets.begin(), &Match::total);
  return offsets;
}

std::int64_t Field::count(Status status) const {
  return std::ranges::count(matches, status, [](const Match& match) { return match.estimate.status; });
}

Field dense(const Image& reference, const Image& secondary, const Options& options,
            const Execution& execution, const ProgressCallback& progress) {
  return match_all(reference, secondary, options, true, execution, progress);
}

}  // namespace wavefold::offsets

namespace wavefold::distributed {

int offsets_rim(const offsets::Options& options) { return rim_of(options); }

offsets::Field dense_offsets_part(const offsets::Image& reference, const offsets::Image& secondary,
                                  const offsets::Options& options, const Execution& execution,
                                  const ProgressCallback& progress) {
  return offsets::match_all(reference, secondary, options, false, execution, progress);
}

}  // namespace wavefold::distributed
