#include "cli/offsets/images.hpp"

#include <cmath>

#include "io/geo/load.hpp"

namespace wavefold::cli {
namespace {

/// One plane of a file, counted from 1. Without a number the file must have only one, or bands.
Source plane_of(std::shared_ptr<const io::Reader> reader, std::optional<int> band, Job& job) {
  const io::ImageInfo& info = reader->info();
  const Path& path = reader->files().front();
  const Shape shape{info.size('Y'), info.size('X')};
  const std::int64_t count = element_count(info.shape) / element_count(shape);
  if (info.axes.find('Y') == std::string::npos)
    io::fail(path, "an image is needed, but its shape is ", shape_text(info.shape));
  if (band.value_or(1) > count) io::fail(path, "it has no band ", band.value_or(1), ", but only ", count);
  if (!band && count > 1)
    job.warn(concat(path.string(), " has ", count, " bands, of which the first is used"));
  const std::int64_t index = band.value_or(1) - 1;
  const std::int64_t depth = info.size('Z');
  const io::VolumeIndex volume{.time = index / depth / info.size('C'),
                               .channel = index / depth % info.size('C')};
  const bool has_depth = info.volume_shape().size() == 3;
  return {.shape = shape, .dtype = info.dtype, .read = [=, threads = job.execution.threads](Box box) {
            if (!has_depth) return reader->read(volume, box, threads);
            box.origin.insert(box.origin.begin(), index % depth);
            box.shape.insert(box.shape.begin(), 1);
            return reader->read(volume, box, threads).reshaped({box.shape[1], box.shape[2]});
          }};
}

bool is_on_a_map(const std::optional<io::Georeference>& place) {
  return place && place->control_points.empty() && !place->crs.empty();
}

}  // namespace

void ImagePair::declare_files(Arguments& arguments) {
  arguments.option("REF", "", "The reference image: ISCE, VRT, ENVI, GeoTIFF, HDF5, TIFF or .npy",
                   sides_[0].path, path_from);
  arguments.option("SEC", "", "The secondary image", sides_[1].path, path_from);
}

void ImagePair::declare(Arguments& arguments) {
  arguments.heading("The images (a second value is for the secondary)");
  arguments.option("--band", "N[,N]", "From 1; by default the first", bands_, list_of(count_from));
  arguments.option("--dataset", "NAME[,NAME]",
                   "In an HDF5 file, as in HV or frequencyB/HH; by default frequencyA/HH", datasets_,
                   list_of([](std::string_view name) { return std::string(name); }));
  arguments.add("--nodata", "VALUE",
                "Samples to leave out: a number, nan or none; by default what each file says",
                [this](const std::string& text) {
                  replaces_nodata_ = true;
                  if (lowercase(text) == "none") return;
                  sides_[0].nodata = sides_[1].nodata = lowercase(text) == "nan" ? NAN : number_from(text);
                });
  arguments.option("--reference-mask", "FILE", "Samples are left out where it is 0", sides_[0].mask_path,
                   path_from);
  arguments.option("--secondary-mask", "FILE", "The same for the secondary", sides_[1].mask_path, path_from);
}

void ImagePair::declare_isce(Arguments& arguments) {
  arguments.option("--reference,-r", "FILE", "REF", sides_[0].path, path_from);
  arguments.option("--secondary,-s", "FILE", "SEC", sides_[1].path, path_from);
}

void ImagePair::open(Job& job) {
  if (sides_[0].path.empty() || sides_[1].path.empty())
    throw UsageError("a reference and a secondary image are needed; see wavefold offsets --help");
  job.takes_complex = true;
  for (Side& side : sides_) {
    const bool is_reference = &side == sides_.data();
    const auto own = [&](const auto& values) { return is_reference ? values.front() : values.back(); };
    const std::shared_ptr reader = job.open(side.path, {.dataset = own(datasets_)});
    side.samples = plane_of(reader, bands_.empty() ? std::nullopt : std::optional(own(bands_)), job);
    if (!replaces_nodata_) side.nodata = reader->info().nodata;
    if (!side.mask_path.empty()) side.mask = plane_of(job.open(side.mask_path), {}, job);
    if (is_reference) georeference_ = reader->info().georeference;
    if (!is_reference) align(reader->info().georeference);
  }
}

void ImagePair::align(const std::optional<io::Georeference>& secondary) {
  if (!georeference_ || !secondary || !is_on_a_map(georeference_) || !is_on_a_map(secondary)) return;
  const auto& a = georeference_->transform;
  const auto& b = secondary->transform;
  const std::string remedy = concat("; resample it onto the grid of ", path(0).string(), " first");
  if (!io::geo::gdal_for(path(1)).is_same_crs(georeference_->crs, secondary->crs))
    io::fail(path(1), "it has another coordinate system than the reference", remedy);
  const double pixel = std::hypot(a[1], a[4]);
  if (std::hypot(a[1] - b[1], a[4] - b[4]) + std::hypot(a[2] - b[2], a[5] - b[5]) > 1e-7 * pixel) {
    io::fail(path(1), "its pixels are ", b[1], " by ", b[5], ", but the reference's are ", a[1], " by ", a[5],
             remedy);
  }
  const double x = a[0] - b[0];
  const double y = a[3] - b[3];
  const double determinant = a[1] * a[5] - a[2] * a[4];
  origin_shift_ = {(a[1] * y - a[4] * x) / determinant, (a[5] * x - a[2] * y) / determinant};
  const auto overlaps = [&](double shift, int axis) {
    return shift > -static_cast<double>(reference().shape[axis]) &&
           shift < static_cast<double>(sides_[1].samples.shape[axis]);
  };
  if (!overlaps(origin_shift_.row, 0) || !overlaps(origin_shift_.col, 1))
    io::fail(path(1), "it does not overlap the reference on the map");
}

offsets::Field ImagePair::match(const Job& job, offsets::Options options) const {
  const Pair whole = RowCol<double>{std::round(origin_shift_.row), std::round(origin_shift_.col)}.as<int>();
  if (whole != Pair{} && options.grid.centers.empty()) {  // a gross offset would widen the margin
    const offsets::Field grid = offsets::lay_out(reference().shape, options);
    options.grid.start = grid.matches.front().corner.as<std::optional<int>>();
    options.grid.count = grid.shape.as<std::optional<int>>();
  }
  options.gross_offset = options.gross_offset + whole;
  const auto image_of = [](const Side& side) {
    offsets::Image image(side.samples);
    image.nodata = side.nodata;
    if (side.mask) image.mask = *side.mask;
    return image;
  };
  Progress progress = job.progress("matching");
  offsets::Field field = offsets::dense(image_of(sides_[0]), image_of(sides_[1]), options, job.execution,
                                        [&](int done, int total) { progress.show(1.0 * done / total); });
  for (offsets::Match& match : field.matches) {
    match.gross = match.gross - whole;
    match.estimate.offset = match.estimate.offset - (origin_shift_ - whole.as<double>()).as<float>();
  }
  return field;
}

}  // namespace wavefold::cli
