#include "cli/psf_source.hpp"

#include <algorithm>

#include "core/choices.hpp"
#include "io/literals.hpp"
#include "io/number_table.hpp"

namespace wavefold::cli {

using Kind = PsfModel::Kind;
constexpr Choices<Kind, 3> kModels{
    "the model",
    {{{"gibson_lanni", Kind::gibson_lanni}, {"born_wolf", Kind::born_wolf}, {"gaussian", Kind::gaussian}}}};

std::vector<NamedKernel> read_kernels(Job& job, const std::vector<Path>& paths) {
  std::vector<NamedKernel> kernels;
  for (const Path& path : paths) {
    const auto reader = job.open(path);
    const io::ImageInfo& info = reader->info();
    if (info.size('T') > 1 && info.size('Z') > 1) {
      io::fail(path, "it has the axes ", info.axes, " (shape ", shape_text(info.shape),
               "), but a kernel has no time axis");
    }
    // The planes of a plain stack are often called frames or channels.
    std::string axes = info.axes;
    if (info.size('T') > 1) std::ranges::replace(axes, 'T', 'Z');
    if (axes == "CYX" && info.size('C') > 4) axes[0] = 'Z';
    const auto stack = axes == info.axes ? nullptr : job.open(path, {.axes = axes});
    const io::Reader& source = stack ? *stack : *reader;
    const std::int64_t channels = source.info().size('C');
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      kernels.push_back({.name = path.string() + (channels > 1 ? concat(", channel ", channel) : ""),
                         .taps = source.read({.channel = channel}),
                         .voxel_size = source.info().volume_voxel_size()});
    }
  }
  return kernels;
}

std::vector<NamedKernel> for_each_channel(std::vector<NamedKernel> kernels, const io::ImageInfo& image,
                                          const std::string& noun) {
  const Shape shape = image.volume_shape();
  for (const NamedKernel& kernel : kernels) {
    const Shape& taps = kernel.taps.shape();
    require(taps.size() == shape.size(), kernel.name, ": the ", noun, " has ", taps.size(), " axes (shape ",
            shape_text(taps), "), but the image has ", shape.size(), " (shape ", shape_text(shape), ")",
            taps.size() == 2 && image.axes == "ZYX" ? "; --axes TYX takes its planes one by one" : "",
            taps.size() == 3 && image.axes.size() == 3
                ? concat("; its axes are ", image.axes, ", and --axes ZYX makes it a volume")
                : "");
  }
  const std::int64_t channels = image.size('C');
  require(kernels.size() == 1 || std::ssize(kernels) == channels, "there are ", kernels.size(), " ", noun,
          "s (the first is ", kernels.front().name, "), but the image has ", channels, " channel",
          channels > 1 ? "s" : "", " of ", shape.size(), " axes; give one ", noun,
          ", or one for each channel");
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

void declare_paths(Arguments& arguments, const std::string& names, const std::string& help,
                   std::vector<Path>& paths, Arguments::Count count) {
  arguments.add(
      names, "FILE", help, [&](const std::string& text) { paths.push_back(path_from(text)); }, count);
}

void PsfModel::declare(Arguments& arguments, const std::string& prefix) {
  const auto option = [&](const std::string& name, const char* value, const std::string& help, auto& target,
                          auto parse) {
    arguments.option(name, value, help, target, [this, parse](std::string_view text) {
      asked_ = true;
      return parse(text);
    });
  };
  arguments.heading("A model PSF");
  option(prefix + "model", "NAME", kModels.list() + "; by default gibson_lanni", kind_,
         [](std::string_view name) { return kModels.parse(name); });
  option("--na", "NUMBER", "The objective's numerical aperture", optics_.na, positive_from);
  arguments.add(
      "--wavelength", "LENGTH,...", "Of the emission; one for each channel, as in 461nm,520nm",
      [this](const std::string& text) {
        asked_ = true;
        std::ranges::copy(list_of(positive_length_from)(text), std::back_inserter(wavelengths_));
      },
      Arguments::Count::repeated);
  option("--immersion-index", "NUMBER", "1 for air, 1.33 for water, about 1.515 for oil",
         optics_.immersion_index, positive_from);
  option("--sample-index", "NUMBER", "By default the immersion's", optics_.sample_index, positive_from);
  option("--depth", "LENGTH", "The specimen's distance from the coverslip", optics_.depth, length_from);
  option("--oversample", "N", "Samples per pixel side; by default 5 or more", sampling_.oversample,
         count_from);
  arguments.flag("--no-recenter", "Leaves the focus where an index mismatch moves it", keeps_shift_);
  option("--sigma", "Z,Y,X", "A Gaussian of these widths, in voxels or as lengths", sigma_,
         [this](std::string_view text) {
           sigma_is_in_voxels_ = io::number_in(text.substr(0, text.find(','))).has_value();
           return list_of(sigma_is_in_voxels_ ? positive_from : positive_length_from)(text);
         });
  arguments.option(prefix + "shape", "Z,Y,X", "By default it holds the PSF's useful part", sampling_.shape,
                   shape_from);
}

Array PsfModel::from_sigma(const std::vector<double>& voxel_size) const {
  require(kind_.value_or(Kind::gaussian) == Kind::gaussian && wavelengths_.empty() && optics_.na == 0 &&
              optics_.immersion_index == 0 && optics_.depth == 0 && !optics_.sample_index,
          "--sigma is a whole Gaussian model, and goes with no optics");
  std::vector<double> sigma = sigma_;
  if (!sigma_is_in_voxels_) {
    require(voxel_size.size() == sigma.size(), "--sigma has ", sigma.size(),
            " lengths, and needs a voxel size with as many");
    std::ranges::transform(sigma, voxel_size, sigma.begin(), std::divides{});
  }
  return psf::gaussian(sigma, sampling_.shape);
}

std::vector<NamedKernel> PsfModel::make(const std::vector<double>& voxel_size, const Shape& image_shape,
                                        int threads) const try {
  if (!sigma_.empty()) return {{.name = "--sigma", .taps = from_sigma(voxel_size), .voxel_size = voxel_size}};
  require(optics_.na > 0, "a model PSF needs --na");
  require(!wavelengths_.empty(), "a model PSF needs --wavelength");
  require(optics_.immersion_index > 0, "a model PSF needs --immersion-index");
  require(!voxel_size.empty(),
          "a model PSF needs the voxel size on every axis, which is not known: give --voxel-size Z,Y,X");
  psf::Sampling sampling = sampling_;
  sampling.voxel_size = voxel_size;
  sampling.image_shape = image_shape;
  sampling.recenter = !keeps_shift_;
  // The longest wavelength has the largest PSF, and gives all of them their shape.
  std::vector<NamedKernel> psfs(wavelengths_.size());
  const auto longest =
      static_cast<std::size_t>(std::ranges::max_element(wavelengths_) - wavelengths_.begin());
  for (std::size_t turn = 0; turn < psfs.size(); ++turn) {
    const std::size_t channel = (longest + turn) % psfs.size();
    psf::Optics optics = optics_;
    optics.wavelength = wavelengths_[channel];
    require(optics.wavelength > 0.05 && optics.wavelength < 20, "--wavelength is ", 1000 * optics.wavelength,
            " nm, which is not light for a microscope; check its unit");
    const auto widefield = kind_ == Kind::born_wolf ? psf::born_wolf : psf::gibson_lanni;
    psfs[channel] = {.name = concat("the model for ", 1000 * optics.wavelength, " nm"),
                     .taps = kind_ == Kind::gaussian ? psf::gaussian(optics, sampling)
                                                     : widefield(optics, sampling, threads),
                     .voxel_size = voxel_size};
    sampling.shape = psfs[channel].taps.shape();
  }
  return psfs;
} catch (const ArgumentError& error) {
  throw UsageError(error.what());
}

Json PsfModel::settings() const {
  if (!sigma_.empty())
    return {{"model", "gaussian"}, {sigma_is_in_voxels_ ? "sigma_voxels" : "sigma", sigma_}};
  return {{"model", kModels.name(kind_.value_or(Kind::gibson_lanni))},
          {"na", optics_.na},
          {"wavelength", wavelengths_},
          {"immersion_index", optics_.immersion_index},
          {"sample_index", optics_.sample_index.value_or(optics_.immersion_index)},
          {"depth", optics_.depth},
          {"recenter", !keeps_shift_}};
}

}  // namespace wavefold::cli
