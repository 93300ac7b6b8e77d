#include <zlib.h>

#include <algorithm>
#include <vector>

#include "io/formats.hpp"

namespace wavefold::io {

std::unique_ptr<File> gunzipped(const Path& path, std::int64_t bytes) {
  if (const std::int64_t size = File(path).size(); size < bytes / kMostDeflation)
    fail(path, "the file is truncated: its {} bytes cannot unpack to {}", size, bytes);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> source(gzopen(path.c_str(), "rbe"), gzclose);
  if (!source) fail(path, "cannot open it");
  auto copy = std::make_unique<TemporaryFile>(path);
  std::vector<char> chunk(1 << 20);
  // One byte more is asked for, so that the checksum at the end is reached.
  for (std::int64_t done = 0; done <= bytes;) {
    const int count = gzread(source.get(), chunk.data(), std::min(std::ssize(chunk), bytes + 1 - done));
    int status = Z_OK;
    gzerror(source.get(), &status);
    if (status != Z_OK)
      fail(path, "{}", status == Z_BUF_ERROR ? "the file is truncated" : "its compressed data is damaged");
    if (count <= 0) break;
    copy->write(done, chunk.data(), count);
    done += count;
  }
  return copy;
}

}  // namespace wavefold::io
