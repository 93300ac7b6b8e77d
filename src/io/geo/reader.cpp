#include <algorithm>

#include "core/parallel.hpp"
#include "core/portable.hpp"
#include "io/axes.hpp"
#include "io/formats.hpp"
#include "io/geo/load.hpp"
#include "io/geo/sources.hpp"

namespace wavefold::io {
namespace {

class GeoReader final : public Reader {
 public:
  GeoReader(ImageInfo image, std::vector<Path> all_files, std::unique_ptr<geo::Dataset> dataset)
      : Reader(std::move(image), std::move(all_files)), dataset_(std::move(dataset)) {}

 private:
  /// In runs of whole blocks, which threads share.
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const override {
    constexpr int kLeastRows = 64;
    const std::int64_t run = round_up(kLeastRows, dataset_->block_rows);
    const std::int64_t top = box.origin[1];
    const std::int64_t bottom = top + box.shape[1];
    const std::int64_t runs = ceil_div(bottom, run) - top / run;
    parallel_for(box.shape[0] * runs, threads, [&](std::int64_t index, int /*worker*/) {
      const std::int64_t plane = index / runs;
      const std::int64_t start = (top / run + index % runs) * run;
      const RowCol<std::int64_t> corner{std::max(start, top), box.origin[2]};
      const RowCol<std::int64_t> size{std::min(start + run, bottom) - corner.row, box.shape[2]};
      const auto band = static_cast<int>(volume.time + volume.channel + box.origin[0] + plane);  // one varies
      std::byte* to = out + (plane * box.shape[1] + corner.row - top) * size.col * size_of(info().dtype);
      geo::with_file_context(files().front(),
                             [&] { dataset_->read(band, corner.as<int>(), size.as<int>(), to); });
    });
  }

  std::unique_ptr<geo::Dataset> dataset_;
};

}  // namespace

std::unique_ptr<Reader> open_geo(const Path& path, const OpenOptions& options) {
  if (!geo::is_raster(path)) return {};
  const auto [files, sources] = geo::files_of_raster(path);
  geo::require_gdal(path);
  // Opening a source shows whether it is cut short.
  if (geo::plugin() == nullptr) {
    for (const Path& source : sources)
      geo::with_file_context(path, [&] { return extras().open(geo::kRasterio, source, {}); });
    ExternalImage image = extras().open(geo::kRasterio, path, options);
    image.files = files;
    return open(image, options);
  }
  const auto opened = [&](const Path& file, const OpenOptions& choices) {
    // GDAL would take a prefix such as "WMS:" for an order.
    return geo::with_file_context(
        path, [&] { return geo::plugin()->open(std::filesystem::absolute(file), choices); });
  };
  for (const Path& source : sources) {
    if (!opened(source, {})) fail(path, "it needs {}, whose format is not one that is read", source);
  }
  auto dataset = opened(path, options);
  if (!dataset) return {};
  ImageInfo info = dataset->info;
  name_axes(info, path, options);
  if (!info.axes.ends_with("YX")) fail(path, "its last axes are YX, so they cannot be {}", info.axes);
  return std::make_unique<GeoReader>(std::move(info), files, std::move(dataset));
}

}  // namespace wavefold::io
