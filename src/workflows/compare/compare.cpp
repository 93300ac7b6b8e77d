#include <algorithm>

#include "workflows/compare/filters.hpp"

namespace wavefold::workflows {
namespace {

double score_of(compare::Score score, const std::array<Array, 2>& both, const std::optional<ArrayView>& mask,
                const CompareOptions& options, const Execution& execution) {
  const auto& [a, b] = both;
  if (score == compare::Score::ccc) return compare::ccc(a, b, mask, execution);
  if (score == compare::Score::dot) return compare::dot(a, b, {options.normalize, mask}, execution);
  if (score == compare::Score::ccc_tomo) return compare::ccc_tomo(a, b, {.mask = mask}, execution);
  const compare::Band band = options.filter.band.value_or(compare::Band{});
  return compare::fsc_tomo(a, b,
                           {.tilt_range_a = options.filter.tilt_range,
                            .tilt_range_b = options.filter.tilt_range,
                            .sigmas = options.sigmas,
                            .low = band.low,
                            .high = band.high,
                            .mask = mask},
                           execution);
}

}  // namespace

Report compare(const Input& a, const Input& b, const CompareOptions& options, const Execution& execution,
               const StageCallback& progress) {
  CompareOptions own = options;
  Job job(own, execution, progress);
  Maps maps(job, options.maps);
  const std::array files{maps.open(a), maps.open(b)};
  require_same_shape(files[0], files[1]);
  std::optional<ArrayView> mask;
  maps.read_mask(options.mask, mask, files[0], 0.5);
  settle_filter(job, maps, options.filtering, own.filter);
  if (const auto tilts = read_series(job, options.filtering, "", false))
    own.filter.tilt_range = range_of(*tilts);
  if (own.filter.tilt_range || own.filter.band) {
    require_usage(std::ranges::count(options.scores, compare::Score::fsc_tomo) > 0,
                  "a wedge or a band applies only to the score fsc_tomo");
    maps.require_cubic();
  }
  job.start_plot();
  const std::array both{maps.read(files[0]), maps.read(files[1])};

  Json report{{"shape", files[0].shape()}, {"pixel_size", json_of(maps.pixel_size())}};
  std::string summary;
  for (const compare::Score score : options.scores) {
    const double value = score_of(score, both, mask, own, job.execution);
    report[compare::kScores.name(score)] = value;
    summary += formatted("{:<10}{:.7g}\n", compare::kScores.name(score), value);
  }
  Figure figure{.title = "Two maps", .rows = {{}}, .caption = "Central sections"};
  for (int side = 0; side < 2; ++side) {
    const auto [mean, variance] = compare::stats(both[side], mask, job.execution);
    report[side == 0 ? "a" : "b"] = {{"mean", mean}, {"variance", variance}};
    summary += formatted("{}         mean {:.7g}, variance {:.7g}", side == 0 ? "A" : "\nB", mean, variance);
    if (job.plots()) figure.rows[0].push_back(maps.sections(files[side].name().filename(), both[side]));
  }
  job.plot(figure);
  report["seconds"] = job.seconds();
  return job.finish(report, summary);
}

}  // namespace wavefold::workflows
