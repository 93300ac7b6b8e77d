#include "io/axes.hpp"

#include <algorithm>
#include <cctype>
#include <climits>

#include "core/devices.hpp"

namespace wavefold::io {

constexpr std::string_view kLetters = "TCZYX";

std::int64_t ImageInfo::size(char axis) const {
  const auto at = axes.find(axis);
  return at == std::string::npos ? 1 : shape.at(at);
}

Shape ImageInfo::volume_shape() const {
  if (axes.find('Z') != std::string::npos) return {size('Z'), size('Y'), size('X')};
  return axes.find('Y') != std::string::npos ? Shape{size('Y'), size('X')} : Shape{size('X')};
}

std::vector<double> ImageInfo::volume_voxel_size() const {
  std::vector<double> sizes(voxel_size.end() - std::ssize(volume_shape()), voxel_size.end());
  if (std::ranges::min(sizes) <= 0) sizes.clear();
  return sizes;
}

std::vector<double> ImageInfo::wavelengths() const {
  std::vector<double> each(optics.size());
  std::ranges::transform(optics, each.begin(), &ChannelOptics::wavelength);
  if (std::ranges::count(each, 0.0) > 0) each.clear();
  return each;
}

void ImageInfo::set_wavelengths(const std::vector<double>& each) {
  optics.resize(each.size());
  for (std::size_t channel = 0; channel < each.size(); ++channel) optics[channel].wavelength = each[channel];
}

std::int64_t stated_count(const Shape& shape, const Path& path) {
  double count = 1;
  for (const std::int64_t size : shape) {
    count *= static_cast<double>(std::max<std::int64_t>(size, 1));
    if (size > INT_MAX || count > 0x1p48)
      fail(path,
           "its header gives the sizes {}, but an image has less than 2^31 voxels along an axis, and at most "
           "2^48 in all",
           shape_text(shape));
  }
  return element_count(shape);
}

void check_axes(const ImageInfo& info, const Path& path) {
  const std::string& axes = info.axes;
  if (axes.size() != info.shape.size()) {
    fail(path, "it has {} axes (shape {}), but \"{}\" names {}", info.shape.size(), shape_text(info.shape),
         axes, axes.size());
  }
  const auto is_known = [&](char axis) {
    return kLetters.find(axis) != std::string::npos && std::ranges::count(axes, axis) == 1;
  };
  if (!std::ranges::all_of(axes, is_known) || axes.find('X') == std::string::npos) {
    fail(path, "the axes must be distinct letters of {} with X among them, not \"{}\"", kLetters, axes);
  }
  if (stated_count(info.shape, path) == 0)
    fail(path, "the image is empty (shape {})", shape_text(info.shape));
}

void name_axes(ImageInfo& info, const Path& path, const OpenOptions& options) {
  const std::size_t count = info.shape.size();
  if (count == 0 || count > kLetters.size()) fail(path, "it has {} axes, but an image has 1 to 5", count);
  if (!options.axes.empty()) {
    info.axes = options.axes;
    for (char& axis : info.axes) axis = static_cast<char>(std::toupper(static_cast<unsigned char>(axis)));
  } else if (info.axes.empty() && count == 4 && options.is_stack) {
    info.axes = "TZYX";
  } else if (info.axes.empty()) {
    info.axes = kLetters.substr(kLetters.size() - count);
    if (count > 3) {
      warn(options.warning, formatted("{} does not name its axes, so its shape {} is taken as {}", path,
                                      shape_text(info.shape), info.axes));
    }
  }
  check_axes(info, path);
  if (std::ssize(info.channel_names) != info.size('C')) info.channel_names.clear();
  if (std::ssize(info.optics) != info.size('C') ||
      std::ranges::count(info.optics, ChannelOptics{}) == info.size('C'))
    info.optics.clear();
}

int chosen_series(std::int64_t count, const Path& path, const OpenOptions& options, int usual) {
  const int series = options.series.value_or(usual);
  if (series < 0 || series >= count)
    fail(path, "it has no series {}, as it holds {}", series, counted(count, "image"));
  if (count > 1 && !options.series)
    warn(options.warning, formatted("{} holds {} images, and only series {} is read; `series` picks another",
                                    path, count, series));
  return series;
}

std::string axes_as_stack(const ImageInfo& info, int most_channels) {
  std::string axes = info.axes;
  const bool has_many_channels = info.size('C') > most_channels && axes.find('C') < axes.find('Y');
  if (info.size('Z') > 1 || (info.size('T') == 1 && !has_many_channels)) return axes;
  const char planes = info.size('T') > 1 ? 'T' : 'C';
  std::ranges::replace(axes, 'Z', planes);
  axes[info.axes.find(planes)] = 'Z';
  return axes;
}

ImageInfo reordered(ImageInfo info, std::string_view order) {
  Shape shape;
  std::string axes;
  for (const char axis : order) {
    if (info.size(axis) == 1 && axis != 'Y' && axis != 'X') continue;
    shape.push_back(info.size(axis));
    axes += axis;
  }
  info.shape = shape;
  info.axes = axes;
  return info;
}

Shape contiguous_strides(const Shape& shape) { return ArrayView(nullptr, DType::uint8, shape).strides; }

std::int64_t stride_of(char axis, std::string_view axes, const Shape& strides) {
  const auto at = axes.find(axis);
  return at == std::string::npos ? 0 : strides[at];
}

namespace {

/// Values for the axes `from`, in the order of the axes `to`.
Shape rearranged(const Shape& values, std::string_view from, std::string_view to, std::int64_t missing) {
  Shape result;
  for (const char axis : to)
    result.push_back(from.find(axis) == std::string::npos ? missing : values[from.find(axis)]);
  return result;
}

ArrayView rearranged(ArrayView view, std::string_view from, std::string_view to) {
  view.shape = rearranged(view.shape, from, to, 1);
  view.strides = rearranged(view.strides, from, to, 0);
  return view;
}

}  // namespace

Box region_of(const ImageInfo& info, VolumeIndex volume, const Box& box) {
  const Shape origin{volume.time, volume.channel, box.origin[0], box.origin[1], box.origin[2]};
  return {rearranged(origin, kLetters, info.axes, 0), rearranged(box.shape, "ZYX", info.axes, 1)};
}

std::pair<VolumeIndex, Box> volume_box_of(const ImageInfo& info, const Box& region) {
  const Shape volume = rearranged(region.origin, info.axes, "TC", 0);
  return {{volume[0], volume[1]},
          {rearranged(region.origin, info.axes, "ZYX", 0), rearranged(region.shape, info.axes, "ZYX", 1)}};
}

ArrayView in_stored_order(const ImageInfo& info, const ArrayView& voxels) {
  return rearranged(voxels, "ZYX", info.axes);
}

ArrayView in_volume_order(const ImageInfo& info, const ArrayView& values) {
  return rearranged(values, info.axes, "ZYX");
}

Box checked_box(const ImageInfo& info, VolumeIndex volume, Box box) {
  require(volume.time >= 0 && volume.time < info.size('T') && volume.channel >= 0 &&
              volume.channel < info.size('C'),
          "there is no time point {} of channel {} in a {} image of shape {}", volume.time, volume.channel,
          info.axes, shape_text(info.shape));
  const Shape shape = info.volume_shape();
  bool inside = box.origin.size() == shape.size() && box.shape.size() == shape.size();
  for (std::size_t axis = 0; inside && axis < shape.size(); ++axis) {
    inside =
        box.origin[axis] >= 0 && box.shape[axis] > 0 && box.shape[axis] <= shape[axis] - box.origin[axis];
  }
  require(inside, "a box of {} at {} does not lie in a volume of {}", shape_text(box.shape),
          shape_text(box.origin), shape_text(shape));
  box.origin.insert(box.origin.begin(), 3 - shape.size(), 0);
  box.shape.insert(box.shape.begin(), 3 - shape.size(), 1);
  return box;
}

}  // namespace wavefold::io
