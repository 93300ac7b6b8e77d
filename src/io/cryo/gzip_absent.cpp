#include "io/formats.hpp"

namespace wavefold::io {

std::unique_ptr<File> gunzipped(const Path& path, std::int64_t /*bytes*/) {
  fail(path, "this build cannot read gzip; it needs zlib (Debian's zlib1g-dev)");
}

}  // namespace wavefold::io
