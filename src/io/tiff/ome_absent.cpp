#include "io/tiff/stack.hpp"

namespace wavefold::io::tiff {

constexpr std::string_view kMissing =
    "OME-TIFF is left out of this build: install pugixml (libpugixml-dev) and build again";

Stack ome_stack(const Contents& contents, const OpenOptions& /*options*/) { fail(contents.path, kMissing); }

std::string ome_description(const Path& path, const ImageInfo& /*info*/, std::string_view /*order*/) {
  fail(path, kMissing);
}

}  // namespace wavefold::io::tiff
