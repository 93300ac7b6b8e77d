#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "io/geo/gdal.hpp"

namespace wavefold::io::geo {
namespace {

/// Complex integers become floats.
std::pair<DType, GDALDataType> types_of(GDALRasterBand& band) {
  const GDALDataType stored = band.GetRasterDataType();
  const char* pixel_type = band.GetMetadataItem("PIXELTYPE", "IMAGE_STRUCTURE");
  switch (stored) {
    case GDT_Byte:
      return {pixel_type != nullptr && EQUAL(pixel_type, "SIGNEDBYTE") ? DType::int8 : DType::uint8, stored};
    case GDT_UInt16: return {DType::uint16, stored};
    case GDT_Int16: return {DType::int16, stored};
    case GDT_UInt32: return {DType::uint32, stored};
    case GDT_Int32: return {DType::int32, stored};
    case GDT_Float32: return {DType::float32, stored};
    case GDT_CFloat64: return {DType::complex128, stored};
    default:
      return GDALDataTypeIsComplex(stored) != 0 ? std::pair{DType::complex64, GDT_CFloat32}
                                                : std::pair{DType::float64, GDT_Float64};
  }
}

void set_crs(Georeference& place, const OGRSpatialReference& crs) {
  char* text = nullptr;
  if (crs.exportToWkt(&text) == OGRERR_NONE) place.crs = text;
  CPLFree(text);
  if (crs.IsProjected() != 0) place.meters_per_unit = crs.GetLinearUnits();
}

std::optional<Georeference> georeference_of(GDALDataset& dataset) {
  Georeference place;
  const bool is_gridded = dataset.GetGeoTransform(place.transform.data()) == CE_None &&
                          place.transform != Georeference{}.transform;
  if (is_gridded) {
    if (const OGRSpatialReference* crs = dataset.GetSpatialRef()) set_crs(place, *crs);
    return place;
  }
  if (dataset.GetGCPCount() == 0) return {};
  place = {.crs = dataset.GetGCPProjection()};
  for (const GDAL_GCP& point : std::span(dataset.GetGCPs(), dataset.GetGCPCount())) {
    place.control_points.push_back(
        {point.dfGCPLine, point.dfGCPPixel, point.dfGCPX, point.dfGCPY, point.dfGCPZ});
  }
  return place;
}

/// Beside each image, NISAR's radar products state its spacings. Its geocoded ones list their pixels'
/// centres, and an EPSG code.
void read_nisar_grid(const std::string& path, const std::string& name, ImageInfo& info) {
  const GDALDatasetUniquePtr file = open_handle(path, GDAL_OF_MULTIDIM_RASTER);
  const auto root = file ? file->GetRootGroup() : nullptr;
  const auto numbers = [&](const char* member) {
    // GDAL does not say where a file's only image lies.
    std::vector<std::string> groups{std::filesystem::path(name.substr(name.rfind(':') + 2)).parent_path()};
    if (name == path) groups.assign(kNisarGroups.begin(), kNisarGroups.end());
    std::shared_ptr<GDALMDArray> array;
    for (const std::string& group : groups)
      array = array || !root ? array : root->OpenMDArrayFromFullname(group + member);
    std::vector<double> values(array && array->GetDimensionCount() <= 1 ? array->GetTotalElementsCount() : 0);
    const GUInt64 first = 0;
    const std::size_t count = values.size();
    Session::check(count == 0 || array->Read(&first, &count, nullptr, nullptr,
                                             GDALExtendedDataType::Create(GDT_Float64), values.data()));
    return values;
  };
  for (int axis = 0; const char* member : {"/sceneCenterAlongTrackSpacing", "/slantRangeSpacing"}) {
    const std::vector spacing = numbers(member);
    info.radar_spacing.at(axis++) = spacing.size() == 1 ? spacing[0] : 0;
  }
  const std::vector x = numbers("/xCoordinates");
  const std::vector y = numbers("/yCoordinates");
  if (x.size() < 2 || y.size() < 2 || info.shape != Shape{std::ssize(y), std::ssize(x)}) return;
  info.radar_spacing = {};
  const auto step = [](const std::vector<double>& at) {
    return (at.back() - at.front()) / static_cast<double>(at.size() - 1);
  };
  Georeference place{.transform = {x[0] - step(x) / 2, step(x), 0, y[0] - step(y) / 2, 0, step(y)}};
  const std::vector code = numbers("/projection");
  if (OGRSpatialReference crs; !code.empty() && crs.importFromEPSG(static_cast<int>(code[0])) == OGRERR_NONE)
    set_crs(place, crs);
  info.georeference = place;
}

/// GDAL's name for the image of a container whose path ends as `wanted` does; by default NISAR's first.
std::string choose_subdataset(GDALDataset& container, const std::string& wanted) {
  const CPLStringList listed(container.GetMetadata("SUBDATASETS"), FALSE);
  std::vector<std::string> names;
  while (const char* name =
             listed.FetchNameValue(fmt::format("SUBDATASET_{}_NAME", names.size() + 1).c_str()))
    names.emplace_back(name);
  // NISAR's calibration tables have the names of its images.
  const auto is_image = [](const std::string& name) {
    const std::string inner = name.substr(name.rfind(':') + 1);
    return inner.find("/metadata/") == std::string::npos &&
           (inner.find("/swaths/") != std::string::npos || inner.find("/grids/") != std::string::npos);
  };
  if (std::ranges::any_of(names, is_image)) std::erase_if(names, std::not_fn(is_image));
  const std::vector<std::string> usual{"swaths/frequencyA/HH", "swaths/frequencyA/VV", "grids/frequencyA/HH",
                                       "grids/frequencyA/VV"};
  for (const std::string& end : wanted.empty() ? usual : std::vector{"swaths/frequencyA/" + wanted, wanted}) {
    for (const std::string& name : names) {
      if (name.ends_with(end.starts_with('/') ? end : "/" + end) || name.ends_with(":" + end)) return name;
    }
  }
  std::string message = wanted.empty() ? "it holds several images, so `dataset` must name one of"
                                       : fmt::format("it has no dataset \"{}\", but only", wanted);
  for (const std::string& name : names)
    message += "\n  " + name.substr(name.find_first_not_of('/', name.rfind(':') + 1));
  throw std::runtime_error(names.empty() ? "it holds no image" : message);
}

/// Null if all that hides samples is a no-data value.
GDALRasterBand* mask_of(GDALDataset& dataset) {
  GDALRasterBand* first = dataset.GetRasterBand(1);
  GDALRasterBand* last = dataset.GetRasterBand(dataset.GetRasterCount());
  if (first->GetMaskFlags() == GMF_PER_DATASET) return first->GetMaskBand();
  return last != first && last->GetColorInterpretation() == GCI_AlphaBand ? last : nullptr;
}

void describe_bands(GDALDataset& dataset, ImageInfo& info) {
  for (GDALRasterBand* band : dataset.GetBands()) {
    int has_nodata = 0;
    const double nodata = band->GetNoDataValue(&has_nodata);
    info.channel_nodata.push_back(has_nodata != 0 ? std::optional(nodata) : std::nullopt);
    info.channel_names.emplace_back(band->GetColorInterpretation() == GCI_AlphaBand ? "alpha"
                                                                                    : band->GetDescription());
  }
  info.nodata = info.channel_nodata.front();
  const auto is_alike = [first = info.nodata](std::optional<double> own) {
    return own == first || (own && first && std::isnan(*own) && std::isnan(*first));
  };
  if (std::ranges::all_of(info.channel_nodata, is_alike)) info.channel_nodata.clear();
  info.has_mask = mask_of(dataset) != nullptr;
  if (dataset.GetRasterCount() == 1) return info.channel_names.clear();
  info.shape.insert(info.shape.begin(), dataset.GetRasterCount());
  info.axes = "CYX";
}

class GdalDataset final : public Dataset {
 public:
  GdalDataset(std::string name, GDALDatasetUniquePtr opened, bool is_mask)
      : name_(std::move(name)), is_mask_(is_mask) {
    GDALRasterBand& first = band_of(*opened, 0);
    std::tie(info.dtype, type_) = types_of(first);
    info.shape = {opened->GetRasterYSize(), opened->GetRasterXSize()};
    info.axes = "YX";
    if (!is_mask) describe_bands(*opened, info);
    info.georeference = georeference_of(*opened);
    first.GetBlockSize(nullptr, &block_rows);
    const std::string_view driver = opened->GetDriverName();
    takes_turns_ = driver.starts_with("HDF") || driver == "netCDF";
    handles_[owner()] = std::move(opened);
  }

  void read(int band, Pair corner, Pair size, std::byte* out) const override {
    static std::mutex hdf_library;
    const Session session;
    const auto turn = takes_turns_ ? std::unique_lock(hdf_library) : std::unique_lock<std::mutex>();
    GDALDataset& dataset = handle();
    Session::check(band_of(dataset, band)
                       .RasterIO(GF_Read, corner.col, corner.row, size.col, size.row, out, size.col, size.row,
                                 type_, 0, 0, nullptr) == CE_None);
    dataset.FlushCache();  // else decoded blocks pile up, to a twentieth of the machine's memory
  }

 private:
  GDALRasterBand& band_of(GDALDataset& dataset, int band) const {
    GDALRasterBand* mask = is_mask_ ? mask_of(dataset) : nullptr;
    if (is_mask_ && mask == nullptr) throw std::runtime_error("it has no mask band");
    return is_mask_ ? *mask : *dataset.GetRasterBand(band + 1);
  }

  /// GDAL shares files among the handles that one thread opens, so each thread keeps to its own.
  [[nodiscard]] std::thread::id owner() const {
    return takes_turns_ ? std::thread::id() : std::this_thread::get_id();
  }

  GDALDataset& handle() const {
    const std::scoped_lock lock(mutex_);
    GDALDatasetUniquePtr& own = handles_[owner()];
    if (!own) own = open_handle(name_);
    Session::check(own != nullptr);
    return *own;
  }

  std::string name_;
  bool is_mask_;
  GDALDataType type_ = GDT_Unknown;
  bool takes_turns_ = false;  ///< Its library may not be safe for threads.
  mutable std::mutex mutex_;
  mutable std::map<std::thread::id, GDALDatasetUniquePtr> handles_;
};

}  // namespace

std::unique_ptr<Dataset> open_dataset(const std::string& path, const OpenOptions& options) {
  const Session session;
  std::string name = path;
  GDALDatasetUniquePtr opened = open_handle(name);
  if (!opened && std::string_view(CPLGetLastErrorMsg()).find("not recognized") != std::string::npos)
    return {};
  Session::check(opened != nullptr);
  if (opened->GetRasterCount() == 0) {
    name = choose_subdataset(*opened, options.dataset);
    opened = open_handle(name);
    Session::check(opened != nullptr && opened->GetRasterCount() > 0);
  } else if (!options.dataset.empty() && options.warning && EQUAL(opened->GetDriverName(), "HDF5Image")) {
    options.warning(fmt::format("{} holds only one image, which is taken for \"{}\"", path, options.dataset));
  }
  require_whole(*opened);
  const bool is_hdf5 = EQUAL(opened->GetDriverName(), "HDF5Image");
  auto dataset = std::make_unique<GdalDataset>(name, std::move(opened), options.dataset == kMaskDataset);
  if (is_hdf5 && !dataset->info.georeference) read_nisar_grid(path, name, dataset->info);
  return dataset;
}

}  // namespace wavefold::io::geo
