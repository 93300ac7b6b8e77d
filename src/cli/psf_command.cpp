#include "cli/commands.hpp"
#include "cli/psf_source.hpp"

namespace wavefold::cli {
namespace {

class Psf final : public Command {
 public:
  explicit Psf(Arguments& arguments) {
    job_.declare_output(arguments);
    arguments.option("--like", "IMAGE", "Makes the PSF for this image's voxel size", like_, path_from);
    arguments.option("--voxel-size", "Z,Y,X", "Of the model or the measurement, as in 300nm,130nm,130nm",
                     voxel_size_, list_of(positive_length_from));
    model_.declare(arguments, "--");
    arguments.heading("A measured PSF");
    declare_paths(arguments, "--measured", "An image of one bead, to be cleaned up", measured_);
    arguments.option("--beads", "FILE",
                     "Positions z y x, if the image has many beads: their patches are summed", beads_,
                     path_from);
    arguments.option("--background", "NUMBER", "By default the median", prepare_.background, number_from);
    arguments.option("--target-voxel-size", "Z,Y,X", "Resamples to this", prepare_.target_voxel_size,
                     list_of(positive_length_from));
    arguments.heading("Where it runs");
    arguments.option("--threads", "N", "By default every usable core", job_.execution.threads, index_from);
    job_.declare_reporting(arguments);
  }

  void run() override {
    if (model_.is_asked_for() == !measured_.empty()) {
      throw UsageError(
          "give either --measured FILE, or a model: --na, --wavelength and --immersion-index, or --sigma");
    }
    if (measured_.empty() &&
        (prepare_.background || !prepare_.target_voxel_size.empty() || !beads_.empty())) {
      throw UsageError("--beads, --background and --target-voxel-size go with --measured");
    }
    const auto image = like_.empty() ? std::nullopt : std::optional(job_.open(like_)->info());
    const std::vector<NamedKernel> psfs = measured_.empty() ? modelled(image) : prepared(image);
    const io::ImageInfo info = describe(psfs);
    io::Writer writer = job_.start_output(info);
    Figure figure{.title = job_.output.filename().string(), .rows = {{}}, .gamma = 0.3};
    for (std::int64_t channel = 0; channel < std::ssize(psfs); ++channel) {
      const NamedKernel& psf = psfs[channel];
      require(psf.taps.shape() == info.volume_shape(), psf.name, " gives a PSF of ",
              shape_text(psf.taps.shape()), ", but the first is ", shape_text(info.volume_shape()),
              "; give --shape");
      writer.write({.channel = channel}, psf.taps);
      if (job_.plots()) figure.rows[0].push_back({psf.name, Projection(psf.taps), info.voxel_size});
    }
    writer.commit();
    job_.plot(figure);

    Json report{{"output", job_.output.string()}};
    report.update(json_of(info));
    report.update(measured_.empty()
                      ? model_.settings()
                      : Json{{"measured", measured_}, {"background", json_of(prepare_.background)}});
    job_.finish(report, concat("Wrote ", job_.output.string(), " (", shape_text(info.shape), ")"));
  }

 private:
  std::vector<NamedKernel> modelled(const std::optional<io::ImageInfo>& image) const {
    return model_.make(voxel_size_.empty() && image ? image->volume_voxel_size() : voxel_size_,
                       image ? image->volume_shape() : Shape{}, job_.execution.threads);
  }

  std::vector<NamedKernel> prepared(const std::optional<io::ImageInfo>& image) {
    psf::PrepareOptions options = prepare_;
    options.shape = model_.shape();
    if (image && options.target_voxel_size.empty()) {
      options.target_voxel_size = image->volume_voxel_size();
      if (options.target_voxel_size.empty())
        io::fail(like_, "it has no voxel size; give --target-voxel-size");
    }
    std::vector<NamedKernel> psfs = read_kernels(job_, measured_);
    for (NamedKernel& psf : psfs) {
      options.voxel_size = voxel_size_.empty() ? psf.voxel_size : voxel_size_;
      const bool resamples = !options.target_voxel_size.empty();
      require(!resamples || !options.voxel_size.empty(), psf.name, " has no voxel size; give --voxel-size");
      psf.taps = about(psf.name, [&] {
        if (beads_.empty()) return psf::prepare(psf.taps, options);
        const Shape patch = options.shape.empty() ? Shape{25, 19, 19} : options.shape;
        const Array sum = psf::from_beads(psf.taps, read_beads(job_, beads_), patch, job_.execution.warning);
        return resamples ? psf::prepare(sum, {.background = 0,
                                              .voxel_size = options.voxel_size,
                                              .target_voxel_size = options.target_voxel_size})
                         : sum;
      });
      psf.voxel_size = resamples ? options.target_voxel_size : options.voxel_size;
    }
    return psfs;
  }

  static io::ImageInfo describe(const std::vector<NamedKernel>& psfs) {
    const NamedKernel& first = psfs.front();
    io::ImageInfo info{.shape = first.taps.shape(),
                       .axes = std::string("ZYX").substr(3 - first.taps.shape().size())};
    if (first.voxel_size.size() == info.shape.size())
      std::ranges::copy_backward(first.voxel_size, info.voxel_size.end());
    if (psfs.size() > 1) {
      info.shape.insert(info.shape.begin(), std::ssize(psfs));
      info.axes = concat("C", info.axes);
    }
    return info;
  }

  Job job_;
  PsfModel model_;
  Path like_;
  Path beads_;
  std::vector<double> voxel_size_;
  std::vector<Path> measured_;
  psf::PrepareOptions prepare_;
};

}  // namespace

CommandEntry psf_command() {
  return {"psf", "Compute a model PSF, or clean up a measured one",
          "wavefold psf --na 1.45 --wavelength 461nm --immersion-index 1.512 --voxel-size 300nm,130nm,130nm "
          "-o psf.tif",
          make_command<Psf>};
}

}  // namespace wavefold::cli
