#pragma once

#include "io/bands.hpp"
#include "io/output_set.hpp"

namespace wavefold::io {

/// A band as float32.
Array values_of(const Band& band, Pair shape);

/// A file for a `BandImage`, with its sidecars.
class BandFile {
 public:
  enum class Format : std::uint8_t {
    isce,  ///< Raw and interleaved by pixel, with NAME.xml and NAME.vrt, and on a map NAME.aux.xml.
    geotiff,
    netcdf,
    npy,    ///< An array of records, with the notes and units in NAME.json.
    added,  ///< OME-Zarr or one of `add_format`, with a channel for each band.
  };

  /// By the extension; any that names no other format is ISCE's.
  static Format format_of(const Path& path);
  /// The file and all sidecars that it may have.
  static std::vector<Path> paths_of(const Path& path);

  /// Throws if they could not be written. The image will lie on a map if `place` does.
  BandFile(OutputSet& outputs, const Path& path, const std::optional<Georeference>& place);

  void write(const BandImage& image);

  /// Whether it is an ISCE image of ours whose first band has this name.
  static bool starts_with_band(const Path& path, std::string_view name);

 private:
  OutputSet* outputs_;
  Path path_;
  std::vector<const File*> files_;
};

}  // namespace wavefold::io
