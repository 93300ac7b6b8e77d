#include "io/geo/sources.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "core/numbers.hpp"
#include "io/formats.hpp"
#include "io/geo/netcdf.hpp"
#include "io/text_file.hpp"
#include "io/xml.hpp"

namespace wavefold::io::geo {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

/// Names a file that GDAL opens with any driver.
constexpr std::string_view kOverviewKey = "overview_file";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string::npos; }

bool is_plain_file(const Path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

/// GDAL tells formats of text by what comes before the first NUL.
std::string_view text_in(std::string_view head) { return head.substr(0, head.find('\0')); }

bool is_vrt(const std::string& head) { return contains(text_in(head), "<VRTDataset"); }

bool has_raster_magic(std::string_view head) {
  const auto starts = [&](std::string_view magic) { return head.starts_with(magic); };
  return has_tiff_magic(head) || has_hdf5_magic(head) ||
         std::ranges::any_of(std::array{"CDF\1"sv, "CDF\2"sv, "\0\0\0\x0CjP  "sv, "\xFF\x4F\xFF\x51"sv},
                             starts);
}

/// Whether what should be samples is XML, JSON or a label, which another driver would take for its own.
bool is_description(const std::string& head) {
  const std::string_view text = trimmed(text_in(head).substr(0, 256));
  const auto is_text = [](unsigned char c) { return std::isprint(c) != 0 || std::isspace(c) != 0; };
  const auto name_end = lowercase(std::string(text)).find_first_not_of("<?_abcdefghijklmnopqrstuvwxyz");
  const bool has_tag =
      text.starts_with('<') && name_end > 3 && name_end < text.size() &&
      (text[name_end] == '>' || std::isspace(static_cast<unsigned char>(text[name_end])) != 0);
  return has_tag || (text.size() >= 16 && std::ranges::all_of(text, is_text) &&
                     (text.starts_with('{') || contains(text, "\n")));
}

/// An element or an attribute, which GDAL takes alike and in any letter case.
struct Entry {
  std::string name;
  std::string value;
  pugi::xml_node element;
};

std::string value_of(pugi::xml_node element, std::string_view name, const char* absent = "") {
  for (const pugi::xml_attribute attribute : element.attributes()) {
    if (lowercase(attribute.name()) == name) return attribute.value();
  }
  const pugi::xml_node child = element.find_child([&](auto one) { return lowercase(one.name()) == name; });
  return child ? child.child_value() : absent;
}

std::vector<Entry> entries_of(const pugi::xml_document& document, const Path& vrt) {
  std::vector<Entry> entries;
  for (const pugi::xpath_node& found : document.select_nodes("//node()")) {
    const pugi::xml_node node = found.node();
    if (node.type() == pugi::node_pi || node.type() == pugi::node_doctype)
      fail(vrt, "a VRT has no DOCTYPE and no processing instruction");
    if (node.type() != pugi::node_element) continue;
    entries.push_back({lowercase(node.name()), node.child_value(), node});
    for (const pugi::xml_attribute attribute : node.attributes())
      entries.push_back({lowercase(attribute.name()), attribute.value(), node});
  }
  return entries;
}

/// These parts of a VRT name files in ways of their own, or change where its sources are looked for.
void require_plain(const Entry& entry, const Path& vrt) {
  constexpr std::array kRefused{"dempath"sv,         "destinationdataset"sv, "geoloctransformer"sv,
                                "processingsteps"sv, "verticalshiftgrids"sv, "pixelfunctioncode"sv};
  const std::string value = lowercase(std::string(trimmed(entry.value)));
  const bool is_key = entry.name == "key" && (value == "root_path" || value == kOverviewKey);
  if (is_key || std::ranges::count(kRefused, entry.name) > 0)
    fail(vrt, "its {} is not read; convert it to GeoTIFF, as with gdal_translate",
         is_key ? value : entry.name);
  if (entry.name.ends_with("srs") || entry.name == "projection")
    require_local(value.substr(0, value.find('[')), vrt);
}

/// The file in a name such as HDF5:"a.h5"://path or NETCDF:a.nc:variable, or else the name itself.
std::string file_in(const std::string& name) {
  const std::string lower = lowercase(name);
  if (!lower.starts_with("hdf5:") && !lower.starts_with("netcdf:")) return name;
  const std::string rest = name.substr(name.find(':') + 1);
  return rest.starts_with('"') ? rest.substr(1, rest.find('"', 1) - 1) : rest.substr(0, rest.rfind(':'));
}

/// GDAL would read the missing samples as zeros. Offsets are in bytes, and steps may be negative.
void require_whole_band(pugi::xml_node band, const Path& samples) {
  const auto number = [](pugi::xml_node node, std::string_view name, double absent) {
    return number_in(value_of(node, name)).value_or(absent);
  };
  const std::string type = value_of(band, "datatype", "Byte");
  const double bits = number_in(type.substr(std::min(type.find_first_of("1368"), type.size()))).value_or(8);
  const double size = bits / (type.starts_with('C') ? 4 : 8);
  const double rows = number(band.parent(), "rasterysize", 1);
  const double columns = number(band.parent(), "rasterxsize", 1);
  const double pixel = number(band, "pixeloffset", size);
  const double end = number(band, "imageoffset", 0) + std::max(pixel, 0.0) * (columns - 1) +
                     std::max(number(band, "lineoffset", pixel * columns), 0.0) * (rows - 1) + size;
  if (const std::int64_t held = File(samples).size(); static_cast<double>(held) < end)
    fail(samples, "it is truncated: it has {} bytes, but needs {:.0f} for {:.0f}x{:.0f} samples of {}", held,
         end, rows, columns, type);
}

class Walk {
 public:
  /// Those with its name and one of these endings, after its extension or in place of it, in any letter case.
  std::vector<Path> beside(const Path& file, std::initializer_list<const char*> endings) {
    const Path folder = file.parent_path();
    const auto [known, is_new] = folders_.try_emplace(folder);
    std::error_code unlisted;
    if (is_new) {
      for (const auto& one : fs::directory_iterator(folder.empty() ? "." : folder, unlisted))
        known->second.emplace(lowercase(one.path().filename()), folder / one.path().filename());
    }
    std::set<Path> found;
    for (const Path& base : {file.filename(), file.stem()}) {
      for (const std::string ending : endings) {
        const auto [first, end] = known->second.equal_range(lowercase(base.string() + ending));
        for (auto one = first; one != end; ++one) found.insert(one->second);
        found.insert(folder / (base.string() + ending));
      }
    }
    std::erase_if(found, [](const Path& one) { return !is_plain_file(one); });
    return {found.begin(), found.end()};
  }

  /// Those of ENVI and EHdr, ISCE, ROI_PAC and RRASTER.
  std::vector<Path> headers_of(const Path& file) {
    std::vector<Path> headers = beside(file, {".hdr", ".rsc", ".grd", ".gri"});
    if (const Path isce = file.string() + ".xml"; is_plain_file(isce)) headers.push_back(isce);
    return headers;
  }

  void add(const Path& file, int depth) {
    constexpr int kDeepest = 32;
    if (!seen_.emplace(fs::canonical(fs::absolute(file).parent_path()) / file.filename()).second) return;
    if (depth > kDeepest) fail(file, "VRTs name one another more than {} deep", kDeepest);
    files.push_back(file);
    const std::string head = File(file).head(1024);
    if (contains(file.string(), "<VRTDataset")) fail(file, "GDAL would take its name for a VRT; rename it");
    if (head.starts_with("CDF\1") || head.starts_with("CDF\2")) require_whole_netcdf(file);
    if (is_vrt(head)) {
      add_sources(file, depth);
    } else if (!has_raster_magic(head)) {
      const std::vector<Path> headers = headers_of(file);
      if (headers.empty() || (depth > 0 && is_description(head) && extension_of(file) != ".grd"))
        fail(file, "its format is not one that is read; convert it to GeoTIFF, as with gdal_translate");
      files.insert(files.end(), headers.begin(), headers.end());
    }
    if (depth > 0 && !is_vrt(head) && (has_tiff_magic(head) || !has_raster_magic(head)))
      sources.push_back(file);
    if (depth > 0 && has_tiff_magic(head)) require_no_overview_file(gdal_notes_of_tiff(file), file);
    for (const Path& side : beside(file, {".aux.xml", ".aux", ".tfw", ".prj"})) {
      if (extension_of(side) == ".xml") require_no_overview_file(read_bytes(side), side);
      if (extension_of(side) == ".aux" && is_vrt(File(side).head(1024))) add(side, depth + 1);
      files.push_back(side);
    }
    for (const Path& side : beside(file, {".msk", ".ovr"})) {
      if (lowercase(side.stem()) == lowercase(file.filename())) add(side, depth + 1);
    }
  }

  std::vector<Path> files;
  std::vector<Path> sources;

 private:
  static void require_no_overview_file(const std::string& xml, const Path& file) {
    pugi::xml_document notes;
    notes.load_buffer(xml.data(), xml.size());
    for (const Entry& entry : entries_of(notes, file)) {
      if (lowercase(entry.value) == kOverviewKey)
        fail(file, "its OVERVIEW_FILE is not read; convert it to GeoTIFF, as with gdal_translate");
    }
  }

  void add_sources(const Path& vrt, int depth) {
    const std::string bytes = read_bytes(vrt);  // GDAL does not decode it
    pugi::xml_document document;
    const auto parsed = document.load_buffer(
        bytes.data(), bytes.size(),
        pugi::parse_cdata | pugi::parse_escapes | pugi::parse_pi | pugi::parse_doctype, pugi::encoding_utf8);
    if (!parsed) fail(vrt, "its XML is damaged at byte {}: {}", parsed.offset, parsed.description());
    for (const Entry& entry : entries_of(document, vrt)) {
      require_plain(entry, vrt);
      if (entry.name != "sourcefilename" && entry.name != "sourcedataset") continue;
      const pugi::xml_node owner =
          lowercase(entry.element.name()) == entry.name ? entry.element.parent() : entry.element;
      const bool is_raw = lowercase(value_of(owner, "subclass")) == "vrtrawrasterband";
      const std::string flag = lowercase(value_of(entry.element, "relativetovrt", is_raw ? "1" : "0"));
      for (const Path& source : sources_named(entry.value, vrt, flag)) {
        if (!is_raw) {
          add(source, depth + 1);
        } else {
          require_whole_band(owner, source);
          files.push_back(source);
        }
      }
    }
  }

  /// The file that GDAL finds under a name. Where its versions or drivers could differ, all of them.
  static std::vector<Path> sources_named(const std::string& value, const Path& vrt, const std::string& flag) {
    const std::string name =
        file_in(value.substr(std::min(value.find_first_not_of(" \t\r\n"), value.size())));
    require_local(name, vrt);
    const bool has_prefix = flag != "1" && name.find(':') < name.find_first_of("/.");
    if (has_prefix || name.starts_with('\\') || name.find(":\\") == 1 || name.find(":/") == 1 ||
        name.find('&') < name.rfind(';') + 1)
      fail(vrt, "its source \"{}\" is not the name of a local file", name);
    std::vector<Path> found;
    if (flag != "0") found.push_back((fs::is_symlink(vrt) ? fs::canonical(vrt) : vrt).parent_path() / name);
    if (flag != "1") found.emplace_back(name);
    std::erase_if(found, [](const Path& one) { return !is_plain_file(one); });
    if (found.empty()) fail(vrt, "its source {} is missing", name);
    return found;
  }

  std::set<Path> seen_;
  std::map<Path, std::multimap<std::string, Path>> folders_;  ///< Their files, by name in lower case.
};

}  // namespace

bool is_raster(const Path& path) {
  const std::string head = File(path).head(1024);
  return is_vrt(head) || has_raster_magic(head) || !Walk().headers_of(path).empty();
}

RasterFiles files_of_raster(const Path& path) {
  Walk walk;
  try {
    walk.add(path, 0);
  } catch (const FileError& error) {
    if (std::string_view(error.what()).starts_with(path.string() + ":")) throw;
    fail(path, "it needs {}", error.what());
  }
  return {walk.files, walk.sources};
}

}  // namespace wavefold::io::geo
