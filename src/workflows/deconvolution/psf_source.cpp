#include "workflows/deconvolution/psf_source.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "io/number_table.hpp"

namespace wavefold::workflows {

namespace {

std::vector<double> wavelengths_of(const PsfModel& model) {
  if (!model.wavelengths.empty() || model.optics.wavelength == 0) return model.wavelengths;
  return {model.optics.wavelength};
}

bool has_optics(const PsfModel& model) {
  const psf::Optics& optics = model.optics;
  return !wavelengths_of(model).empty() || optics.na != 0 || optics.immersion_index != 0 ||
         optics.depth != 0 || optics.sample_index;
}

Array from_sigma(const PsfModel& model, const std::vector<double>& voxel_size) {
  require(model.kind.value_or(PsfModel::Kind::gaussian) == PsfModel::Kind::gaussian && !has_optics(model),
          "`sigma` is a whole Gaussian model, and goes with no optics");
  std::vector<double> sigma = model.sigma;
  if (!model.sigma_is_in_voxels) {
    require(voxel_size.size() == sigma.size(), "`sigma` has {} lengths, and needs a voxel size with as many",
            sigma.size());
    std::ranges::transform(sigma, voxel_size, sigma.begin(), std::divides{});
  }
  return psf::gaussian(sigma, model.sampling.shape);
}

/// How an image could get as many axes as its kernel has.
std::string axes_hint(const Shape& taps, const io::ImageInfo& image) {
  if (taps.size() == 2 && image.axes == "ZYX") return "; `axes=\"TYX\"` takes its planes one by one";
  if (taps.size() != 3 || image.axes.size() != 3) return {};
  return formatted("; its axes are {}, and `axes=\"ZYX\"` makes it a volume", image.axes);
}

}  // namespace

std::vector<NamedKernel> read_kernels(Job& job, const std::vector<Input>& inputs) {
  std::vector<NamedKernel> kernels;
  for (const Input& input : inputs) {
    const auto reader = job.open_as_stack(input, kMostUsualChannels);
    const io::ImageInfo& info = reader->info();
    if (info.size('T') > 1) {
      io::fail(input.name(), "it has the axes {} (shape {}), but a kernel has no time axis", info.axes,
               shape_text(info.shape));
    }
    const std::int64_t channels = info.size('C');
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      kernels.push_back(
          {.name = input.name().string() + (channels > 1 ? formatted(", channel {}", channel) : ""),
           .taps = reader->read({.channel = channel}),
           .voxel_size = info.volume_voxel_size()});
    }
  }
  return kernels;
}

std::vector<NamedKernel> for_each_channel(std::vector<NamedKernel> kernels, const io::ImageInfo& image,
                                          const std::string& noun) {
  const Shape shape = image.volume_shape();
  for (const NamedKernel& kernel : kernels) {
    const Shape& taps = kernel.taps.shape();
    require(taps.size() == shape.size(),
            "{}: the {} has {} axes (shape {}), but the image has {} (shape {}){}", kernel.name, noun,
            taps.size(), shape_text(taps), shape.size(), shape_text(shape), axes_hint(taps, image));
  }
  const std::int64_t channels = image.size('C');
  require(kernels.size() == 1 || std::ssize(kernels) == channels,
          "there are {} {}s (the first is {}), but the image has {} of {} axes; give one {}, or one for each "
          "channel",
          kernels.size(), noun, kernels.front().name, counted(channels, "channel"), shape.size(), noun);
  kernels.resize(channels, NamedKernel(kernels.front()));
  return kernels;
}

bool differ(const std::vector<double>& first, const std::vector<double>& second) {
  const auto close = [](double a, double b) { return std::abs(a / b - 1) < 0.05; };
  return !first.empty() && !second.empty() && !std::ranges::equal(first, second, close);
}

std::vector<Affine::Point> read_beads(Job& job, const Path& path) {
  job.protect(path);
  std::vector<Affine::Point> beads;
  for (const auto& at : io::read_positions(
           path, {{{"z"}, {"axis-0"}, {"slice", 1}}, {{"y"}, {"axis-1"}}, {{"x"}, {"axis-2"}}}))
    beads.push_back({at[0], at[1], at[2]});
  return beads;
}

Shape bead_patch(const PsfModel& model) {
  return model.sampling.shape.empty() ? Shape{25, 19, 19} : model.sampling.shape;
}

bool is_asked_for(const PsfModel& model) {
  return model.kind || has_optics(model) || !model.sigma.empty() || model.sampling.oversample != 0;
}

std::vector<NamedKernel> model_psfs(const PsfModel& model, const std::vector<double>& voxel_size,
                                    const Shape& image_shape, int threads) try {
  if (!model.sigma.empty())
    return {{.name = "`sigma`", .taps = from_sigma(model, voxel_size), .voxel_size = voxel_size}};
  const std::vector<double> wavelengths = wavelengths_of(model);
  require(model.optics.na > 0, "a model PSF needs `na`");
  require(!wavelengths.empty(), "a model PSF needs `wavelength`");
  require(model.optics.immersion_index > 0, "a model PSF needs `immersion_index`");
  require(!voxel_size.empty(),
          "a model PSF needs the voxel size on every axis, which is not known: give `voxel_size=Z,Y,X`");
  psf::Sampling sampling = model.sampling;
  sampling.voxel_size = voxel_size;
  sampling.image_shape = image_shape;
  // The longest wavelength has the largest PSF, and gives all of them their shape.
  std::vector<NamedKernel> psfs(wavelengths.size());
  const auto longest = static_cast<std::size_t>(std::ranges::max_element(wavelengths) - wavelengths.begin());
  for (std::size_t turn = 0; turn < psfs.size(); ++turn) {
    const std::size_t channel = (longest + turn) % psfs.size();
    psf::Optics optics = model.optics;
    optics.wavelength = wavelengths[channel];
    require(optics.wavelength > 0.05 && optics.wavelength < 20,
            "`wavelength` is {} nm, which is not light for a microscope; check its unit",
            1000 * optics.wavelength);
    const auto widefield = model.kind == PsfModel::Kind::born_wolf ? psf::born_wolf : psf::gibson_lanni;
    psfs[channel] = {.name = formatted("the model for {} nm", 1000 * optics.wavelength),
                     .taps = model.kind == PsfModel::Kind::gaussian ? psf::gaussian(optics, sampling)
                                                                    : widefield(optics, sampling, threads),
                     .voxel_size = voxel_size};
    sampling.shape = psfs[channel].taps.shape();
  }
  return psfs;
} catch (const ArgumentError& error) {
  throw UsageError(error.what());
}

Json settings_of(const PsfModel& model) {
  if (!model.sigma.empty()) {
    Json settings{{"model", "gaussian"}, {"sigma", Json()}, {"sigma_voxels", Json()}};
    settings[model.sigma_is_in_voxels ? "sigma_voxels" : "sigma"] = model.sigma;
    return settings;
  }
  const psf::Optics& optics = model.optics;
  return {{"model", kPsfModels.name(model.kind.value_or(PsfModel::Kind::gibson_lanni))},
          {"na", optics.na},
          {"wavelength", wavelengths_of(model)},
          {"immersion_index", optics.immersion_index},
          {"sample_index", optics.sample_index.value_or(optics.immersion_index)},
          {"depth", optics.depth},
          {"recenter", model.sampling.recenter}};
}

}  // namespace wavefold::workflows
