#include <algorithm>

#include "core/devices.hpp"
#include "core/elements.hpp"
#include "core/memory.hpp"
#include "io/axes.hpp"
#include "io/extras.hpp"
#include "io/formats.hpp"
#include "io/pictures.hpp"
#include "io/project_views.hpp"
#include "wavefold/hologram_files.hpp"
#include "wavefold/options.hpp"

namespace wavefold::io {

namespace {

/// Raw samples may start as gzip does, by chance.
bool holds_mrc(const Path& file, std::string_view magic) {
  return is_gzip(magic) && extension_of(file) == ".gz";
}

/// Other programs call their raw rasters .bin too.
bool is_described_pair(const Path& file) {
  return config_beside(file) && is_hologram_file(Path(file).replace_extension(".bmp"));
}

bool is_project(const Path& file) {
  if (extension_of(file) != ".xml") return false;
  std::string head = File(file).head(4096);
  std::erase(head, '\0');  // as in UTF-16
  return head.find("<SpimData") != std::string::npos;
}

/// ISCE names an image with or without its sidecar's extension, and a mosaic has nothing but its VRT.
Path file_named_by(const Path& path) {
  std::error_code unknown;
  if (std::filesystem::is_regular_file(path, unknown) && is_project(path)) return path;
  const Path image = extension_of(path) == ".xml" ? Path(path).replace_extension() : path;
  for (const Path& file : {image, Path(image.string() + ".vrt")}) {
    if (std::filesystem::exists(file, unknown)) return file;
  }
  return path;
}

}  // namespace

bool has_tiff_magic(std::string_view head) {
  using namespace std::string_view_literals;
  return std::ranges::count(std::array{"II*\0"sv, "II+\0"sv, "MM\0*"sv, "MM\0+"sv}, head.substr(0, 4)) > 0;
}

void declare(OptionTable& table, OpenOptions& options) {
  static constexpr Choices<bool, 2> kByteKinds{{{{"signed", false}, {"unsigned", true}}}};
  table.add("axes", options.axes, kinds::kText.shown_as("LETTERS"),
            "The image's axes in place of the file's own, such as TYX for a stack that is a movie");
  table.add("series", options.series, kinds::kIndex,
            "Which image of a file that holds several, counted from 0");
  table.add("dataset", options.dataset, kinds::kText,
            "Which image of an HDF5 or netCDF file, by the end of its path");
  table.add("bytes", options.unsigned_bytes, kByteKinds, "How the 8-bit voxels of an MRC or EM file are read")
      .by_default("what the header's flag or range shows");
  table.add("as_stored", options.as_stored, kinds::kFlag,
            "Keep the values of a TIFF in which 0 is white, instead of turning them into brightness");
}

Reader::Reader(ImageInfo info, std::vector<Path> files, std::string name)
    : info_(std::move(info)), files_(std::move(files)), name_(std::move(name)) {
  if (name_.empty() && !files_.empty()) name_ = files_.front();
  for (const Path& file : files_) versions_.emplace_back(std::filesystem::absolute(file), version_of(file));
}

const Path& Reader::unchanged_file(std::size_t index) const {
  const auto& [path, version] = versions_[index];
  require_version(files_[index], version_of(path), version);
  return path;
}

void Reader::require_unchanged() const {
  for (std::size_t index = 0; index < files_.size(); ++index) unchanged_file(index);
}

Array Reader::read(VolumeIndex volume, int threads) const {
  return read(volume, Box::whole(info_.volume_shape()), threads);
}

Array Reader::read(VolumeIndex volume, const Box& box, int threads) const {
  const Box inside = checked_box(info_, volume, box);
  require_memory(Device::cpu(), static_cast<double>(element_count(box.shape) * size_of(info_.dtype)),
                 formatted("reading {} voxels of {}", shape_text(box.shape), name_));
  Array voxels(box.shape, info_.dtype);
  read_into(volume, inside, voxels.data<std::byte>(), resolve_threads(threads));
  return voxels;
}

Array Reader::read_region(const Box& region, int threads) const {
  require(region.origin.size() == info_.shape.size() && region.shape.size() == info_.shape.size(),
          "a region of {} needs {} axes, not {}", name_, info_.shape.size(), region.shape.size());
  require_memory(Device::cpu(), static_cast<double>(element_count(region.shape) * size_of(info_.dtype)),
                 formatted("reading {} voxels of {}", shape_text(region.shape), name_));
  Array values(region.shape, info_.dtype);
  const ImageInfo part{.shape = region.shape, .axes = info_.axes};
  const auto [first, box] = volume_box_of(info_, region);
  const auto axes = std::ssize(info_.volume_shape());
  const Box asked{{box.origin.end() - axes, box.origin.end()}, {box.shape.end() - axes, box.shape.end()}};
  for (std::int64_t index = 0; index < part.size('T') * part.size('C') && values.size() > 0; ++index) {
    const VolumeIndex offset{.time = index / part.size('C'), .channel = index % part.size('C')};
    const VolumeIndex volume{first.time + offset.time, first.channel + offset.channel};
    const ArrayView target =
        in_volume_order(info_, ArrayView(values).part(region_of(info_, offset, Box::whole(box.shape))));
    if (is_contiguous(target)) {
      read_into(volume, checked_box(info_, volume, asked),
                static_cast<std::byte*>(const_cast<void*>(target.data)), resolve_threads(threads));
    } else {
      copy_values(read(volume, asked, threads).reshaped(box.shape), target);
    }
  }
  if (!files_.empty()) unchanged_file(0);
  return values;
}

std::unique_ptr<Reader> open(const Path& path, const OpenOptions& options) {
  if (auto reader = open_added(path, options)) return reader;
  const Path file = file_named_by(path);
  if (const auto format = extra_format_of(file)) return open_extra(*format, file, options);
  if (std::error_code unknown; std::filesystem::is_directory(file, unknown))
    return open_tiff_folder(file, options);
  const std::string magic = File(file).head(1024);
  if (magic.empty()) fail(file, "the file is empty");
  if (has_tiff_magic(magic)) return open_tiff(file, options);
  if (is_project(file)) return open_project(file, options);
  chosen_series(1, file, options);
  if (magic.starts_with("\x93NUMPY")) return open_npy(file, options);
  const std::string extension = extension_under_gzip(file);
  if (extension == ".holo" && magic.starts_with("HOLO")) return open_holo(file, options);
  if (extension == ".cine" && magic.starts_with("CI")) return open_cine(file, options);
  const bool is_picture = std::ranges::count(std::array{".png", ".bmp", ".jpg", ".jpeg"}, extension) > 0 &&
                          has_picture_magic(magic);
  if (is_hologram_file(file) &&
      (extension == ".ohc" || (is_picture ? options.joins_pairs : is_described_pair(file))))
    return open_hologram(file, options);
  if (is_picture) return open_picture(file, options);
  if (extension == ".em") return open_em(file, options);
  if (has_mrc_magic(magic) || is_mrc_extension(extension) || holds_mrc(file, magic))
    return open_mrc(file, options);
  auto reader = open_geo(file, options);
  if (const Path vrt = file.string() + ".vrt"; !reader && std::filesystem::exists(vrt))
    reader = open_geo(vrt, options);
  if (!reader)
    fail(file,
         "this is not a TIFF, nor another format that is read; convert it to TIFF, as with gdal_translate or "
         "Fiji, or put a .xml, .vrt or .hdr file beside raw samples");
  return reader;
}

}  // namespace wavefold::io
