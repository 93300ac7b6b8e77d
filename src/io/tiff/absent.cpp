#include "io/formats.hpp"

namespace wavefold::io {

constexpr std::string_view kMissing =
    "TIFF is left out of this build: install libtiff (libtiff-dev) and build again";

bool has_tiff() { return false; }
std::string gdal_notes_of_tiff(const Path& /*path*/) { return {}; }
std::unique_ptr<Reader> open_tiff(const Path& path, const OpenOptions& /*options*/) {
  fail(path, "{}", kMissing);
}
std::unique_ptr<Reader> open_tiff_folder(const Path& folder, const OpenOptions& /*options*/) {
  fail(folder, "{}", kMissing);
}
Opening start_imagej_tiff(const File& file, const ImageInfo& /*info*/) { fail(file.path(), "{}", kMissing); }
Opening start_ome_tiff(const File& file, const ImageInfo& /*info*/) { fail(file.path(), "{}", kMissing); }

}  // namespace wavefold::io
