#pragma once

// The formats that Python's libraries read and write. The library recognises them itself, so that the native
// program can name what it lacks, and so that nothing is imported for another format's file.

#include "wavefold/error.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

struct ExtraFormat {
  std::string_view name;    ///< For messages.
  std::string_view module;  ///< In the package wavefold.io.formats.
  std::string_view extra = "microscopy";
};

struct GeoTiff {
  ImageInfo info;  ///< Its axes are CYX.
  Array values;
  std::vector<std::string> units{};
  std::vector<std::pair<std::string, std::string>> notes{};
};

/// The dataset of a raster that has its mask band or its alpha band, which is 0 where there is no data.
inline constexpr std::string_view kMaskDataset = ":mask";

/// Eastings or longitudes, and northings or latitudes.
struct Points {
  std::vector<double> x{};
  std::vector<double> y{};
};

/// What Python's module offers.
struct Extras {
  /// Imports a format's libraries. It gives the cause if that fails, and nothing otherwise.
  std::function<std::string(const ExtraFormat&)> load{};
  std::function<ExternalImage(const ExtraFormat&, const std::filesystem::path&, const OpenOptions&)> open{};
  std::function<std::unique_ptr<Store>(const std::filesystem::path&, const ImageInfo&, const WriteOptions&)>
      create_ome_zarr{};
  std::function<std::string(const GeoTiff&)> encode_geotiff{};
  std::function<bool(const std::string&, const std::string&)> is_same_crs{};
  std::function<Points(const std::string& from, const std::string& to, Points points)> transform{};
  std::function<std::unique_ptr<Store>(const std::filesystem::path&, const ImageInfo&)> create_geotiff{};
};

/// Empty until Python's module fills it in.
Extras& extras();

/// The only drivers that GDAL may use.
inline constexpr std::array kGdalDrivers{"GTiff",   "VRT",  "ENVI",      "EHdr",   "ISCE",       "ROI_PAC",
                                         "RRASTER", "HDF5", "HDF5Image", "netCDF", "JP2OpenJPEG"};

/// Where the only image of a NISAR file may lie.
inline constexpr std::array kNisarGroups{"/science/LSAR/GSLC/grids/frequencyA",
                                         "/science/LSAR/RSLC/swaths/frequencyA",
                                         "/science/LSAR/SLC/swaths/frequencyA"};

/// GDAL's settings while it works for us. The last two make a request fail before it connects.
inline constexpr std::array<std::pair<const char*, const char*>, 7> kGdalSettings{
    {{"RAW_CHECK_FILE_SIZE", "NO"},
     {"VRT_SHARED_SOURCE", "0"},
     {"GDAL_VRT_ENABLE_PYTHON", "NO"},
     {"GDAL_VRT_RAWRASTERBAND_ALLOWED_SOURCE", "ALL"},  // we have checked that it is a local file
     {"CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO"},
     {"CPL_VSIL_CURL_ALLOWED_FILENAME", "none"},
     {"GDAL_HTTP_PROXY", "none://none"}}};

}  // namespace wavefold::io
