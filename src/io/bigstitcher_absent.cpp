#include "io/bigstitcher.hpp"

namespace wavefold::io {

Project read_bigstitcher(const Path& path) {
  fail(path, "BigStitcher's XML is left out of this build: install pugixml (libpugixml-dev) and build again");
}

}  // namespace wavefold::io
