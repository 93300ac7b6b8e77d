#include "workflows/deconvolution/model_psfs.hpp"

#include <algorithm>
#include <numeric>

#include "deconvolution/psf_models.hpp"

namespace wavefold::workflows {
namespace {

using Model = PsfModel::Kind;

bool has_optics(const PsfModel& model) {
  const psf::Optics& optics = model.optics;
  return !model.wavelengths.empty() || optics.wavelength != 0 || optics.na != 0 ||
         optics.immersion_index != 0 || optics.depth != 0 || optics.sample_index ||
         !model.excitations.empty() || !model.pinholes.empty() || model.sheet_thickness != 0;
}

Array from_sigma(const PsfModel& model, const std::vector<double>& voxel_size) {
  std::vector<double> sigma = model.sigma;
  if (!model.sigma_is_in_voxels) {
    require(voxel_size.size() == sigma.size(), "`sigma` has {} lengths, and needs a voxel size with as many",
            sigma.size());
    std::ranges::transform(sigma, voxel_size, sigma.begin(), std::divides{});
  }
  return psf::gaussian(sigma, model.sampling.shape);
}

Model model_for(std::optional<io::Modality> modality) {
  switch (modality.value_or(io::Modality::widefield)) {
    case io::Modality::confocal:
    case io::Modality::spinning_disk: return Model::confocal;
    case io::Modality::two_photon: return Model::two_photon;
    case io::Modality::light_sheet: return Model::light_sheet;
    default: return Model::gibson_lanni;
  }
}

Array single_voxel(const Shape& shape) {
  Array taps(shape);
  std::fill_n(taps.data(), taps.size(), 0.0F);
  const auto to_center = [](std::int64_t index, std::int64_t size) { return index * size + size / 2; };
  taps.data()[std::accumulate(shape.begin(), shape.end(), std::int64_t{0}, to_center)] = 1;
  return taps;
}

}  // namespace

bool is_asked_for(const PsfModel& model) {
  return model.kind || has_optics(model) || !model.sigma.empty() || model.sampling.oversample != 0;
}

double ModelPsfs::Channel::light() const {
  if (!is_lit) return 0;
  return kind == Model::two_photon ? sectioning.excitation : optics.wavelength;
}

void ModelPsfs::Channel::check() const {
  const std::string name = kind == Model::two_photon ? "excitation" : "wavelength";
  require_usage(optics.na > 0, "a model PSF needs `na`");
  require_usage(light() > 0, "a model PSF needs `{}`", name);
  require_usage(optics.immersion_index > 0, "a model PSF needs `immersion_index`");
  require_usage(kind != Model::light_sheet || sectioning.sheet_thickness > 0,
                "a light sheet's PSF needs `sheet_thickness`");
  for (const auto& [option, length] : {std::pair{name, light()}, {"excitation", sectioning.excitation}}) {
    require_usage(length == 0 || (length > 0.05 && length < 20),
                  "`{}` is {} nm, which is not light for a microscope; check its unit", option,
                  1000 * length);
  }
}

ModelPsfs::ModelPsfs(PsfModel model, const std::vector<io::ChannelOptics>& stated)
    : model_(std::move(model)) {
  if (!model_.sigma.empty()) {
    require_usage(model_.kind.value_or(Model::gaussian) == Model::gaussian && !has_optics(model_),
                  "`sigma` is a whole Gaussian model, and goes with no optics");
    return;
  }
  const std::size_t count = !stated.empty() ? stated.size()
                                            : std::max({std::size_t{1}, model_.wavelengths.size(),
                                                        model_.excitations.size(), model_.pinholes.size()});
  for (std::size_t c = 0; c < count; ++c) {
    const io::ChannelOptics own = stated.empty() ? io::ChannelOptics{} : stated[c];
    const auto either = [](double given, double other) { return given != 0 ? given : other; };
    const auto listed = [&](const char* name, const std::vector<double>& given, double other) {
      require_usage(given.size() <= 1 || given.size() == count,
                    "`{}` has {} values, but there are {} channels", name, given.size(), count);
      return given.empty() ? other : given[c % given.size()];
    };
    Channel& channel = channels_.emplace_back(model_.kind.value_or(model_for(own.modality)), model_.optics);
    channel.is_assumed = !model_.kind && !own.modality;
    psf::Optics& optics = channel.optics;
    optics.na = either(optics.na, own.na);
    optics.immersion_index = either(optics.immersion_index, own.immersion_index);
    optics.wavelength = listed("wavelength", model_.wavelengths, either(optics.wavelength, own.wavelength));
    if (channel.kind == Model::confocal || channel.kind == Model::two_photon)
      channel.sectioning.excitation = listed("excitation", model_.excitations, own.excitation);
    channel.sectioning.pinhole = listed("pinhole", model_.pinholes, either(own.pinhole, 1));
    channel.sectioning.sheet_thickness = model_.sheet_thickness;
  }
  const auto uses = [&](Model kind) { return std::ranges::count(channels_, kind, &Channel::kind) > 0; };
  require_usage(model_.pinholes.empty() || uses(Model::confocal), "`pinhole` goes with the confocal model");
  require_usage(model_.excitations.empty() || uses(Model::confocal) || uses(Model::two_photon),
                "`excitation` goes with the confocal and two-photon models");
  require_usage(model_.sheet_thickness == 0 || uses(Model::light_sheet),
                "`sheet_thickness` goes with the light-sheet model");
  const bool has_emission =
      std::ranges::any_of(channels_, [](const Channel& one) { return one.optics.wavelength > 0; });
  const bool has_light = std::ranges::any_of(channels_, [](const Channel& one) { return one.light() > 0; });
  for (Channel& channel : channels_) {
    channel.is_lit = has_emission ? channel.optics.wavelength > 0 : !has_light || channel.light() > 0;
    if (channel.is_lit) channel.check();
  }
}

std::optional<psf::Optics> ModelPsfs::if_assumed_widefield(std::int64_t channel) const {
  if (channels_.empty()) return std::nullopt;
  const Channel& own = channels_[channel % channels_.size()];
  return own.is_assumed ? std::optional(own.optics) : std::nullopt;
}

double ModelPsfs::depth_per_travel() const {
  const Channel& lit = *std::ranges::find_if(channels_, &Channel::is_lit);
  psf::Optics optics = lit.optics;
  optics.wavelength = lit.light();
  optics.depth = 10;
  psf::check(optics, {.voxel_size = {0.1, 0.1}});
  return optics.depth / psf::focus_travel(optics);
}

std::vector<io::ChannelOptics> ModelPsfs::corrected(std::vector<io::ChannelOptics> stated) const {
  for (std::size_t c = 0; c < std::min(stated.size(), channels_.size()); ++c) {
    const Channel& used = channels_[c];
    stated[c].na = used.optics.na;
    stated[c].immersion_index = used.optics.immersion_index;
    stated[c].wavelength = used.optics.wavelength;
    if (!model_.excitations.empty()) stated[c].excitation = used.sectioning.excitation;
    if (!model_.pinholes.empty()) stated[c].pinhole = used.sectioning.pinhole;
  }
  return stated;
}

std::vector<std::int64_t> ModelPsfs::unlit() const {
  std::vector<std::int64_t> found;
  for (std::int64_t c = 0; c < std::ssize(channels_); ++c) {
    if (channels_[c].light() == 0) found.push_back(c);
  }
  return found;
}

std::vector<NamedKernel> ModelPsfs::make(const std::vector<double>& voxel_size, const Shape& shape,
                                         int threads) const try {
  if (channels_.empty())
    return {{.name = "`sigma`", .taps = from_sigma(model_, voxel_size), .voxel_size = voxel_size}};
  require(!voxel_size.empty(),
          "a model PSF needs the voxel size on every axis, which is not known: give `voxel_size=Z,Y,X`");
  psf::Sampling sampling = model_.sampling;
  sampling.voxel_size = voxel_size;
  sampling.image_shape = shape;
  const auto taps_of = [&](const Channel& channel) {
    const auto& [kind, optics, sectioning, is_lit, is_assumed] = channel;
    if (channel.light() == 0) return single_voxel(sampling.shape);
    switch (kind) {
      case Model::born_wolf: return psf::born_wolf(optics, sampling, threads);
      case Model::gaussian: return psf::gaussian(optics, sampling);
      case Model::confocal: return psf::confocal(optics, sectioning, sampling, threads);
      case Model::two_photon: return psf::two_photon(optics, sectioning, sampling, threads);
      case Model::light_sheet: return psf::light_sheet(optics, sectioning, sampling, threads);
      default: return psf::gibson_lanni(optics, sampling, threads);
    }
  };
  // The largest PSF gives all of them their shape: a widefield one, at the longest wavelength.
  const auto size_of = [](const Channel& one) {
    return std::pair(one.light() > 0 && one.kind < Model::confocal, one.light());
  };
  const auto largest =
      static_cast<std::size_t>(std::ranges::max_element(channels_, {}, size_of) - channels_.begin());
  std::vector<NamedKernel> psfs(channels_.size());
  for (std::size_t turn = 0; turn < psfs.size(); ++turn) {
    const std::size_t c = (largest + turn) % psfs.size();
    psfs[c] = {formatted("the model for {} nm", 1000 * channels_[c].light()), taps_of(channels_[c]),
               voxel_size};
    sampling.shape = psfs[c].taps.shape();
  }
  return psfs;
} catch (const ArgumentError& error) {
  throw UsageError(error.what());
}

Json ModelPsfs::settings() const {
  if (channels_.empty()) {
    Json settings{{"model", "gaussian"}, {"sigma", Json()}, {"sigma_voxels", Json()}};
    settings[model_.sigma_is_in_voxels ? "sigma_voxels" : "sigma"] = model_.sigma;
    return settings;
  }
  Json lists;
  std::vector<Json> lit;
  for (const auto& channel : channels_) {
    const auto& [kind, optics, sectioning, is_lit, is_assumed] = channel;
    const auto if_used = [](bool is_used, double value) {
      return is_used && value > 0 ? Json(value) : Json();
    };
    const Json own{{"model", kPsfModels.name(kind)},
                   {"na", optics.na},
                   {"wavelength", if_used(true, optics.wavelength)},
                   {"immersion_index", optics.immersion_index},
                   {"sample_index", optics.sample_index.value_or(optics.immersion_index)},
                   {"excitation", if_used(true, kind == Model::confocal ? sectioning.excitation_for(optics)
                                                                        : sectioning.excitation)},
                   {"pinhole", if_used(kind == Model::confocal, sectioning.pinhole)},
                   {"sheet_thickness", if_used(kind == Model::light_sheet, sectioning.sheet_thickness)}};
    for (const auto& [key, value] : own.items()) lists[key].push_back(channel.light() > 0 ? value : Json());
    if (channel.light() > 0) lit.push_back(own);
  }
  for (const auto& [key, value] : lit.front().items()) {
    const auto is_same = [&, &name = key, &first = value](const Json& other) { return other[name] == first; };
    if (key != "wavelength" && std::ranges::all_of(lit, is_same)) lists[key] = value;
  }
  lists.update({{"depth", model_.optics.depth}, {"recenter", model_.sampling.recenter}});
  return lists;
}

std::string ModelPsfs::text() const {
  std::string text;
  for (std::size_t c = 0; c < channels_.size(); ++c) {
    const auto& [kind, optics, sectioning, is_lit, is_assumed] = channels_[c];
    text += channels_.size() > 1 ? formatted("\nchannel {}: ", c) : "\n";
    if (channels_[c].light() == 0) {
      text += "copied unchanged, as it has no emission wavelength";
      continue;
    }
    text += formatted("{} PSF, NA {}, index {}, {} nm", kPsfModels.name(kind), optics.na,
                      optics.immersion_index, 1000 * channels_[c].light());
    if (kind == Model::confocal)
      text += formatted(", excited at {} nm, pinhole {:.3g} Airy units",
                        1000 * sectioning.excitation_for(optics), sectioning.pinhole);
    if (kind == Model::light_sheet) text += formatted(", sheet {} um", sectioning.sheet_thickness);
  }
  return text;
}

}  // namespace wavefold::workflows
