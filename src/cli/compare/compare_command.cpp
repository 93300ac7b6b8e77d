#include <algorithm>
#include <iomanip>

#include "cli/commands.hpp"
#include "cli/compare/options.hpp"

namespace wavefold::cli {
namespace {

class Compare final : public Command {
 public:
  explicit Compare(Arguments& arguments) {
    arguments.option("A", "", "A map or an image", paths_[0], path_from, Arguments::Count::required);
    arguments.option("B", "", "Another of the same shape", paths_[1], path_from, Arguments::Count::required);
    arguments.option("--mask", "FILE", "A voxel counts where it is above 0.5", mask_path_, path_from);
    arguments.option("--score", "NAME,...", "Of ccc, dot, ccc_tomo and fsc_tomo; by default all", wanted_,
                     list_of([](std::string_view name) {
                       require(name != "constrained", "\"constrained\" is a score of wavefold align");
                       return compare::kScores.parse(name);
                     }));
    arguments.flag("--normalize", "Makes dot the cosine of the angle between the maps", normalizes_);
    filter_.declare(arguments, false, "For fsc_tomo alone");
    arguments.option("--sigmas", "NUMBER",
                     "How far amplitudes must be above those in the wedge; by default 5", sigmas_,
                     non_negative_from);
    maps_.declare(arguments, false);
    job_.declare_execution(arguments, Job::Parts::none);
    job_.declare_reporting(arguments, "the maps' central sections");
  }

  void run() override {
    const std::array files{maps_.open(paths_[0]), maps_.open(paths_[1])};
    require_same_shape(files[0], files[1]);
    const std::optional<Array> mask = maps_.read_mask(mask_path_, files[0], 0.5);
    const compare::Filter filter = filter_.settle(job_, maps_);
    if (filter.tilt_range || filter.band) {
      require_usage(std::ranges::count(wanted_, compare::Score::fsc_tomo) > 0,
                    "a wedge or a band applies only to the score fsc_tomo");
      maps_.require_cubic();
    }
    job_.start_plot();
    const std::array both{maps_.read(files[0]), maps_.read(files[1])};

    Json report{{"shape", files[0].shape()}, {"pixel_size", json_of(maps_.pixel_size())}};
    std::string summary;
    for (const compare::Score score : wanted_) {
      const double value = score_of(score, both, mask, filter);
      report[compare::kScores.name(score)] = value;
      summary +=
          concat(std::left, std::setw(10), compare::kScores.name(score), std::setprecision(7), value, "\n");
    }
    Figure figure{.title = "Two maps", .rows = {{}}, .caption = "Central sections"};
    for (int side = 0; side < 2; ++side) {
      const auto [mean, variance] = compare::stats(both[side], mask, job_.execution);
      report[side == 0 ? "a" : "b"] = {{"mean", mean}, {"variance", variance}};
      summary += concat(side == 0 ? "A" : "\nB", std::setprecision(7), "         mean ", mean, ", variance ",
                        variance);
      if (job_.plots())
        figure.rows[0].push_back(maps_.sections(paths_[side].filename().string(), both[side]));
    }
    job_.plot(figure);
    report.update(json_of(filter));
    report.update({{"normalize", normalizes_}, {"seconds", job_.seconds()}});
    job_.finish(report, summary);
  }

 private:
  double score_of(compare::Score score, const std::array<Array, 2>& both,
                  const std::optional<ArrayView>& mask, const compare::Filter& filter) const {
    const auto& [a, b] = both;
    if (score == compare::Score::ccc) return compare::ccc(a, b, mask, job_.execution);
    if (score == compare::Score::dot) return compare::dot(a, b, {normalizes_, mask}, job_.execution);
    if (score == compare::Score::ccc_tomo) return compare::ccc_tomo(a, b, {.mask = mask}, job_.execution);
    const compare::Band band = filter.band.value_or(compare::Band{});
    return compare::fsc_tomo(a, b,
                             {.tilt_range_a = filter.tilt_range,
                              .tilt_range_b = filter.tilt_range,
                              .sigmas = sigmas_,
                              .low = band.low,
                              .high = band.high,
                              .mask = mask},
                             job_.execution);
  }

  Job job_;
  Maps maps_{job_};
  FilterOptions filter_;
  std::array<Path, 2> paths_;
  Path mask_path_;
  std::vector<compare::Score> wanted_{compare::Score::ccc, compare::Score::dot, compare::Score::ccc_tomo,
                                      compare::Score::fsc_tomo};
  bool normalizes_ = false;
  double sigmas_ = compare::FscTomoOptions().sigmas;
};

}  // namespace

CommandEntry compare_command() {
  return {"compare", "Score how alike two maps are; higher is better",
          "wavefold compare wavefold-demo/half1.mrc wavefold-demo/half2.mrc", make_command<Compare>};
}

}  // namespace wavefold::cli
