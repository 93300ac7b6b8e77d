// OME-XML: Image/Pixels has the sizes, and its TiffData elements say which page holds each plane.

#include <pugixml.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "core/devices.hpp"
#include "io/axes.hpp"
#include "io/literals.hpp"
#include "io/text_file.hpp"
#include "io/tiff/ome_optics.hpp"
#include "io/tiff/stack.hpp"

namespace wavefold::io::tiff {
namespace {

using Node = pugi::xml_node;

class OmeReader {
 public:
  explicit OmeReader(const Contents& contents) : path_(contents.path), opened_{{path_, contents}} {
    parse_xml(document_, contents.description, path_);
    own_id_ = document_.document_element().attribute("UUID").value();
    if (const Node pointer = child_named(document_.document_element(), "BinaryOnly")) {
      const Path master = path_.parent_path() / pointer.attribute("MetadataFile").value();
      parse_xml(document_,
                extension_of(master) == ".ome" ? read_bytes(master) : list_pages(master).description, master);
      companion_ = master;
    } else {
      std::set<std::string> names;
      for (const pugi::xpath_node& found : document_.select_nodes("//@FileName"))
        names.insert(found.attribute().value());
      is_alone_ = names.size() < 2;
    }
  }

  Stack read(const OpenOptions& options) {
    const Node pixels = choose_pixels(options);
    const std::string order = pixels.attribute("DimensionOrder").value();
    if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT"))) {
      fail(path_, "its OME-XML has the DimensionOrder \"{}\"", order);
    }
    const int samples = std::max(1, child_named(pixels, "Channel").attribute("SamplesPerPixel").as_int(1));
    for (const char axis : {order[4], order[3], order[2]}) {
      const auto size =
          pixels.attribute(formatted("Size{}", axis).c_str()).as_llong() / (axis == 'C' ? samples : 1);
      if (size < 1) fail(path_, "its OME-XML has no positive Size{}", axis);
      stack_.add_axis(axis, size);
    }
    read_calibration(pixels);
    stack_.info.optics = read_ome_optics(pixels.parent());
    find_planes(pixels);
    if (!companion_.empty() && std::ranges::count(stack_.files, companion_) == 0)
      stack_.files.push_back(companion_);
    return stack_;
  }

 private:
  /// The file that a TiffData element refers to. The UUID finds this file even after it has been renamed.
  [[nodiscard]] Path file_of(Node data) const {
    const Node id = child_named(data, "UUID");
    const std::string name = id.attribute("FileName").value();
    if (is_alone_ || name.empty() || (!own_id_.empty() && trimmed(id.child_value()) == own_id_)) return path_;
    return path_.parent_path() / name;
  }

  /// The image asked for, or else the first with planes in this file.
  [[nodiscard]] Node choose_pixels(const OpenOptions& options) {
    const std::vector<Node> images = children_named(document_.document_element(), "Image");
    const auto is_here = [&](Node image) {
      const std::vector<Node> data = children_named(child_named(image, "Pixels"), "TiffData");
      return data.empty() || std::ranges::any_of(data, [&](Node one) { return file_of(one) == path_; });
    };
    const auto first = std::ranges::find_if(images, is_here);
    OpenOptions choice = options;
    if (std::ranges::count_if(images, is_here) < 2) choice.warning = {};
    const int usual = first == images.end() ? 0 : static_cast<int>(first - images.begin());
    const int series = chosen_series(std::ssize(images), path_, choice, usual);
    stack_.info.series_count = static_cast<int>(images.size());
    return child_named(images[series], "Pixels");
  }

  void read_calibration(Node pixels) {
    const auto measure = [&](const std::string& name, const auto& size_of_unit, const char* usual_unit) {
      const double unit =
          size_of_unit(pixels.attribute((name + "Unit").c_str()).as_string(usual_unit)).value_or(0);
      return unit * std::max(0.0, number_in(pixels.attribute(name.c_str()).value()).value_or(0));
    };
    for (int i = 0; i < 3; ++i)
      stack_.info.voxel_size[i] = measure(formatted("PhysicalSize{}", "ZYX"[i]), micrometers_per, "um");
    stack_.info.frame_interval = measure("TimeIncrement", seconds_per, "s");
    for (const Node channel : children_named(pixels, "Channel")) {
      stack_.info.channel_names.emplace_back(channel.attribute("Name").value());
    }
  }

  void find_planes(Node pixels) {
    const std::int64_t total = stated_count(stack_.info.shape, path_);
    const Shape strides = contiguous_strides(stack_.info.shape);
    std::vector<Node> all_data = children_named(pixels, "TiffData");
    if (all_data.empty()) all_data.emplace_back();
    std::map<std::int64_t, Plane> planes;
    for (const Node data : all_data) {
      const Path file = file_of(data);
      if (!opened_.contains(file)) opened_.emplace(file, list_pages(file));
      const std::vector<Page>& pages = opened_.at(file).pages;
      const auto known = std::ranges::find(stack_.files, file);
      const std::size_t index = known - stack_.files.begin();
      if (known == stack_.files.end()) stack_.files.push_back(file);

      std::int64_t plane = 0;
      for (const char axis : stack_.info.axes) {
        const std::int64_t first = data.attribute(formatted("First{}", axis).c_str()).as_uint();
        plane += std::min(first, stack_.info.size(axis)) * stride_of(axis, stack_.info.axes, strides);
      }
      std::size_t page = data.attribute("IFD").as_uint();
      const std::size_t count =
          data.attribute("PlaneCount").as_uint(data.attribute("IFD").empty() ? pages.size() : 1);
      for (const std::size_t end = std::min(page + count, pages.size()); page < end && plane < total;
           ++page) {
        planes[plane++] = {.file = index, .page = pages[page]};
      }
    }
    if (std::ssize(planes) < total) {
      fail(path_, "the image is truncated: its OME-XML needs {} planes, but there are {}", total,
           planes.size());
    }
    for (const auto& [number, plane] : planes) stack_.planes.push_back(plane);
  }

  Path path_;
  std::map<Path, Contents> opened_;
  pugi::xml_document document_;
  std::string own_id_;
  Path companion_;         ///< The file that holds the XML, if it is another.
  bool is_alone_ = false;  ///< The XML names one file at most, which is then this one by any name.
  Stack stack_;
};

}  // namespace

Stack ome_stack(const Contents& contents, const OpenOptions& options) {
  return OmeReader(contents).read(options);
}

std::string ome_description(const Path& path, const ImageInfo& info, std::string_view order) {
  const bool is_float = info.dtype == DType::float32 || info.dtype == DType::float64;
  if (!is_float && (info.dtype >= DType::float16 || size_of(info.dtype) == 8)) {
    fail(path, "an OME-TIFF file cannot hold {}", name_of(info.dtype));
  }
  const std::string type(is_float ? (info.dtype == DType::float32 ? "float" : "double")
                                  : name_of(info.dtype));
  const auto set = [](Node node, const std::string& name, const std::string& value) {
    set_attribute(node, name.c_str(), value);
  };
  pugi::xml_document document;
  set(document.append_child(pugi::node_declaration), "version", "1.0");
  set(document.first_child(), "encoding", "UTF-8");
  Node root = document.append_child("OME");
  set(root, "xmlns", "http://www.openmicroscopy.org/Schemas/OME/2016-06");
  set(root, "Creator", formatted("wavefold {}", version()));
  Node image = root.append_child("Image");
  set(image, "ID", "Image:0");
  if (info.scale != 1)
    image.append_child("Description").text() =
        formatted("Values are multiplied by {}", exact_text(info.scale)).c_str();
  Node pixels = image.append_child("Pixels");
  set(pixels, "ID", "Pixels:0");
  set(pixels, "DimensionOrder", formatted("XY{}", std::string(order.rbegin(), order.rend())));
  set(pixels, "Type", type);
  for (const char axis : std::string_view("XYZCT"))
    set(pixels, formatted("Size{}", axis), formatted("{}", info.size(axis)));
  for (int i = 0; i < 3; ++i) {
    if (info.voxel_size[i] > 0)
      set(pixels, formatted("PhysicalSize{}", "ZYX"[i]), exact_text(info.voxel_size[i]));
  }
  if (info.frame_interval > 0) set(pixels, "TimeIncrement", exact_text(info.frame_interval));
  for (std::int64_t c = 0; c < info.size('C'); ++c) {
    const Node channel = pixels.append_child("Channel");
    set(channel, "ID", formatted("Channel:0:{}", c));
    set(channel, "SamplesPerPixel", "1");
    if (c < std::ssize(info.channel_names) && !info.channel_names[c].empty())
      set(channel, "Name", info.channel_names[c]);
  }
  const Node data = pixels.append_child("TiffData");
  set(data, "IFD", "0");
  set(data, "PlaneCount", formatted("{}", info.size('T') * info.size('C') * info.size('Z')));
  write_ome_optics(image, info.optics);
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace wavefold::io::tiff
