#include "io/extras.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/text_file.hpp"

namespace wavefold::io {
namespace {

using namespace std::string_view_literals;

bool holds(const Path& folder, const char* name) {
  std::error_code absent;
  return std::filesystem::is_regular_file(folder / name, absent);
}

bool has_at(std::string_view head, std::size_t offset, std::string_view magic) {
  return head.size() > offset && head.substr(offset).starts_with(magic);
}

/// LSM's first directory has the tag 34412. libtiff cannot be asked, as it rejects files with two channels.
bool is_lsm(const File& file, std::string_view head) {
  constexpr std::uint16_t kLsmTag = 34412;
  std::uint32_t directory = 0;
  std::uint16_t count = 0;
  if (!head.starts_with("II*\0"sv) || head.size() < 8) return false;
  std::memcpy(&directory, &head[4], sizeof directory);
  if (directory + std::int64_t{2} > file.size()) return false;
  file.read(directory, &count, sizeof count);
  std::vector<std::array<std::uint16_t, 6>> entries(
      std::min<std::int64_t>(count, (file.size() - directory - 2) / 12));
  file.read(directory + std::int64_t{2}, entries.data(), 12 * std::ssize(entries));
  return std::ranges::any_of(entries, [](const auto& entry) { return entry[0] == kLsmTag; });
}

std::optional<ExtraFormat> format_of_folder(const Path& folder) {
  if (holds(folder, "zarr.json") || holds(folder, ".zgroup") || holds(folder, ".zarray")) return kOmeZarr;
  if (holds(folder, "NDTiff.index") || holds(folder, "Full resolution/NDTiff.index")) return kNdTiff;
  if (holds(folder, "attributes.json")) return ExtraFormat{"N5", "n5"};
  return std::nullopt;
}

}  // namespace

Extras& extras() {
  static auto* kept = new Extras;  // never destroyed, as Python is gone by then
  return *kept;
}

std::string missing_for(const ExtraFormat& format) {
  const std::string cause = extras().load ? extras().load(format) : "the native program has no extras";
  if (cause.empty()) return "";
  return formatted("{} needs an extra ({}): pip install \"wavefold[{}]\"", format.name, cause, format.extra);
}

bool is_zarr_group(const Path& folder) {
  if (!holds(folder, "zarr.json")) return holds(folder, ".zgroup");
  const auto node = nlohmann::json::parse(read_bytes(folder / "zarr.json"), nullptr, false);
  return node.contains("node_type") && node["node_type"] == "group";
}

std::optional<ExtraFormat> extra_format_of(const Path& path) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) return format_of_folder(path);
  const File file(path);
  const std::string head = file.head(1 << 13);
  const std::string extension = extension_of(path);
  if (head.starts_with("\xDA\xCE\xBE\x0A") || (extension == ".nd2" && has_at(head, 4, "jP  ")))
    return ExtraFormat{"ND2", "nd2"};
  if (head.starts_with("p\0\0\0"sv) && has_at(head, 8, "*") && has_at(head, 13, "<\0"sv))
    return ExtraFormat{"LIF", "lif"};
  if (head.starts_with("ZISRAWFILE")) return ExtraFormat{"CZI", "czi"};
  if (has_hdf5_magic(head) && (extension == ".ims" || head.find("ImarisDataSet") != std::string::npos))
    return ExtraFormat{"Imaris", "imaris"};
  if (has_tiff_magic(head)) {
    if (has_at(head, 8, "\x91\x61\x07\0"sv)) return kNdTiff;
    if (has_at(head, 16, "\x01\x03\x03\x07")) return ExtraFormat{"ScanImage", "scanimage"};
    if (is_lsm(file, head)) return ExtraFormat{"LSM", "lsm"};
    return std::nullopt;
  }
  // Two bytes are little, so the mode must be a small number too.
  const bool is_deltavision = (has_at(head, 96, "\xA0\xC0") && has_at(head, 13, "\0\0\0"sv)) ||
                              (has_at(head, 96, "\xC0\xA0") && has_at(head, 12, "\0\0\0"sv));
  if (is_deltavision && !head.starts_with("\x93NUMPY") && head.size() >= 1024 &&
      (has_at(head, 2, "\0\0"sv) || head.starts_with("\0\0"sv)) && !head.starts_with("\0\0\0\0"sv))
    return ExtraFormat{"DeltaVision", "deltavision"};
  return std::nullopt;
}

std::unique_ptr<Reader> open_extra(const ExtraFormat& format, const Path& path, const OpenOptions& options) {
  if (const std::string missing = missing_for(format); !missing.empty()) fail(path, "{}", missing);
  const ExternalImage image = extras().open(format, path, options);
  chosen_series(image.info.series_count, path, options);
  return open(image, options);
}

}  // namespace wavefold::io
