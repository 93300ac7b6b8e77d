#pragma once

#include <deque>

#include "io/bands.hpp"
#include "io/file.hpp"

namespace wavefold::io {

/// A band as float32.
Array values_of(const Band& band, Pair shape);

/// A file for a `BandImage`, with its sidecars. They appear at `commit`, and without it not at all.
class BandFile {
 public:
  enum class Format : std::uint8_t {
    isce,  ///< Raw and interleaved by pixel, with NAME.xml and NAME.vrt.
    geotiff,
    npy,    ///< An array of records, with the notes and units in NAME.json.
    added,  ///< One of `add_format`, with a channel for each band. It appears at `write`.
  };

  /// By the extension; any that names no other format is ISCE's.
  static Format format_of(const Path& path);
  /// The file and its sidecars.
  static std::vector<Path> paths_of(const Path& path);

  /// Throws if they could not be written.
  BandFile(const Path& path, bool overwrite);

  void write(const BandImage& image);
  void commit();

 private:
  bool overwrite_;
  std::deque<PendingFile> files_;
};

}  // namespace wavefold::io
