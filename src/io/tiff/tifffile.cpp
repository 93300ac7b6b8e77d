// tifffile describes an array as {"shape": [...]}, and names the axes if it was told them.

#include <algorithm>

#include "io/axes.hpp"
#include "io/literals.hpp"
#include "io/raw.hpp"
#include "io/tiff/stack.hpp"

namespace wavefold::io::tiff {
namespace {

/// Without the ones that end it, which a page does not have.
Shape shape_in(const Contents& contents) {
  Shape shape = sizes_in(entry_of(contents.description, "shape").value_or("")).value_or(Shape{});
  if (stated_count(shape, contents.path) == 0) return {};
  while (shape.size() > 2 && shape.back() == 1 && contents.pages.front().format.width > 1) shape.pop_back();
  return shape;
}

std::string axes_in(const Contents& contents) {
  std::string axes(entry_of(contents.description, "axes").value_or("").substr(0, shape_in(contents).size()));
  if (axes.find('C') == std::string::npos) std::ranges::replace(axes, 'S', 'C');
  return axes;
}

}  // namespace

Stack tifffile_axes(const Contents& contents, std::int64_t pages) {
  pages = std::max(pages, contents.metamorph_planes);
  const Shape shape = shape_in(contents);
  const std::string axes = axes_in(contents);
  const PageFormat& format = contents.pages.front().format;
  const std::size_t in_page = format.samples > 1 ? 3 : 2;
  Stack stack;
  if (shape.size() > in_page) stack.info.shape.assign(shape.begin(), shape.end() - static_cast<int>(in_page));
  if (element_count(stack.info.shape) > pages && entry_of(contents.description, "truncated") != "true") {
    fail(contents.path, "the file is truncated: its shape is {}, but it has {} pages", shape_text(shape),
         pages);
  }
  if (element_count(stack.info.shape) < pages) stack.info.shape = {pages};  // appended to, page by page
  const std::string leading = axes.substr(0, stack.info.shape.size());
  if (axes.size() == stack.info.shape.size() + in_page &&
      leading.find_first_not_of("TCZ") == std::string::npos) {
    stack.info.axes = leading;
  } else if (stack.info.shape.size() == 1) {
    stack.info.axes = "Z";
  }
  // Unless it is told otherwise, tifffile stores an axis of 3 or 4 planes as the colours of one page.
  if (format.planar && !shape.empty()) {
    const std::string letter =
        axes.size() == shape.size() && shape.size() > 2 ? axes.substr(axes.size() - 3) : "";
    if (letter.starts_with('Z') || letter.starts_with('T')) stack.sample_axis = letter[0];
    if (letter.empty()) stack.sample_axis = shape.size() == 3 ? 'Z' : 0;
  }
  return stack;
}

std::unique_ptr<Reader> open_tifffile_array(const Contents& contents, const OpenOptions& options) {
  ImageInfo info{.shape = shape_in(contents), .axes = axes_in(contents)};
  const Page& first = contents.pages.front();
  const std::string axes = lowercase(options.axes.empty() ? info.axes : options.axes);
  const bool has_colors = first.format.samples > 1 && !first.format.planar;
  const bool is_named =
      axes.size() == info.shape.size() && axes.find_first_not_of("tczyx") == std::string::npos;
  if (axes.size() < 2 || !is_named || axes.substr(0, axes.size() - (has_colors ? 1 : 0)).ends_with("yx"))
    return nullptr;

  info.dtype = first.format.dtype;
  name_axes(info, contents.path, options);
  const std::int64_t page_bytes =
      element_count({first.format.height, first.format.width, first.format.samples, size_of(info.dtype)});
  if (first.raw_offset == 0 ||
      contents.pages.back().raw_offset != first.raw_offset + (std::ssize(contents.pages) - 1) * page_bytes) {
    fail(contents.path, "with the axes {} it must be uncompressed; or save it with Y and X last", info.axes);
  }
  return open_raw(
      contents.path, info,
      {.offset = first.raw_offset, .strides = contiguous_strides(info.shape), .swapped = first.swapped});
}

}  // namespace wavefold::io::tiff
