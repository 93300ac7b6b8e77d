#include <algorithm>

#include "deconvolution/settings.hpp"
#include "io/axes.hpp"
#include "workflows/deconvolution/model_psfs.hpp"
#include "workflows/deconvolution/skew.hpp"

namespace wavefold::workflows {
namespace {

constexpr std::string_view kPsfOrModel =
    "give either `psf=FILE`, or a model: `na`, `wavelength` and `immersion_index`";

class Deconvolve {
 public:
  Deconvolve(DeconvolveOptions options, const Execution& execution, const StageCallback& progress)
      : options_(std::move(options)), job_(options_, execution, progress) {
    require_usage(has_model() || !is_asked_for(options_.model), "{}", kPsfOrModel);
    require_usage(!options_.prepare_psf || !has_model(), "`prepare_psf` goes with `psf`");
  }

  Report run(const Input& input) {
    Series series(job_, input, options_.image, options_.storage);
    const io::ImageInfo& image = series.info();
    if (options_.deskew || options_.psf_is_skewed || options_.skew != SkewOptions{})
      skew_.emplace(options_.skew, image);
    if (has_model()) {
      require_usage(is_asked_for(options_.model) || !image.optics.empty(), "{} states no optics, so {}",
                    input.name(), kPsfOrModel);
      model_.emplace(options_.model, image.optics);
      series.correct_optics(model_->corrected(image.optics));
      point_out_doubts(image);
    }
    psfs_ = choose_psfs(image);
    const auto backgrounds = std::ssize(options_.backgrounds);
    require_usage(backgrounds <= 1 || backgrounds == image.size('C'),
                  "`background` has {} values, but there are {} channels", backgrounds, image.size('C'));
    options_.method.voxel_size = image.volume_voxel_size();
    options_.method = deconvolution::settle(options_.method, image.volume_shape().size());

    const Method method{
        .activity = "deconvolving",
        .plan = std::bind_front(&Deconvolve::plan, this, image.volume_shape()),
        .stream = std::bind_front(&Deconvolve::in_tiles, this),
        .is_slow = true,
        .reads_ahead = options_.tiles.use != TileUse::always,
        .copied_channels = model_ ? model_->unlit() : std::vector<std::int64_t>{},
        .reshape = skew_ ? std::optional(skew_->reshape(image, job_.execution)) : std::nullopt};
    Json report = series.run(method);
    if (skew_) report.update(skew_->settings());
    report.update(json_of(chosen_));
    report["psf"] = model_ ? model_->settings() : json_of(options_.psf);
    report["psf_shape"] = psfs_.front().taps.shape();
    report["unchanged_channels"] = method.copied_channels;
    report["iterations_run"] = iterations_run_;
    return job_.finish(
        report,
        formatted("{}, after {}{}", summary_of(job_, skew_ ? skew_->deskewed(image) : image, chosen_),
                  counted(std::ranges::max(iterations_run_), "iteration"), model_ ? model_->text() : ""));
  }

 private:
  [[nodiscard]] bool has_model() const { return options_.psf.empty(); }

  [[nodiscard]] wavefold::DeconvolveOptions method_for(std::int64_t channel) const {
    wavefold::DeconvolveOptions method = options_.method;
    if (const auto& each = options_.backgrounds; !each.empty())
      method.background = each[channel % each.size()];
    return method;
  }

  VolumeWork plan(const Shape& shape, std::int64_t channel, const Execution& execution) {
    auto exact =
        plan_unless_tiled(shape, psfs_[channel].taps, method_for(channel), options_.tiles.use, execution);
    if (!exact) return nullptr;
    chosen_ = exact->info();
    return [this, plan = std::make_shared<Deconvolver>(std::move(*exact))](
               const ArrayView& volume, const OutputView& out, const ProgressCallback& progress) {
      iterations_run_.push_back(plan->run(volume, out, progress).iterations);
    };
  }

  void in_tiles(std::int64_t channel, const Source& source, const Sink& sink,
                const ProgressCallback& progress) {
    require(!options_.skew.rotate,
            "`rotate` needs the whole volume in memory; deconvolve with `deskew` alone, or raise the limit");
    TileOptions tiles = options_.tiles;
    if (skew_) tiles.whole_rows = true;
    chosen_ = deconvolve_tiles(source, sink, psfs_[channel].taps, method_for(channel), tiles, job_.execution,
                               progress);
    iterations_run_.push_back(options_.method.iterations.value_or(0));
  }

  /// A model fits any image, so nothing else would show that its file is labelled wrongly.
  void point_out_doubts(const io::ImageInfo& image) {
    if (io::axes_as_stack(image, kMostUsualChannels) != image.axes) {
      job_.warn(
          formatted("the image's axes are {}, so each plane is deconvolved on its own; if it is a stack, "
                    "name Z with `axes`",
                    image.axes));
    }
    if (std::ranges::count(image.volume_voxel_size(), 1.0) > 0) {
      job_.warn(formatted("the voxel size is {}, and 1 is what files say when none was set; check it",
                          voxel_size_text(image.volume_voxel_size())));
    }
  }

  /// One for each channel, all checked before any work starts.
  std::vector<NamedKernel> choose_psfs(const io::ImageInfo& image) {
    const bool skews = skew_ && !options_.psf_is_skewed;
    const std::vector<double> voxel_size = voxel_size_for_psfs(skews ? skew_->upright(image) : image);
    std::vector<NamedKernel> psfs =
        model_ ? model_->make(voxel_size, image.volume_shape(), job_.execution.threads)
               : read_kernels(job_, options_.psf);
    const std::size_t given = psfs.size();
    psfs = for_each_channel(std::move(psfs), image, "PSF");
    if (given < psfs.size()) job_.warn(formatted("one PSF serves all {} channels", psfs.size()));
    for (NamedKernel& one : psfs) {
      if (options_.prepare_psf) {
        one.taps = prepared(one, voxel_size);
      } else if (differ(one.voxel_size, voxel_size)) {
        job_.warn(formatted("{} has voxels of {}, but the image's are {}; `prepare_psf` resamples it",
                            one.name, voxel_size_text(one.voxel_size), voxel_size_text(voxel_size)));
      }
      with_context(one.name, [&] { return deconvolution::unit_psf(one.taps); });
      if (skew_ && !options_.psf_is_skewed) one.taps = psf::skew(one.taps, skew_->options().shear);
    }
    return psfs;
  }

  Array prepared(const NamedKernel& bead, const std::vector<double>& voxel_size) {
    psf::PrepareOptions options{.voxel_size = bead.voxel_size, .shape = options_.model.sampling.shape};
    if (!bead.voxel_size.empty()) options.target_voxel_size = voxel_size;
    if (options.target_voxel_size.empty())
      job_.warn(
          formatted("{} is not resampled, as its or the image's voxel size is not fully known", bead.name));
    return with_context(bead.name, [&] { return psf::prepare(bead.taps, options); });
  }

  DeconvolveOptions options_;
  Job job_;
  std::optional<Skew> skew_;
  std::optional<ModelPsfs> model_;
  std::vector<NamedKernel> psfs_;
  PlanInfo chosen_;
  std::vector<int> iterations_run_;
};

}  // namespace

Report deconvolve(const Input& image, const DeconvolveOptions& options, const Execution& execution,
                  const StageCallback& progress) {
  return Deconvolve(options, execution, progress).run(image);
}

}  // namespace wavefold::workflows
