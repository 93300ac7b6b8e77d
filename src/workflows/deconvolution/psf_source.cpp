#include "workflows/deconvolution/psf_source.hpp"

#include <algorithm>
#include <numeric>

#include "core/elements.hpp"
#include "io/number_table.hpp"

namespace wavefold::workflows {

namespace {

/// How an image could get as many axes as its kernel has.
std::string axes_hint(const Shape& taps, const io::ImageInfo& image) {
  if (taps.size() == 2 && image.axes == "ZYX") return "; `axes=\"TYX\"` takes its planes one by one";
  if (taps.size() != 3 || image.axes.size() != 3) return {};
  return formatted("; its axes are {}, and `axes=\"ZYX\"` makes it a volume", image.axes);
}

}  // namespace

std::vector<NamedKernel> read_kernels(Job& job, const std::vector<Input>& inputs, bool has_strata) {
  std::vector<NamedKernel> kernels;
  for (const Input& input : inputs) {
    const auto reader = has_strata ? job.open(input) : job.open_as_stack(input, kMostUsualChannels);
    const io::ImageInfo& info = reader->info();
    if (info.size('T') > 1 && !has_strata) {
      io::fail(input.name(), "it has the axes {} (shape {}), but a kernel has no time axis", info.axes,
               shape_text(info.shape));
    }
    const std::int64_t channels = info.size('C');
    std::vector<std::int64_t> used(channels);
    std::iota(used.begin(), used.end(), 0);
    const bool has_channels = channels > 1 && (!has_strata || info.size('T') > 1);
    if (has_channels && channels == job.offered_channels && !job.picked_channels.empty())
      used = job.picked_channels;
    for (const std::int64_t channel : used) {
      for (std::int64_t time = 0; time < info.size('T'); ++time) {
        kernels.push_back(
            {.name = input.name().string() + (channels > 1 ? formatted(", channel {}", channel) : ""),
             .taps = reader->read({.time = time, .channel = channel}),
             .voxel_size = info.volume_voxel_size()});
      }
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

std::vector<double> voxel_size_for_psfs(io::ImageInfo image) {
  if (image.size('Y') == 1 && image.voxel_size[1] == 0) image.voxel_size[1] = image.voxel_size[2];
  return image.volume_voxel_size();
}

psf::Usable usable_psf(Job& job, const NamedKernel& kernel, const std::vector<double>& voxel_size,
                       std::optional<bool> is_bead, const Shape& shape) {
  const auto tell = [&](const std::string& message) { job.warn(formatted("{}: {}", kernel.name, message)); };
  const auto close = [](double a, double b) { return std::abs(a / b - 1) < 0.05; };
  const bool are_known = !voxel_size.empty() && kernel.voxel_size.size() == voxel_size.size();
  const bool differs = are_known && !std::ranges::equal(kernel.voxel_size, voxel_size, close);
  // 1 is what files say when no size was set.
  const auto is_unset = [](const std::vector<double>& sizes) { return std::ranges::count(sizes, 1.0) > 0; };
  const bool is_doubtful =
      differs && !is_bead.value_or(false) && (is_unset(kernel.voxel_size) || is_unset(voxel_size));
  if (differs && (is_bead == false || is_doubtful)) {
    tell(formatted("it has voxels of {}, but the image's are {}; `prepare_psf` resamples it",
                   voxel_size_text(kernel.voxel_size), voxel_size_text(voxel_size)));
  }
  if (is_bead == true && !are_known)
    tell("it is not resampled, as its or the image's voxel size is not fully known");
  const psf::PrepareOptions options{
      .voxel_size = kernel.voxel_size,
      .target_voxel_size = differs && !is_doubtful ? voxel_size : std::vector<double>{},
      .shape = shape};
  return with_context(kernel.name, [&] { return psf::usable(kernel.taps, is_bead, options, tell); });
}

std::vector<Affine::Point> read_beads(Job& job, const Path& path) {
  std::vector<Affine::Point> beads;
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
    const Array xyz = job.open(path)->read();
    if (xyz.shape().size() != 2 || xyz.shape()[1] != 3)
      io::fail(path, "its shape is {}, but x, y and z of each bead are needed", shape_text(xyz.shape()));
    for (std::int64_t first = 0; first < xyz.size(); first += 3)
      beads.push_back({value_at(xyz, first + 2), value_at(xyz, first + 1), value_at(xyz, first)});
    return beads;
  }
  job.protect(path);
  for (const auto& at : io::read_positions(
           path, {{{"z"}, {"axis-0"}, {"slice", 1}}, {{"y"}, {"axis-1"}}, {{"x"}, {"axis-2"}}}))
    beads.push_back({at[0], at[1], at[2]});
  return beads;
}

Shape bead_patch(const PsfModel& model) {
  return model.sampling.shape.empty() ? Shape{25, 19, 19} : model.sampling.shape;
}

}  // namespace wavefold::workflows
