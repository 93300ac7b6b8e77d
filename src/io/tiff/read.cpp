#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/literals.hpp"
#include "io/raw.hpp"
#include "io/tiff/stack.hpp"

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
      read_page(files()[plane.file], plane.page, sample, box, out + z * plane_bytes);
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
    fail(stack.files[plane.file], "it has a plane of ", plane.page.format.text(), ", but the first is ",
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
    info.axes = concat(std::string_view("TZ").substr(2 - leading), "YXC");
  }
  for (double& size : info.voxel_size) size = to_seven_digits(size);
  name_axes(info, path, options);
  if (info.axes.substr(leading + (format.planar && of_samples == leading ? 1 : 0), 2) != "YX") {
    fail(path, "its shape is ", shape_text(info.shape), " with pages of ", format.text(),
         ", so its axes cannot be ", info.axes);
  }
  if (format.samples > 1) stack.sample_axis = info.axes[of_samples];
  return info;
}

/// tifffile describes an array as {"shape": [...]}, and names the axes if it was told them.
Stack tifffile_axes(const Contents& contents, std::int64_t pages) {
  const Shape shape = sizes_in(entry_of(contents.description, "shape").value_or("")).value_or(Shape{});
  const std::string_view axes = entry_of(contents.description, "axes").value_or("");
  const PageFormat& format = contents.pages.front().format;
  const std::size_t in_page = format.samples > 1 ? 3 : 2;
  Stack stack;
  if (shape.size() > in_page) stack.info.shape.assign(shape.begin(), shape.end() - static_cast<int>(in_page));
  if (element_count(stack.info.shape) > pages && entry_of(contents.description, "truncated") != "true") {
    fail(contents.path, "the file is truncated: its shape is ", shape_text(shape), ", but it has ", pages,
         " pages");
  }
  if (element_count(stack.info.shape) < pages) stack.info.shape = {pages};  // appended to, page by page
  const std::string_view leading = axes.substr(0, stack.info.shape.size());
  if (axes.size() == stack.info.shape.size() + in_page &&
      leading.find_first_not_of("TCZ") == std::string::npos) {
    stack.info.axes = leading;
  } else if (stack.info.shape.size() == 1) {
    stack.info.axes = "Z";
  }
  // Unless it is told otherwise, tifffile stores an axis of 3 or 4 planes as the colours of one page.
  if (format.planar && !shape.empty()) {
    const std::string_view letter =
        axes.size() == shape.size() && shape.size() > 2 ? axes.substr(axes.size() - 3) : "";
    if (letter.starts_with('Z') || letter.starts_with('T')) stack.sample_axis = letter[0];
    if (letter.empty()) stack.sample_axis = shape.size() == 3 ? 'Z' : 0;
  }
  return stack;
}

Stack stack_of(const Contents& contents, const OpenOptions& options) {
  const std::string& description = contents.description;
  const bool is_imagej = description.starts_with("ImageJ=");
  const bool is_ome =
      description.find("<OME") != std::string::npos || description.find(":OME ") != std::string::npos;
  if (is_ome && !is_imagej) return ome_stack(contents, options);
  if (options.series.value_or(0) != 0) fail(contents.path, "it has no series ", options.series.value_or(0));

  std::vector<Plane> planes;
  for (const Page& page : contents.pages) {
    if (!page.is_thumbnail) planes.push_back({.page = page});
  }
  Stack stack = is_imagej ? imagej_axes(contents, options) : tifffile_axes(contents, std::ssize(planes));
  stack.files = {contents.path};
  stack.planes = std::move(planes);
  for (int i = 0; i < 2 && contents.unit_is_centimeter && !is_imagej; ++i) {
    if (contents.pixels_per_unit[i] > 0) stack.info.voxel_size[i + 1] = 1e4 / contents.pixels_per_unit[i];
  }
  return stack;
}

}  // namespace

std::unique_ptr<Reader> open_tiff(const Path& path, const OpenOptions& options) {
  const Contents contents = list_pages(path);
  Stack stack = stack_of(contents, options);
  ImageInfo info = describe(stack, path, options);
  const std::int64_t planes = element_count(stack.info.shape);
  if (planes == std::ssize(stack.planes))
    return std::make_unique<TiffReader>(std::move(info), std::move(stack));
  // Over 4 GB ImageJ writes one directory, and all the planes back to back.
  if (stack.planes.size() > 1 || contents.raw_offset == 0) {
    fail(path, planes > std::ssize(stack.planes) ? "the file is truncated: " : "", "its header says ", planes,
         " planes, but it has ", stack.planes.size());
  }
  return open_raw(path, info,
                  {.offset = contents.raw_offset,
                   .strides = contiguous_strides(info.shape),
                   .swapped = contents.swapped});
}

std::unique_ptr<Reader> open_tiff_folder(const Path& folder, const OpenOptions& options) {
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string extension = lowercase(entry.path().extension().string());
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && (extension == ".tif" || extension == ".tiff")) files.push_back(entry.path());
  }
  if (files.empty()) fail(folder, "this is a folder, and there are no .tif files in it");
  std::ranges::sort(files, [](const Path& a, const Path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });

  Stack stack{.info = {.shape = {std::ssize(files)}, .axes = "Z"}, .files = files};
  for (const Path& file : files) {
    const Contents contents = list_pages(file);
    if (const auto pages = std::ranges::count(contents.pages, false, &Page::is_thumbnail); pages > 1) {
      fail(file, "it has ", pages, " planes, but each file of a folder must be one plane");
    }
    if (stack.planes.empty()) stack.info.voxel_size = stack_of(contents, {}).info.voxel_size;
    stack.planes.push_back({.file = stack.planes.size(), .page = contents.pages.front()});
  }
  ImageInfo info = describe(stack, folder, options);
  return std::make_unique<TiffReader>(std::move(info), std::move(stack));
}

}  // namespace wavefold::io
