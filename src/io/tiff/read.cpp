#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/devices.hpp"
#include "core/parallel.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/geo/load.hpp"
#include "io/literals.hpp"
#include "io/raw.hpp"
#include "io/tiff/stack.hpp"
#include "io/views.hpp"

namespace wavefold::io {
namespace {

using namespace tiff;

class TiffReader final : public Reader {
 public:
  TiffReader(ImageInfo image, Stack stack)
      : Reader(std::move(image), std::move(stack.files)),
        planes_(std::move(stack.planes)),
        strides_(contiguous_strides(stack.info.shape)),
        samples_(planes_.front().page.format.samples),
        sample_axis_(stack.sample_axis) {}

 private:
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const override {
    const std::string axes = info().axes.substr(0, strides_.size());
    const auto stride = [&](char axis) { return stride_of(axis, axes, strides_); };
    const std::int64_t plane_bytes = box.shape[1] * box.shape[2] * size_of(info().dtype);

    parallel_for(box.shape[0], threads, [&](std::int64_t z, int /*worker*/) {
      std::int64_t number = 0;
      int sample = 0;
      for (const auto& [axis, index] :
           {std::pair{'T', volume.time}, {'C', volume.channel}, {'Z', box.origin[0] + z}}) {
        if (axis == sample_axis_) sample = static_cast<int>(index % samples_);
        number += (axis == sample_axis_ ? index / samples_ : index) * stride(axis);
      }
      const Plane& plane = planes_.at(number);
      read_page(unchanged_file(plane.file), plane.page, sample, box, out + z * plane_bytes);
    });
  }

  std::vector<Plane> planes_;
  Shape strides_;
  int samples_;
  char sample_axis_;
};

/// libtiff keeps a resolution as float32, so a length that was 0.13 comes back as 0.130000002.
double to_seven_digits(double length) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(7);
  text << length;
  return number_in(text.str()).value_or(0);
}

/// Completes the stack's shape with its planes' format, and names its axes, that of the samples included.
ImageInfo describe(Stack& stack, const Path& path, const OpenOptions& options) {
  const PageFormat format = stack.planes.front().page.format;
  for (const Plane& plane : stack.planes) {
    if (plane.page.format == format) continue;
    fail(stack.files[plane.file], "it has a plane of {}, but the first is {}", plane.page.format.text(),
         format.text());
  }
  ImageInfo info = stack.info;
  const std::size_t leading = info.shape.size();
  const bool named = info.axes.size() == leading && stack.sample_axis != 0;
  info.dtype = format.dtype;
  info.shape.insert(info.shape.end(), {format.height, format.width});
  info.axes += "YX";
  // Samples are the fastest part of an axis that the pages have too, or else an axis of their own.
  std::size_t of_samples = info.axes.find(stack.sample_axis);
  if (format.samples > 1 && of_samples == std::string::npos) {
    of_samples = format.planar ? leading : leading + 2;
    info.shape.insert(info.shape.begin() + static_cast<int>(of_samples), 1);
    if (named) info.axes.insert(of_samples, 1, stack.sample_axis);
  }
  if (format.samples > 1) info.shape[of_samples] *= format.samples;
  if (!named) info.axes.clear();
  if (!named && format.samples > 1 && !format.planar && leading < 3) {
    info.axes = formatted("{}YXC", std::string_view("TZ").substr(2 - leading));
  }
  for (double& size : info.voxel_size) size = to_seven_digits(size);
  name_axes(info, path, options);
  if (info.axes.substr(leading + (format.planar && of_samples == leading ? 1 : 0), 2) != "YX") {
    fail(path, "its shape is {} with pages of {}, so its axes cannot be {}", shape_text(info.shape),
         format.text(), info.axes);
  }
  if (format.samples > 1) stack.sample_axis = info.axes[of_samples];
  return info;
}

std::unique_ptr<Reader> open_as_stored(Stack stack, const Path& path, const OpenOptions& options) {
  ImageInfo info = describe(stack, path, options);
  const std::int64_t planes = element_count(stack.info.shape);
  const Page& first = stack.planes.front().page;
  if (planes == std::ssize(stack.planes))
    return std::make_unique<TiffReader>(std::move(info), std::move(stack));
  // ImageJ over 4 GB and MetaMorph write one directory, and all the planes back to back.
  if (stack.planes.size() > 1 || first.raw_offset == 0) {
    fail(path, "{}its header says {} planes, but it has {}",
         planes > std::ssize(stack.planes) ? "the file is truncated: " : "", planes, stack.planes.size());
  }
  return open_raw(
      path, info,
      {.offset = first.raw_offset, .strides = contiguous_strides(info.shape), .swapped = first.swapped});
}

}  // namespace

Stack tiff::stack_of(const Contents& contents, const OpenOptions& options) {
  const std::string& description = contents.description;
  const bool is_imagej = description.starts_with("ImageJ=");
  const bool is_ome =
      description.find("<OME") != std::string::npos || description.find(":OME ") != std::string::npos;
  if (is_ome && !is_imagej) return ome_stack(contents, options);
  chosen_series(1, contents.path, options);
  if ((description.starts_with("state.") || description.find("scanimage.SI") != std::string::npos) &&
      options.axes.empty())
    fail(contents.path,
         "an early ScanImage wrote it, whose pages may mix channels and times; if they do not, give `axes`");

  std::vector<Plane> planes;
  for (const Page& page : contents.pages) {
    if (!page.is_thumbnail) planes.push_back({.page = page});
  }
  Stack stack = is_imagej ? imagej_axes(contents, options) : tifffile_axes(contents, std::ssize(planes));
  stack.files = {contents.path};
  stack.planes = std::move(planes);
  stack.has_color_table = is_imagej;
  for (int i = 0; i < 2 && contents.unit_is_centimeter; ++i) {
    if (contents.pixels_per_unit[i] > 0) stack.info.voxel_size[i + 1] = 1e4 / contents.pixels_per_unit[i];
  }
  return stack;
}

std::unique_ptr<Reader> tiff::open_stack(Stack stack, const Path& path, const OpenOptions& options) {
  const PageFormat format = stack.planes.front().page.format;
  // tifffile marks every boolean mask as one in which 0 is white.
  const bool is_inverted =
      format.zero_is_white && format.bits > 1 && !stack.has_color_table && !options.as_stored;
  auto stored = open_as_stored(std::move(stack), path, options);
  if (!is_inverted) return stored;
  if (format.dtype >= DType::float16)
    fail(path,
         "it says that 0 is white, but floats have no value for black; `as_stored` reads them as they are");
  warn(options.warning,
       formatted("{} says that 0 is white, so its values are turned into brightness; `as_stored` keeps them",
                 path));
  return with_bits_flipped(std::move(stored), UINT64_MAX >> (64 - format.bits), format.dtype);
}

bool has_tiff() { return true; }

std::string gdal_notes_of_tiff(const Path& path) { return gdal_notes(path); }

std::unique_ptr<Reader> open_tiff(const Path& path, const OpenOptions& options) {
  if (is_geotiff(path)) {
    if (const std::string reason = geo::unavailable_reason(); !reason.empty()) {
      warn(options.warning,
           formatted("{} is read without its georeference and no-data value, as {}", path, reason));
    } else if (auto reader = open_geo(path, options)) {
      return reader;
    }
  }
  const Contents contents = list_pages(path);
  if (auto array = open_tifffile_array(contents, options)) return array;
  auto reader = open_stack(stack_of(contents, options), path, options);
  return with_imagej_sign(std::move(reader), contents);
}

}  // namespace wavefold::io
