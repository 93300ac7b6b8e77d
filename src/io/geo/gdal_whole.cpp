#include <cpl_minixml.h>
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

/// The raw bands of a VRT show their layout only in its XML.
void require_whole_raw_bands(GDALDataset& vrt) {
  char** text = vrt.GetMetadata("xml:VRT");
  const CPLXMLTreeCloser tree(text == nullptr ? nullptr : CPLParseXMLString(*text));
  const std::filesystem::path folder = std::filesystem::path(vrt.GetDescription()).parent_path();
  for (const CPLXMLNode* node = tree ? tree->psChild : nullptr; node != nullptr; node = node->psNext) {
    if (!EQUAL(CPLGetXMLValue(node, "subClass", ""), "VRTRawRasterBand")) continue;
    const auto number = [&](const char* key) { return CPLAtof(CPLGetXMLValue(node, key, "0")); };
    GDALRasterBand& band = *vrt.GetRasterBand(static_cast<int>(number("band")));
    const std::filesystem::path source = CPLGetXMLValue(node, "SourceFilename", "");
    require_bytes(number("SourceFilename.relativeToVRT") != 0 ? folder / source : source,
                  end_of_raw(band, number("ImageOffset"), number("PixelOffset"), number("LineOffset")), band);
  }
}

void require_whole_sources(GDALDataset& vrt, int depth);

void require_whole_at(GDALDataset& dataset, int depth) {
  const std::string_view driver = dataset.GetDriverName();
  if (driver == "VRT") {
    require_whole_raw_bands(dataset);
    return require_whole_sources(dataset, depth);
  }
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (driver == "GTiff") require_bytes(dataset.GetDescription(), end_of_tiff(*band), *band);
    const auto* raw = dynamic_cast<RawRasterBand*>(band);
    if (raw == nullptr || (driver != "ENVI" && driver != "ISCE" && driver != "ROI_PAC")) continue;
    const char* compressed = dataset.GetMetadataItem("file_compression", "ENVI");
    if (compressed != nullptr && CPLTestBool(compressed)) continue;
    const double end = end_of_raw(*band, static_cast<double>(raw->GetImgOffset()), raw->GetPixelOffset(),
                                  raw->GetLineOffset());
    require_bytes(dataset.GetDescription(), end, *band);
  }
}

void require_whole_sources(GDALDataset& vrt, int depth) {
  constexpr int kDeepest = 4;  // VRTs may name one another
  const CPLStringList files(vrt.GetFileList());
  for (int i = 1; i < files.size() && depth < kDeepest; ++i) {
    if (const auto source = open_handle(files[i])) require_whole_at(*source, depth + 1);
  }
}

}  // namespace

void require_whole(GDALDataset& dataset) { require_whole_at(dataset, 0); }

}  // namespace wavefold::io::geo
