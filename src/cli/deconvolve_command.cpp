#include <cmath>

#include "cli/commands.hpp"
#include "cli/psf_source.hpp"
#include "cli/series.hpp"
#include "cli/skew.hpp"
#include "deconvolution/names.hpp"
#include "deconvolution/settings.hpp"

namespace wavefold::cli {
namespace {

using namespace deconvolution;

enum class Tiles : std::uint8_t { automatic, always, never };
constexpr Choices<Tiles, 3> kTiles{
    "tiles", {{{"auto", Tiles::automatic}, {"always", Tiles::always}, {"never", Tiles::never}}}};

Json settings_of(const DeconvolveOptions& options) {
  Json settings{{"iterations", json_of(options.iterations)},
                {"boundary", kDeconvolutionBoundaries.name(options.boundary)},
                {"acceleration", kAccelerations.name(options.acceleration)},
                {"back_projector", kBackProjectors.name(options.back_projector)},
                {"start", kStarts.name(options.start)},
                {"tolerance", options.tolerance},
                {"total_variation", options.total_variation},
                {"floor", json_of(options.floor)}};
  if (const auto& [alpha, beta, order] = options.wiener_butterworth;
      options.back_projector != BackProjector::matched) {
    settings.update(
        {{"wiener_alpha", alpha}, {"butterworth_beta", json_of(beta)}, {"butterworth_order", order}});
  }
  return settings;
}

class Deconvolve final : public Command {
 public:
  explicit Deconvolve(Arguments& arguments) : series_(job_, arguments) {
    declare_paths(arguments, "--psf", "Repeat it to give each channel its own. Or describe a model, below",
                  psf_paths_);
    arguments.flag("--prepare-psf", "The PSF is a raw bead: clean it up, centre it and resample it",
                   prepares_);
    model_.declare(arguments, "--psf-");
    declare_method(arguments);
    arguments.heading("A raw light-sheet stack");
    arguments.flag("--deskew", "Deconvolves with the PSF skewed, then deskews", deskews_);
    arguments.flag("--psf-is-skewed", "The PSF was measured with the stage moving as for the image",
                   psf_is_skewed_);
    skew_.declare(arguments);
    job_.declare_image_options(arguments);
    series_.declare_storage(arguments);
    job_.declare_execution(arguments);
    arguments.choice("--tiles", ": approximate tiles; auto is when the exact way does not fit", tiles_,
                     kTiles);
    arguments.option("--overlap", "Z,Y,X", "Of the tiles; by default 1.5 times the PSF's width", overlap_,
                     shape_from);
    job_.declare_reporting(arguments);
  }

  void run() override {
    if (model_.is_asked_for() == !psf_paths_.empty()) {
      throw UsageError("give either --psf FILE, or a model: --na, --wavelength and --immersion-index");
    }
    if (prepares_ && psf_paths_.empty()) throw UsageError("--prepare-psf goes with --psf");
    if (!prepares_ && !psf_paths_.empty() && !model_.shape().empty()) {
      throw UsageError("--psf-shape goes with a model or --prepare-psf");
    }
    const io::ImageInfo& image = series_.open();
    if (deskews_ || psf_is_skewed_ || skew_.is_asked_for()) skew_.settle(image);
    point_out_doubts(image);
    const std::vector<NamedKernel> psfs = choose_psfs(image);
    if (backgrounds_.size() != 1 && std::ssize(backgrounds_) != image.size('C')) {
      throw UsageError(concat("--background has ", backgrounds_.size(), " values, but there are ",
                              image.size('C'), " channels"));
    }
    options_.voxel_size = image.volume_voxel_size();
    options_ = settle(options_, image.volume_shape().size());

    PlanInfo chosen;
    std::vector<int> iterations_run;
    Method method{.activity = "deconvolving", .is_slow = true};
    const auto options_for = [&](std::int64_t channel) {
      options_.background = backgrounds_[channel % backgrounds_.size()];
      return options_;
    };
    method.plan = [&](std::int64_t channel, const Execution& execution) -> VolumeWork {
      const auto plan = std::make_shared<Deconvolver>(image.volume_shape(), psfs[channel].taps,
                                                      options_for(channel), execution);
      chosen = plan->info();
      return [&, plan](const ArrayView& volume, const OutputView& out, const ProgressCallback& progress) {
        const DeconvolveReport done = plan->run(volume, out, progress);
        iterations_run.push_back(done.iterations);
        if (plan->options().background > 1.05 * done.mean)
          job_.warn(concat("--background ", plan->options().background,
                           " is above the image's mean, so little will be left"));
      };
    };
    method.stream = [&](std::int64_t channel, const Source& source, const Sink& sink,
                        const ProgressCallback& progress) {
      require(
          !skew_.options().rotate,
          "--rotate needs the whole volume in memory; deconvolve with --deskew alone, or raise the limit");
      require(
          tiles_ == Tiles::always || (options_.tolerance == 0 && options_.boundary != Boundary::circular),
          "the exact iteration does not fit in memory (--tiles never says how much it needs), and tiles take "
          "neither --tolerance nor circular edges");
      chosen =
          deconvolve_tiles(source, sink, psfs[channel].taps, options_for(channel),
                           {.overlap = overlap_, .whole_rows = skew_.is_settled()}, job_.execution, progress);
      iterations_run.push_back(options_.iterations.value_or(0));
    };
    if (tiles_ == Tiles::always) method.plan = nullptr;
    if (tiles_ == Tiles::never) method.stream = nullptr;
    if (skew_.is_settled()) method.reshape = skew_.reshape(image, job_.execution);
    Json report = series_.run(method);
    if (skew_.is_settled()) report.update(skew_.settings());
    report.update(json_of(chosen));
    report["psf"] = psf_paths_.empty() ? model_.settings() : Json(psf_paths_);
    report["psf_shape"] = psfs.front().taps.shape();
    report.update(settings_of(options_));
    report["background"] = backgrounds_.size() == 1 ? Json(backgrounds_[0]) : Json(backgrounds_);
    report["iterations_run"] = iterations_run;
    job_.finish(report, concat(summary_of(job_, method.reshape ? method.reshape->output : image, chosen),
                               ", after ", counted(std::ranges::max(iterations_run), "iteration")));
  }

 private:
  void declare_method(Arguments& arguments) {
    arguments.heading("Richardson-Lucy");
    arguments.option("--iterations", "N",
                     "By default 25; 5 with wiener_butterworth; at most 250 with --tolerance",
                     options_.iterations, count_from);
    arguments.choice("--boundary", "; by default free", options_.boundary, kDeconvolutionBoundaries);
    arguments.choice("--acceleration", "", options_.acceleration, kAccelerations);
    arguments.option("--background", "NUMBER,...", "The camera's offset, for all channels or for each",
                     backgrounds_, list_of(non_negative_from));
    arguments.option("--tolerance", "FRACTION", "Stops once the I-divergence changes by less, as in 0.02",
                     options_.tolerance, non_negative_from);
    arguments.option("--total-variation", "WEIGHT", "Smooths flat regions; 0.002 is usual",
                     options_.total_variation, non_negative_from);
    arguments.choice("--start", ": the first estimate", options_.start, kStarts);
    arguments.option("--floor", "NUMBER", "The estimate's least value; by default 1e-6", options_.floor,
                     non_negative_from);
    arguments.choice("--back-projector", " (faster, noisier)", options_.back_projector, kBackProjectors);
    auto& [alpha, beta, order] = options_.wiener_butterworth;
    arguments.option("--wiener-alpha", "NUMBER", "Smaller is sharper and noisier; by default 0.05", alpha,
                     positive_from);
    arguments.option("--butterworth-beta", "NUMBER", "The gain at the resolution limit", beta, positive_from);
    arguments.option("--butterworth-order", "N", "By default 10", order, count_from);
  }

  /// Warns of what is more often a slip than a wish.
  void point_out_doubts(const io::ImageInfo& image) {
    const bool is_flat = image.volume_shape().size() < 3;
    if (is_flat && psf_paths_.empty() && (image.size('T') > 1 || image.size('C') > 4)) {
      job_.warn(concat("the image's axes are ", image.axes,
                       ", so each plane is deconvolved on its own; if it is a stack, name Z with --axes"));
    }
    if (psf_paths_.empty() && std::ranges::count(image.volume_voxel_size(), 1.0) > 0) {
      job_.warn(concat("the voxel size is ", voxel_size_text(image.volume_voxel_size()),
                       ", and 1 is what files say when none was set; check it"));
    }
    const auto& [alpha, beta, order] = options_.wiener_butterworth;
    const psf::WienerButterworthOptions usual;
    if (options_.back_projector == BackProjector::matched &&
        (alpha != usual.alpha || beta || order != usual.order)) {
      job_.warn("the Wiener-Butterworth options do nothing without --back-projector wiener_butterworth");
    }
  }

  /// One for each channel, all checked before any work starts.
  std::vector<NamedKernel> choose_psfs(const io::ImageInfo& image) {
    const bool skews = skew_.is_settled() && !psf_is_skewed_;
    const std::vector<double> voxel_size = (skews ? skew_.upright(image) : image).volume_voxel_size();
    std::vector<NamedKernel> psfs =
        psf_paths_.empty() ? model_.make(voxel_size, image.volume_shape(), job_.execution.threads)
                           : read_kernels(job_, psf_paths_);
    const std::size_t given = psfs.size();
    psfs = for_each_channel(std::move(psfs), image, "PSF");
    if (given < psfs.size()) job_.warn(concat("one PSF serves all ", psfs.size(), " channels"));
    for (NamedKernel& psf : psfs) {
      if (prepares_) {
        psf::PrepareOptions options{.voxel_size = psf.voxel_size, .shape = model_.shape()};
        if (!psf.voxel_size.empty()) options.target_voxel_size = voxel_size;
        if (options.target_voxel_size.empty())
          job_.warn(
              concat(psf.name, " is not resampled, as its or the image's voxel size is not fully known"));
        psf.taps = about(psf.name, [&] { return psf::prepare(psf.taps, options); });
      } else if (differ(psf.voxel_size, voxel_size)) {
        job_.warn(concat(psf.name, " has voxels of ", voxel_size_text(psf.voxel_size),
                         ", but the image's are ", voxel_size_text(voxel_size),
                         "; --prepare-psf resamples it"));
      }
      about(psf.name, [&] { return unit_psf(psf.taps); });
      if (skews) psf.taps = psf::skew(psf.taps, skew_.options().shear);
    }
    return psfs;
  }

  Job job_;
  Series series_;
  std::vector<Path> psf_paths_;
  bool prepares_ = false;
  PsfModel model_;
  bool deskews_ = false;
  bool psf_is_skewed_ = false;
  Skew skew_;
  Tiles tiles_ = Tiles::automatic;
  Shape overlap_;
  std::vector<double> backgrounds_{0};
  DeconvolveOptions options_;
};

}  // namespace

CommandEntry deconvolve_command() {
  return {"deconvolve", "Deconvolve every channel and time point of an image by Richardson-Lucy",
          "wavefold deconvolve wavefold-demo/blurred.tif --na 1.2 --wavelength 520nm --immersion-index 1.33 "
          "-o sharp.tif",
          make_command<Deconvolve>};
}

}  // namespace wavefold::cli
