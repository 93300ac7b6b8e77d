#pragma once

// The boundary of the GDAL plug-in. GDAL takes 40 ms to load and needs a hundred libraries, so it is opened
// only for a file that needs it. The plug-in links nothing of ours, and throws `std::runtime_error`.

#include <memory>
#include <string>

#include "io/bands.hpp"
#include "wavefold/io_extras.hpp"

namespace wavefold::io::geo {

class Dataset {
 public:
  Dataset() = default;
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  virtual ~Dataset() = default;

  /// Reads a rectangle of a band, counted from 0, into contiguous memory. Any thread may call it.
  virtual void read(int band, Pair corner, Pair size, std::byte* out) const = 0;

  ImageInfo info;      ///< Its axes are YX, or CYX.
  int block_rows = 1;  ///< The rows that are decoded together.
};

struct Gdal {
  /// Null if the file is of no allowed format. `files_of_raster` must have checked it.
  std::unique_ptr<Dataset> (*open)(const std::string& path, const OpenOptions& options);
  /// The bytes of a file with float32 bands.
  std::string (*encode_geotiff)(const BandImage& image);
  bool (*is_same_crs)(const std::string& first, const std::string& second);
  /// A point that has no place in the other system is not finite.
  Points (*transform)(const std::string& from, const std::string& to, Points points);
  /// For one band of float32 or complex64, which is written piece by piece.
  std::unique_ptr<Store> (*create_geotiff)(const std::string& path, const ImageInfo& info);
};

/// The name of the plug-in's `const Gdal`. Its number changes with this boundary.
inline constexpr const char* kPluginSymbol = "wavefold_gdal_4";

}  // namespace wavefold::io::geo
