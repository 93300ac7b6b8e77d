#include <rawdataset.h>

#include <algorithm>

#include "io/geo/gdal.hpp"

namespace wavefold::io::geo {
namespace {

void require_bytes(const std::string& file, double needed, GDALRasterBand& band) {
  VSIStatBufL status{};
  if (VSIStatL(file.c_str(), &status) != 0 || static_cast<double>(status.st_size) >= needed) return;
  throw std::runtime_error(fmt::format(
      "{} is truncated: it has {} bytes, but needs {} for {}x{} samples of {}", CPLGetFilename(file.c_str()),
      status.st_size, static_cast<std::int64_t>(std::min(needed, 0x1p62)), band.GetYSize(), band.GetXSize(),
      GDALGetDataTypeName(band.GetRasterDataType())));
}

/// Offsets are in bytes, and those of pixels and lines may be negative.
double end_of_raw(GDALRasterBand& band, double first, double pixel, double line) {
  return first + std::max(pixel, 0.0) * (band.GetXSize() - 1) + std::max(line, 0.0) * (band.GetYSize() - 1) +
         GDALGetDataTypeSizeBytes(band.GetRasterDataType());
}

double end_of_tiff(GDALRasterBand& band) {
  int width = 0;
  int height = 0;
  band.GetBlockSize(&width, &height);
  const auto of_last_block = [&](std::string_view item) {
    const std::string key =
        fmt::format("{}{}_{}", item, (band.GetXSize() - 1) / width, (band.GetYSize() - 1) / height);
    const char* value = band.GetMetadataItem(key.c_str(), "TIFF");
    return value == nullptr ? 0 : CPLAtof(value);
  };
  return of_last_block("BLOCK_OFFSET_") + of_last_block("BLOCK_SIZE_");
}

}  // namespace

void require_whole(GDALDataset& dataset) {
  const std::string_view driver = dataset.GetDriverName();
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (driver == "GTiff") require_bytes(dataset.GetDescription(), end_of_tiff(*band), *band);
    const auto* raw = dynamic_cast<RawRasterBand*>(band);
    if (raw == nullptr) continue;
    const char* compressed = dataset.GetMetadataItem("file_compression", "ENVI");
    if (compressed != nullptr && CPLTestBool(compressed)) continue;
    const double end = end_of_raw(*band, static_cast<double>(raw->GetImgOffset()), raw->GetPixelOffset(),
                                  raw->GetLineOffset());
    const char* name = dataset.GetDescription();
    require_bytes(driver == "RRASTER" ? CPLResetExtension(name, "gri") : name, end, *band);
  }
}

}  // namespace wavefold::io::geo
