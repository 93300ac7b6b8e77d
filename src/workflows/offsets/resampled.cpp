#include "workflows/offsets/resampled.hpp"

#include "io/band_file.hpp"
#include "io/geo/load.hpp"
#include "io/stores.hpp"

namespace wavefold::workflows {
namespace {

/// A TIFF is GDAL's if it has a map or complex samples.
io::Writer start_resampled(Job& job, const Path& path, const ImagePair& images,
                           const offsets::Field& layout) {
  const Shape& shape = images.reference_samples().shape;
  require_usage(
      layout.skip && shape.size() == 2,
      "`resampled` needs one pair and a regular grid, so it goes with neither `stack` nor `centers`");
  const bool has_phases = is_complex(offsets::dtype_of(images.secondary.samples));
  const io::ImageInfo info{.shape = shape,
                           .axes = "YX",
                           .dtype = has_phases ? DType::complex64 : DType::float32,
                           .nodata = NAN,
                           .georeference = images.georeference};
  const bool is_geotiff =
      io::BandFile::format_of(path) == io::BandFile::Format::geotiff && (has_phases || info.georeference);
  return {
      is_geotiff ? io::geo::start_geotiff(job.outputs, path, info) : io::start_image(job.outputs, path, info),
      info, path};
}

}  // namespace

ResampledFile::ResampledFile(Job& job, const Path& path, const ImagePair& images,
                             const offsets::Field& layout)
    : job_(job),
      writer_(start_resampled(job, path, images, layout)),
      moved_(offsets::resampled(
          images.secondary, layout.reference_size, [this](offsets::Region /*region*/) { return motion_; }, 1,
          true, job.execution)) {}

void ResampledFile::write(const offsets::Field& field) {
  if (field.count(offsets::Status::matched) > 0) {
    motion_ = offsets::motion_of(field);
  } else {
    job_.warn("no window is valid, so the resampled secondary has no data");
    motion_ = std::make_shared<const offsets::MotionField>(
        offsets::MotionField::of_grid({offsets::kNoOffset}, {1, 1}, {}, {1, 1}));
  }
  const Pair size = field.reference_size;
  const std::int64_t limit = job_.execution.memory_limit;
  const std::int64_t pixels = limit > 0 ? std::min<std::int64_t>(limit / 32, 1 << 22) : 1 << 22;
  const auto rows = static_cast<int>(std::max<std::int64_t>(pixels / size.col, 1));
  for (const offsets::Region slab : offsets::Region{{}, size}.cut({rows, size.col})) {
    job_.show("resampling", 1.0 * slab.first.row / size.row);
    writer_.write({}, moved_.read(slab.box()), slab.box().origin);
  }
  writer_.commit();
}

}  // namespace wavefold::workflows
