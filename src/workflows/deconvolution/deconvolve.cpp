#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <ranges>

#include "core/notes.hpp"
#include "deconvolution/model_checks.hpp"
#include "deconvolution/tiles.hpp"
#include "io/axes.hpp"
#include "workflows/deconvolution/channel_psfs.hpp"
#include "workflows/deconvolution/study.hpp"

namespace wavefold::workflows {
namespace {

using deconvolution::HeldOutRun;
using deconvolution::Problem;

Chart chart_of(const HeldOutRun& run) {
  std::vector<double> counts(run.losses.size());
  std::iota(counts.begin(), counts.end(), 1);
  // The first losses dwarf the differences that matter.
  const double least = std::ranges::min(run.losses);
  const double span =
      std::max({run.losses[run.iterations / 3] - least, run.losses.back() - least, 0.01 * least});
  const double low = std::max(least - 0.1 * span, 0.0);
  const double high = least + 1.1 * span + 1e-30;
  const auto chosen = static_cast<double>(run.iterations);
  const auto first =
      std::ranges::find_if(run.losses, [&](double loss) { return loss <= high; }) - run.losses.begin();
  return {
      .x = {"Iterations", 0, counts.back()},
      .y = {"Held-out loss over the variance", low, high},
      .lines = {{.label = {},
                 .x = {counts.begin() + first, counts.end()},
                 .y = {run.losses.begin() + first, run.losses.end()},
                 .color = "#0072b2"},
                {.label = {}, .x = {chosen, chosen}, .y = {low, high}, .color = "#d55e00", .dashed = true}},
      .notes = {{chosen, high, formatted("{} chosen", run.iterations)}}};
}

class Deconvolve {
 public:
  Deconvolve(const Input& input, DeconvolveOptions options, const Execution& execution,
             const StageCallback& progress)
      : options_(std::move(options)),
        job_(options_, execution, progress),
        series_(job_, input, options_.image, options_.storage),
        skew_(options_.deskew || options_.psf_is_skewed || options_.skew != SkewOptions{}
                  ? std::optional(Skew(options_.skew, image_))
                  : std::nullopt),
        psfs_(job_, options_, image_, input, skew_ ? &*skew_ : nullptr),
        masked_(job_, series_, options_.mask, options_.image),
        channels_(image_.size('C')) {
    const auto backgrounds = std::ssize(options_.backgrounds);
    require_usage(backgrounds <= 1 || backgrounds == image_.size('C'),
                  "`background` has {} values, but there are {} channels", backgrounds, image_.size('C'));
    options_.method.voxel_size = image_.volume_voxel_size();
    options_.method.psf_planes = psfs_.planes();
    options_.method = deconvolution::settle(options_.method, image_.volume_shape().size());
    if (const auto& model = psfs_.model()) {
      unlit_ = model->unlit();
      series_.correct_optics(model->corrected(image_.optics));
      point_out_doubts();
    }
  }

  Report run() {
    Json report = series_.run(
        {.activity = "deconvolving",
         .plan = std::bind_front(&Deconvolve::plan, this),
         .stream = std::bind_front(&Deconvolve::in_tiles, this),
         .prepare = [this] { job_.sharing() != nullptr ? decide_on_a_worker(*job_.sharing()) : decide(); },
         .annotate = [this](Figure& figure) { annotate(figure); },
         .notes = [this] { return noted(latest_); },
         .take_notes = std::bind_front(&Deconvolve::take_notes, this),
         .is_slow = true,
         .streams_if_short = options_.tiles.use != TileUse::never,
         .allows_non_finite = masked_.has_mask(),
         .takes_lanes = true,
         .reads_ahead = options_.tiles.use != TileUse::always,
         .copied_channels = unlit_,
         .reshape = skew_ ? std::optional(skew_->reshape(image_, job_.execution)) : std::nullopt});
    deconvolution::warn_of_defects(defects_, job_.execution.warning);
    if (skew_) report.update(skew_->settings());
    report.update(json_of(series_.plan()));
    report.update(decisions());
    const auto [fewest, most] = std::ranges::minmax(iterations_run());
    return job_.finish(
        report,
        formatted("{}, after {}{}{}",
                  summary_of(job_, skew_ ? skew_->deskewed(image_) : image_, series_.plan()),
                  fewest < most ? formatted("{} to ", fewest) : "", counted(most, "iteration"), psf_text()));
  }

 private:
  struct Channel {
    std::optional<Study> study{};
    std::optional<HeldOutRun> trial{};
  };

  /// What the client of a cluster, and the tiles of one volume, need to know of it.
  struct VolumeNotes {
    int iterations = 0;
    FoundDefects defects{};
    bool used_float16 = false;
    deconvolution::Findings findings{};
  };

  [[nodiscard]] wavefold::DeconvolveOptions method_for(std::int64_t channel) const {
    wavefold::DeconvolveOptions method = options_.method;
    if (const auto& each = options_.backgrounds; !each.empty())
      method.background = each[channel % each.size()];
    if (const auto& trial = channels_[channel].trial; trial && !method.iterations)
      method.iterations = trial->iterations;
    method.prepare_psf = false;
    return method;
  }

  [[nodiscard]] Problem problem_of(std::int64_t channel) const {
    return deconvolution::checked_problem(image_.volume_shape(), psfs_[channel], method_for(channel),
                                          job_.execution.warning);
  }

  /// Refuses a job that cannot fit before its voxels are read.
  void require_room(const blocks::Resources& resources) {
    if (options_.tiles.use == TileUse::never) return void(plan(0, job_.execution));
    try {
      require_tiles_fit({series_.source({})}, problem_of(0), options_.tiles, resources);
    } catch (const Error&) {
      if (!plan(0, job_.execution)) throw;
    }
  }

  /// Checks the model, and settles the direction of depth and each channel's count.
  void decide() {
    const blocks::Resources resources(job_.execution);
    const bool tries = !options_.method.iterations || psfs_.has_open_direction();
    const auto try_out = [&](std::int64_t channel, const Study& study) {
      const Problem problem = problem_of(channel);
      return run_held_out(study.sample(problem.psf().extent), problem, resources);
    };
    for (std::int64_t channel = 0; channel < std::ssize(channels_); ++channel) {
      const auto optics =
          psfs_.model() && !skew_ ? psfs_.model()->if_assumed_widefield(channel) : std::nullopt;
      if (std::ranges::count(unlit_, channel) > 0 || !(tries || optics)) continue;
      job_.show("inspecting", static_cast<double>(channel) / static_cast<double>(channels_.size()));
      if (channel == 0) require_room(resources);
      const Study& study = channels_[channel].study.emplace(masked_, channel, problem_of(channel), resources);
      require(!optics || !contradicts_widefield(study.sample({1, 1, 1}), *optics, psfs_.voxel_size(),
                                                method_for(channel).background, resources),
              "{} looks confocal, as it lacks the haze of a widefield image, and a widefield PSF would ruin "
              "it; name the microscope with `psf_model`: confocal, two_photon, light_sheet, or gibson_lanni "
              "if it is widefield",
              series_.name_of({.channel = channel}, false));
      if (tries) channels_[channel].trial = try_out(channel, study);
    }
    if (!psfs_.has_open_direction()) return;
    // All channels were recorded the same way up. A near tie keeps "first".
    psfs_.turn_to(psf::Coverslip::last);
    std::vector<Channel> turned = channels_;
    double ratio = 1;
    for (std::int64_t channel = 0; Channel& other : turned) {
      if (other.study && other.trial) {
        const double before = other.trial->loss();
        ratio *= other.trial.emplace(try_out(channel, *other.study)).loss() / before;
      }
      ++channel;
    }
    if (ratio < 0.99) {
      channels_ = std::move(turned);
    } else {
      psfs_.turn_to(psf::Coverslip::first);
    }
  }

  void decide_on_a_worker(Sharing& sharing) {
    const Json decided = Json::parse(sharing.once("inspecting", [&] {
      decide();
      Json trials = Json::array();
      for (const Channel& own : channels_)
        trials.push_back(own.trial ? Json{own.trial->iterations, own.trial->losses} : Json());
      return Json{{"trials", trials}, {"is_turned", psfs_.coverslip() == psf::Coverslip::last}}.dump();
    }));
    if (psfs_.has_open_direction() && decided["is_turned"]) psfs_.turn_to(psf::Coverslip::last);
    for (std::size_t channel = 0; const Json& trial : decided["trials"]) {
      if (!trial.is_null()) channels_[channel].trial = HeldOutRun{trial[0], trial[1]};
      ++channel;
    }
  }

  void take_notes(io::VolumeIndex volume, std::string_view notes) {
    const VolumeNotes own = read_notes<VolumeNotes>(notes).first;
    note(volume, {.iterations = own.iterations, .defects = own.defects, .used_float16 = own.used_float16});
    findings_[{volume.channel, volume.time}] = own.findings;
  }

  /// The defects of all volumes are told together.
  [[nodiscard]] static Execution without_defects(Execution execution) {
    execution.warning = [tell = execution.warning](const std::string& message) {
      if (!message.ends_with(deconvolution::kDefectsHint)) warn(tell, message);
    };
    return execution;
  }

  [[nodiscard]] std::vector<int> iterations_run() const {
    const auto counts = std::views::values(iterations_run_);
    return {counts.begin(), counts.end()};
  }

  void note(io::VolumeIndex volume, const DeconvolveReport& report) {
    const std::scoped_lock lock(noting_);
    latest_ = {report.iterations, report.defects, report.used_float16};
    used_float16_ = used_float16_ || report.used_float16;
    iterations_run_[{volume.channel, volume.time}] = report.iterations;
    defects_ = {.zero_fill = defects_.zero_fill + report.defects.zero_fill,
                .outliers = defects_.outliers + report.defects.outliers,
                .saturated = defects_.saturated + report.defects.saturated,
                .lift = std::max(defects_.lift, report.defects.lift)};
  }

  VolumeWork plan(std::int64_t channel, const Execution& execution) {
    auto exact = plan_unless_tiled(image_.volume_shape(), psfs_[channel], method_for(channel),
                                   options_.tiles.use, without_defects(execution));
    if (!exact) return nullptr;
    series_.note_plan(exact->info());
    return [this, plan = std::make_shared<Deconvolver>(std::move(*exact))](
               io::VolumeIndex index, const ArrayView& volume, const OutputView& out,
               const ProgressCallback& progress) {
      const auto source = masked_.mask(index);
      const Array mask = source ? source->read(Box::whole(volume.shape)) : Array();
      note(index, plan->run(volume, out, progress, source ? std::optional<ArrayView>(mask) : std::nullopt));
    };
  }

  void in_tiles(io::VolumeIndex index, const Source& source, const Sink& sink, const Execution& execution,
                const ProgressCallback& progress) {
    require(!options_.skew.rotate,
            "`rotate` needs the whole volume in memory; deconvolve with `deskew` alone, or raise the limit");
    TileOptions tiles = options_.tiles;
    if (skew_) (options_.skew.axis == SkewAxis::y ? tiles.whole_columns : tiles.whole_rows) = true;
    const auto& study = channels_[index.channel].study;
    std::optional<deconvolution::Inspection> known = study ? study->inspection(index.time) : std::nullopt;
    if (const auto own = findings_.find({index.channel, index.time}); own != findings_.end())
      known = {own->second, {}};
    const auto [info, report, findings] =
        run_tiles({source, masked_.mask(index)}, sink, problem_of(index.channel), tiles,
                  without_defects(execution), progress, known);
    series_.note_plan(info);
    note(index, report);
    latest_.findings = findings;
  }

  /// A model fits any image, so nothing else would show that its file is labelled wrongly.
  void point_out_doubts() {
    if (io::axes_as_stack(image_, kMostUsualChannels) != image_.axes) {
      job_.warn(
          formatted("the image's axes are {}, so each plane is deconvolved on its own; if it is a stack, "
                    "name Z with `axes`",
                    image_.axes));
    }
    if (std::ranges::count(image_.volume_voxel_size(), 1.0) > 0) {
      job_.warn(formatted("the voxel size is {}, and 1 is what files say when none was set; check it",
                          voxel_size_text(image_.volume_voxel_size())));
    }
  }

  void annotate(Figure& figure) const {
    for (std::int64_t channel = 0; channel < std::ssize(figure.rows); ++channel) {
      if (std::ranges::count(unlit_, channel) > 0) continue;
      const auto voxel_size = figure.rows[channel].front().voxel_size;
      figure.rows[channel].push_back({.label = "PSF, gamma 0.3",
                                      .projection = Projection(psfs_.typical(channel)),
                                      .voxel_size = voxel_size,
                                      .gamma = 0.3});
      if (const auto& trial = channels_[channel].trial;
          trial && !trial->losses.empty() && !options_.method.iterations)
        figure.charts.emplace(channel, chart_of(*trial));
    }
  }

  [[nodiscard]] Json decisions() const {
    Json losses = Json::array();
    for (const Channel& channel : channels_)
      losses.push_back(channel.trial ? Json(channel.trial->losses) : Json());
    const auto coverslip = psfs_.coverslip();
    const auto& model = psfs_.model();
    return {{"psf", model ? model->settings() : json_of(options_.psf)},
            {"psf_shape", psfs_.typical(0).shape},
            {"psf_prepared", psfs_.changes().is_prepared},
            {"psf_resampled", psfs_.changes().is_resampled},
            {"coverslip", coverslip ? Json(psf::kCoverslips.name(*coverslip)) : Json()},
            {"unchanged_channels", unlit_},
            {"defects",
             {{"zero_fill", defects_.zero_fill},
              {"outliers", defects_.outliers},
              {"saturated", defects_.saturated},
              {"lift", defects_.lift}}},
            {"iterations", options_.method.iterations.value_or(std::ranges::max(iterations_run()))},
            {"precision", precision_text(used_float16_)},
            {"iterations_run", iterations_run()},
            {"held_out_loss", losses}};
  }

  [[nodiscard]] std::string psf_text() const {
    const auto coverslip = psfs_.coverslip();
    const auto& model = psfs_.model();
    return (model ? model->text() : "") + (coverslip ? formatted("\nthe {} plane is nearest to the coverslip",
                                                                 psf::kCoverslips.name(*coverslip))
                                                     : "");
  }

  DeconvolveOptions options_;
  Job job_;
  Series series_;
  const io::ImageInfo& image_ = series_.info();
  std::optional<Skew> skew_;
  ChannelPsfs psfs_;
  MaskedSeries masked_;
  std::vector<Channel> channels_;
  std::vector<std::int64_t> unlit_;
  FoundDefects defects_;
  bool used_float16_ = false;
  std::mutex noting_;
  std::map<std::pair<std::int64_t, std::int64_t>, int> iterations_run_;  ///< By channel and time.
  VolumeNotes latest_;
  /// On a cluster, by channel and time.
  std::map<std::pair<std::int64_t, std::int64_t>, deconvolution::Findings> findings_;
};

}  // namespace

Report deconvolve(const Input& image, const DeconvolveOptions& options, const Execution& execution,
                  const StageCallback& progress) {
  return Deconvolve(image, options, execution, progress).run();
}

}  // namespace wavefold::workflows
