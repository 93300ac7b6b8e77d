#include <cmath>

#include "io/geo/gdal.hpp"

namespace wavefold::io::geo {
namespace {

void locate(GDALDataset& dataset, Georeference place) {
  if (place.control_points.empty()) {
    Session::check(dataset.SetGeoTransform(place.transform.data()) == CE_None);
    Session::check(dataset.SetProjection(place.crs.c_str()) == CE_None);
    return;
  }
  char unnamed[] = "";
  std::vector<GDAL_GCP> points;
  points.reserve(place.control_points.size());
  for (const auto& [row, column, x, y, z] : place.control_points)
    points.push_back({unnamed, unnamed, column, row, x, y, z});
  Session::check(dataset.SetGCPs(static_cast<int>(points.size()), points.data(), place.crs.c_str()) ==
                 CE_None);
}

class GeoTiffStore final : public Store {
 public:
  GeoTiffStore(std::string path, const ImageInfo& info)
      : path_(std::move(path)), type_(info.dtype == DType::complex64 ? GDT_CFloat32 : GDT_Float32) {
    const Session session;
    const char* options[] = {"BIGTIFF=IF_SAFER", nullptr};
    dataset_.reset(GetGDALDriverManager()->GetDriverByName("GTiff")->Create(
        path_.c_str(), static_cast<int>(info.shape[1]), static_cast<int>(info.shape[0]), 1, type_,
        const_cast<char**>(options)));
    check(dataset_ != nullptr);
    if (info.georeference) locate(*dataset_, *info.georeference);
    if (info.nodata) dataset_->GetRasterBand(1)->SetNoDataValue(*info.nodata);
  }

  void write(const Box& region, const ArrayView& values) override {
    const Session session;
    const GSpacing bytes = GDALGetDataTypeSizeBytes(type_);
    const auto rows = static_cast<int>(region.shape[0]);
    const auto columns = static_cast<int>(region.shape[1]);
    GDALRasterBand& band = *dataset_->GetRasterBand(1);
    check(band.RasterIO(GF_Write, static_cast<int>(region.origin[1]), static_cast<int>(region.origin[0]),
                        columns, rows, const_cast<void*>(values.data), columns, rows, type_,
                        bytes * values.strides[1], bytes * values.strides[0], nullptr) == CE_None &&
          band.FlushCache() == CE_None);
  }

  void close() override {
    const Session session;
    dataset_.reset();
    check(CPLGetLastErrorType() < CE_Failure);
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded)
      throw std::runtime_error(fmt::format("{}: {}", CPLGetFilename(path_.c_str()), CPLGetLastErrorMsg()));
  }

  std::string path_;
  GDALDataType type_;
  GDALDatasetUniquePtr dataset_;
};

}  // namespace

std::unique_ptr<Store> create_geotiff(const std::string& path, const ImageInfo& info) {
  return std::make_unique<GeoTiffStore>(path, info);
}

std::string encode_geotiff(const BandImage& image) {
  const Session session;
  const std::string name = fmt::format("/vsimem/wavefold-{}.tif", fmt::ptr(&image));
  const auto [rows, columns] = image.shape;
  const char* options[] = {"INTERLEAVE=BAND", "BIGTIFF=IF_SAFER", nullptr};
  GDALDatasetUniquePtr dataset(GetGDALDriverManager()->GetDriverByName("GTiff")->Create(
      name.c_str(), columns, rows, static_cast<int>(image.bands.size()), GDT_Float32,
      const_cast<char**>(options)));
  Session::check(dataset != nullptr);
  if (image.georeference) locate(*dataset, *image.georeference);
  for (const auto& [key, text] : image.notes) dataset->SetMetadataItem(key.c_str(), text.c_str());
  std::vector<float> values(std::int64_t{rows} * columns);
  for (int number = 0; const Band& band : image.bands) {
    GDALRasterBand& stored = *dataset->GetRasterBand(++number);
    stored.SetDescription(band.name.c_str());
    stored.SetUnitType(band.unit.c_str());
    if (image.nodata) stored.SetNoDataValue(*image.nodata);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(band.value(i));
    Session::check(stored.RasterIO(GF_Write, 0, 0, columns, rows, values.data(), columns, rows, GDT_Float32,
                                   0, 0, nullptr) == CE_None);
    stored.FlushCache();
  }
  dataset.reset();
  vsi_l_offset size = 0;
  const std::unique_ptr<GByte, decltype(&VSIFree)> bytes(VSIGetMemFileBuffer(name.c_str(), &size, TRUE),
                                                         VSIFree);
  Session::check(bytes != nullptr && CPLGetLastErrorType() < CE_Failure);
  return {reinterpret_cast<const char*>(bytes.get()), size};
}

}  // namespace wavefold::io::geo
