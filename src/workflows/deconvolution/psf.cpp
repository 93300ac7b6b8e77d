#include "workflows/deconvolution/model_psfs.hpp"

namespace wavefold::workflows {
namespace {

std::vector<NamedKernel> prepared_psfs(Job& job, const PsfOptions& given,
                                       const std::optional<io::ImageInfo>& image) {
  psf::PrepareOptions options{.background = given.background,
                              .target_voxel_size = given.target_voxel_size,
                              .shape = given.model.sampling.shape};
  if (image && options.target_voxel_size.empty()) {
    options.target_voxel_size = image->volume_voxel_size();
    if (options.target_voxel_size.empty())
      io::fail(given.like.name(), "it has no voxel size; give `target_voxel_size`");
  }
  const bool resamples = !options.target_voxel_size.empty();
  std::vector<Input> measured = given.measured;
  if (!image && (given.image.open.series || !given.image.channels.empty() || !given.image.times.empty()))
    for (Input& input : measured) input = job.open_chosen(input, given.image);
  if (!image) job.picked_channels.clear();
  std::vector<NamedKernel> psfs = read_kernels(job, measured);
  for (NamedKernel& one : psfs) {
    options.voxel_size = given.voxel_size.empty() ? one.voxel_size : given.voxel_size;
    require(!resamples || !options.voxel_size.empty(), "{} has no voxel size; give `voxel_size`", one.name);
    one.taps = with_context(one.name, [&] {
      if (given.beads.empty()) return psf::prepare(one.taps, options);
      Array sum = psf::from_beads(one.taps, read_beads(job, given.beads), bead_patch(given.model),
                                  job.execution.warning);
      if (!resamples) return sum;
      return psf::usable(sum, {},
                         {.voxel_size = options.voxel_size, .target_voxel_size = options.target_voxel_size})
          .taps;
    });
    one.voxel_size = resamples ? options.target_voxel_size : options.voxel_size;
  }
  return psfs;
}

/// Each PSF is a channel.
io::ImageInfo image_of(const std::vector<NamedKernel>& psfs) {
  const NamedKernel& first = psfs.front();
  io::ImageInfo info{.shape = first.taps.shape(),
                     .axes = std::string("ZYX").substr(3 - first.taps.shape().size())};
  if (first.voxel_size.size() == info.shape.size())
    std::ranges::copy_backward(first.voxel_size, info.voxel_size.end());
  if (psfs.size() > 1) {
    info.shape.insert(info.shape.begin(), std::ssize(psfs));
    info.axes.insert(0, 1, 'C');
  }
  return info;
}

}  // namespace

Report psf(const PsfOptions& options, const Execution& execution, const StageCallback& progress) {
  PsfOptions own = options;
  Job job(own, execution, progress);
  const bool is_model = options.measured.empty();
  const auto like = options.like.empty()
                        ? std::nullopt
                        : std::optional(job.open_chosen(options.like, options.image)->info());
  require_usage(
      is_model ? is_asked_for(options.model) || (like && !like->optics.empty())
               : !is_asked_for(options.model),
      "give either `measured=FILE`, or a model: `na`, `wavelength` and `immersion_index`, or `sigma`");
  std::optional<ModelPsfs> model;
  if (is_model) model.emplace(options.model, like ? like->optics : std::vector<io::ChannelOptics>{});
  const std::vector<NamedKernel> psfs =
      model
          ? model->make(options.voxel_size.empty() && like ? voxel_size_for_psfs(*like) : options.voxel_size,
                        like ? like->volume_shape() : Shape{}, execution.threads)
          : prepared_psfs(job, options, like);

  const io::ImageInfo info = image_of(psfs);
  io::Writer writer = job.start_output(info);
  Figure figure{.title = Path(job.output_text()).filename().string(), .rows = {{}}, .gamma = 0.3};
  for (std::int64_t channel = 0; channel < std::ssize(psfs); ++channel) {
    const NamedKernel& one = psfs[channel];
    require(one.taps.shape() == info.volume_shape(),
            "{} gives a PSF of {}, but the first is {}; give `shape`", one.name, shape_text(one.taps.shape()),
            shape_text(info.volume_shape()));
    writer.write({.channel = channel}, one.taps);
    if (job.plots()) figure.rows[0].push_back({one.name, Projection(one.taps), info.voxel_size});
  }
  writer.commit();
  job.plot(figure);

  Json report{{"output", json_of(job.output)}};
  report.update(json_of(info));
  if (model) report.update(model->settings());
  return job.finish(report, formatted("Wrote {} ({}){}", job.output_text(), shape_text(info.shape),
                                      model ? model->text() : ""));
}

}  // namespace wavefold::workflows
