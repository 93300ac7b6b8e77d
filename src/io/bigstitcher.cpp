#include "io/bigstitcher.hpp"

#include <algorithm>
#include <cmath>

#include "io/literals.hpp"
#include "io/text_file.hpp"
#include "io/xml.hpp"

namespace wavefold::io {
namespace {

using Node = pugi::xml_node;

std::string text_of(Node node) { return std::string(trimmed(node.child_value())); }

class ProjectReader {
 public:
  explicit ProjectReader(const Path& path) : path_(path) {
    parse_xml(document_, read_bytes(path), path);
    root_ = document_.child("SpimData");
    if (!root_)
      fail(path, "this is not a BigStitcher project: its root is <{}>, not <SpimData>",
           document_.document_element().name());
    sequence_ = required(root_, "SequenceDescription");
    base_ = (path.parent_path() / path_in(root_.child("BasePath"))).lexically_normal();
  }

  Project read() const {
    const Node loader = required(sequence_, "ImageLoader");
    if (loader.child("ZGrouped").text().as_bool())
      fail(path_, "its planes are in files of their own (ZGrouped), but one file for each view is needed");
    Project project;
    for (const Node registration : required(root_, "ViewRegistrations").children("ViewRegistration")) {
      Project::View view{.timepoint = registration.attribute("timepoint").as_int(),
                         .setup = registration.attribute("setup").as_int()};
      if (!with_context(view, sequence_.child("MissingViews")).empty() || !is_listed(view.timepoint))
        continue;
      const Node setup = describe(view);
      find(view, loader, setup);
      for (const Node transform : registration.children("ViewTransform"))
        view.transforms.push_back(numbers<12>(required(transform, "affine")));
      for (const Node psf : with_context(view, root_.child("PointSpreadFunctions"))) {
        if (const Node file = psf.child("File") ? psf.child("File") : psf.child("file"))
          view.psf = base_ / "psf" / path_in(file);
      }
      for (const Node list : with_context(view, root_.child("ViewInterestPoints"))) {
        const Path text = base_ / (path_in(list) += ".ip.txt");
        const Path n5 = base_ / "interestpoints.n5" / path_in(list) / "interestpoints/loc";
        std::error_code absent;
        view.points[list.attribute("label").value()] = exists(n5, absent) ? n5 : text;
      }
      project.channel_names[view.channel] = name_of("channel", view.channel);
      project.views.push_back(std::move(view));
    }
    if (project.views.empty()) fail(path_, "it has no registered view");
    for (const Node box : root_.child("BoundingBoxes").children("BoundingBoxDefinition")) {
      Box& bounds = project.boxes[box.attribute("name").value()] = {zyx(required(box, "min")),
                                                                    zyx(required(box, "max"))};
      for (int axis = 0; axis < 3; ++axis) bounds.shape[axis] += 1 - bounds.origin[axis];
    }
    return project;
  }

 private:
  /// Projects made on Windows have backslashes, and new ones write "file:" before an absolute path.
  [[nodiscard]] Path path_in(Node node) const { return path_of(text_of(node)); }

  [[nodiscard]] Path path_of(std::string text) const {
    std::ranges::replace(text, '\\', '/');
    if (text.starts_with("file:/")) text.erase(0, text.starts_with("file:///") ? 7 : 5);
    require_local(text, path_);
    return text;
  }

  /// <Timepoints> is a range, a list of ids, or a pattern such as "0,4,10-100:5".
  [[nodiscard]] bool is_listed(int timepoint) const {
    const Node times = sequence_.child("Timepoints");
    if (times.child("first"))
      return times.child("first").text().as_int() <= timepoint &&
             timepoint <= required(times, "last").text().as_int();
    if (times.child("id"))
      return !times.find_child([&](Node id) { return id.text().as_int(-1) == timepoint; }).empty();
    const std::string pattern = text_of(times.child("integerpattern"));
    for (const std::string_view part : words_of(pattern, ",")) {
      Shape ends;
      for (const std::string_view word : words_of(part, "-: ")) {
        const Shape number = sizes_in(word).value_or(Shape{});
        if (number.size() != 1)
          fail(path_, "its time points are \"{}\", but numbers and ranges are needed", pattern);
        ends.push_back(number[0]);
      }
      const std::int64_t step = ends.size() > 2 ? std::max<std::int64_t>(ends[2], 1) : 1;
      if (!ends.empty() && ends[0] <= timepoint && timepoint <= ends[ends.size() > 1 ? 1 : 0] &&
          (timepoint - ends[0]) % step == 0)
        return true;
    }
    return pattern.empty();
  }

  /// The children that name the view's time point and setup.
  static std::vector<Node> with_context(const Project::View& view, Node parent, const char* setup = "setup") {
    std::vector<Node> found;
    for (const Node child : parent.children()) {
      if (child.attribute("timepoint").as_int(-1) == view.timepoint &&
          child.attribute(setup).as_int(-1) == view.setup)
        found.push_back(child);
    }
    return found;
  }

  [[nodiscard]] Node required(Node parent, const char* name) const {
    if (!parent.child(name)) fail(path_, "<{}> has no <{}>", parent.name(), name);
    return parent.child(name);
  }

  template <std::size_t Count>
  [[nodiscard]] std::array<double, Count> numbers(Node node) const {
    const auto words = words_of(node.child_value(), " \t\r\n,");
    const auto is_number = [](std::string_view word) {
      return std::abs(number_in(word).value_or(INFINITY)) < 1e15;
    };
    if (words.size() != Count || !std::ranges::all_of(words, is_number))
      fail(path_, "<{}> needs {} numbers, not \"{}\"", node.name(), Count, text_of(node));
    std::array<double, Count> values{};
    std::ranges::transform(words, values.begin(),
                           [](std::string_view word) { return number_in(word).value_or(0); });
    return values;
  }

  [[nodiscard]] Shape zyx(Node node) const {
    const auto [x, y, z] = numbers<3>(node);
    return {std::llround(z), std::llround(y), std::llround(x)};
  }

  /// The name of an angle, channel, illumination or tile, or else its number.
  [[nodiscard]] std::string name_of(const char* kind, int id) const {
    for (const Node entry :
         sequence_.child("ViewSetups").find_child_by_attribute("Attributes", "name", kind).children()) {
      if (entry.child("id").text().as_int(-1) == id && entry.child("name"))
        return text_of(entry.child("name"));
    }
    return formatted("{}", id);
  }

  /// Fills in what the view's setup says, and returns that.
  Node describe(Project::View& view) const {
    const Node setup = required(sequence_, "ViewSetups").find_child([&](Node any) {
      return any.child("id").text().as_int(-1) == view.setup;
    });
    if (!setup) fail(path_, "setup {} is registered, but there is no such <ViewSetup>", view.setup);
    view.channel = setup.child("attributes").child("channel").text().as_int();
    view.angle = setup.child("attributes").child("angle").text().as_int(view.setup);
    view.tile = setup.child("attributes").child("tile").text().as_int();
    view.illumination = setup.child("attributes").child("illumination").text().as_int();
    if (setup.child("size")) view.shape = zyx(setup.child("size"));
    if (const Node voxel = setup.child("voxelSize"); voxel.child("size")) {
      const auto [x, y, z] = numbers<3>(voxel.child("size"));
      const double unit = micrometers_per(text_of(voxel.child("unit"))).value_or(0);
      if (unit > 0 && std::min({x, y, z}) > 0) view.voxel_size = {z * unit, y * unit, x * unit};
    }
    return setup;
  }

  /// Says where the view's voxels are.
  void find(Project::View& view, Node loader, Node setup) const {
    const std::string format = loader.attribute("format").value();
    if (format == "spimreconstruction.filelist" || format == "spimreconstruction.filemap2") {
      find_in_list(view, loader);
    } else if (format.starts_with("spimreconstruction.stack.")) {
      find_by_pattern(view, loader, setup);
    } else if (format == "bdv.hdf5") {
      view.file = base_ / path_in(required(loader, "hdf5"));
      view.dataset = formatted("t{:05}/s{:02}/0/cells", view.timepoint, view.setup);
    } else if (format == "bdv.n5") {
      view.file = base_ / path_in(required(loader, "n5")) /
                  formatted("setup{}/timepoint{}/s0", view.setup, view.timepoint);
    } else if (format == "bdv.multimg.zarr") {
      find_in_zarr(view, loader);
    } else {
      fail(path_,
           "its image loader is \"{}\", but one of these is needed: bdv.hdf5, bdv.n5, bdv.multimg.zarr, and "
           "spimreconstruction's stack.ij, stack.loci, filelist and filemap2",
           format);
    }
  }

  void find_in_zarr(Project::View& view, Node loader) const {
    const Node group = loader.child("zgroups").find_child([&](Node one) {
      return one.attribute("setup").as_int(-1) == view.setup &&
             one.attribute("tp").as_int(one.attribute("timepoint").as_int(-1)) == view.timepoint;
    });
    if (!group) fail(path_, "it names no zgroup for setup {} at time point {}", view.setup, view.timepoint);
    view.file = base_ / path_in(required(loader, "zarr")) /
                path_of(group.attribute("path").as_string(group.child_value("path"))).relative_path();
    const auto indices = words_of(group.attribute("indicies").value(), "[], ");  // so spelled
    const auto index = [&](std::size_t place) {
      return static_cast<int>(
          std::clamp(place < indices.size() ? number_in(indices[place]).value_or(-1) : 0, -1.0, 1e9));
    };
    view.channel_in_file = index(0);
    view.time_in_file = index(1);
  }

  void find_in_list(Project::View& view, Node loader) const {
    const std::vector<Node> mappings = with_context(view, loader.child("files"), "view_setup");
    if (mappings.empty())
      fail(path_, "it names no file for setup {} at time point {}", view.setup, view.timepoint);
    view.file = base_ / path_in(required(mappings.front(), "file"));
    view.series = mappings.front().attribute("series").as_int();
    view.channel_in_file = mappings.front().attribute("channel").as_int();
  }

  /// In "TL{t}_Angle{aaa}.tif" each letter stands for a name, padded with zeros to the letter's count.
  void find_by_pattern(Project::View& view, Node loader, Node setup) const {
    std::string name = path_in(required(loader, "filePattern")).string();
    const auto named = [&](const char* kind) {
      return name_of(kind, setup.child("attributes").child(kind).text().as_int());
    };
    const std::map<char, std::string> values{{'t', formatted("{}", view.timepoint)},
                                             {'a', named("angle")},
                                             {'c', named("channel")},
                                             {'i', named("illumination")},
                                             {'x', named("tile")}};
    for (auto open = name.find('{'); open != std::string::npos; open = name.find('{', open)) {
      const auto close = name.find('}', open);
      const auto value = values.find(name[open + 1]);
      if (close == std::string::npos || value == values.end())
        fail(path_, "its file pattern \"{}\" has a field that is not t, a, c, i or x", name);
      const std::size_t width = close - open - 1;
      const std::string padded =
          std::string(width - std::min(width, value->second.size()), '0') + value->second;
      name.replace(open, width + 2, padded);
      open += padded.size();
    }
    view.file = base_ / path_in(loader.child("imagedirectory")) / name;
  }

  Path path_;
  pugi::xml_document document_;
  Node root_;
  Node sequence_;
  Path base_;
};

}  // namespace

Project read_bigstitcher(const Path& path) { return ProjectReader(path).read(); }

}  // namespace wavefold::io
