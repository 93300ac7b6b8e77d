#include "workflows/offsets/images.hpp"

#include <algorithm>
#include <cmath>

#include "io/geo/load.hpp"

namespace wavefold::workflows {
namespace {

/// One plane of a file, counted from 1. Without a number the file must have only one, or bands.
Source plane_of(const std::shared_ptr<const io::Reader>& reader, std::optional<int> band, Job& job) {
  const io::ImageInfo& info = reader->info();
  const Path path = reader->name();
  const Shape shape{info.size('Y'), info.size('X')};
  const std::int64_t count = element_count(info.shape) / element_count(shape);
  if (info.axes.find('Y') == std::string::npos)
    io::fail(path, "an image is needed, but its shape is {}", shape_text(info.shape));
  if (band.value_or(1) > count) io::fail(path, "it has no band {}, but only {}", band.value_or(1), count);
  if (!band && count > 1) job.warn(formatted("{} has {} bands, of which the first is used", path, count));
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

bool is_on_a_map(const io::Georeference& place) { return place.control_points.empty(); }

bool have_one_crs(const io::Georeference& first, const io::Georeference& second, const Path& path) {
  return first.crs.empty() || second.crs.empty() || io::geo::is_same_crs(first.crs, second.crs, path);
}

/// Its own no-data value hides samples too.
Source open_mask(Job& job, const Input& input, const std::optional<io::Georeference>& image) {
  const std::shared_ptr reader = job.open(input);
  const Path& path = input.name();
  if (const auto& own = reader->info().georeference;
      own && image && is_on_a_map(*own) && is_on_a_map(*image)) {
    const double pixel = std::hypot(image->transform[1], image->transform[4]);
    const auto close = [&](double a, double b) { return std::abs(a - b) < 0.01 * pixel; };
    if (!have_one_crs(*own, *image, path) || !std::ranges::equal(own->transform, image->transform, close))
      io::fail(path, "it lies elsewhere on the map than its image; resample it onto that grid first");
  }
  Source mask = plane_of(reader, {}, job);
  const std::optional<double> nodata = reader->info().nodata;
  if (!nodata) return mask;
  return {.shape = mask.shape,
          .read = [read = mask.read, hidden = static_cast<float>(*nodata)](const Box& box) {
            Array values = to_host(read(box));
            std::replace(values.data(), values.data() + values.size(), hidden, 0.0F);
            return values;
          }};
}

}  // namespace

ImagePair::ImagePair(Job& job, const Input& reference, const Input& secondary, const PairOptions& options)
    : knows_nodata_(!options.nodata.empty()) {
  job.takes_complex = true;
  for (Side& side : sides_) {
    const bool is_reference = &side == sides_.data();
    const auto own = [&]<class T>(const std::vector<T>& values) -> std::optional<T> {
      if (values.empty()) return std::nullopt;
      return is_reference ? values.front() : values.back();
    };
    const Input& image = is_reference ? reference : secondary;
    const Input& mask = is_reference ? options.reference_mask : options.secondary_mask;
    const std::shared_ptr reader = job.open(image, {.dataset = own(options.dataset).value_or("")});
    side.name = image.name();
    side.samples = plane_of(reader, own(options.band), job);
    side.nodata = own(options.nodata).value_or(reader->info().nodata);
    if (!mask.empty()) side.mask = open_mask(job, mask, reader->info().georeference);
    if (is_reference) georeference_ = reader->info().georeference;
    if (!is_reference) align(reader->info().georeference);
  }
}

void ImagePair::align(const std::optional<io::Georeference>& secondary) {
  if (!georeference_ || !secondary || !is_on_a_map(*georeference_) || !is_on_a_map(*secondary)) return;
  const auto& a = georeference_->transform;
  const auto& b = secondary->transform;
  const std::string remedy = formatted("; resample it onto the grid of {} first", name(0));
  if (!have_one_crs(*georeference_, *secondary, name(1)))
    io::fail(name(1), "it has another coordinate system than the reference{}", remedy);
  const double pixel = std::hypot(a[1], a[4]);
  if (std::hypot(a[1] - b[1], a[4] - b[4]) + std::hypot(a[2] - b[2], a[5] - b[5]) > 1e-7 * pixel) {
    io::fail(name(1), "its pixels are {} by {}, but the reference's are {} by {}{}", b[1], b[5], a[1], a[5],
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
    io::fail(name(1), "it does not overlap the reference on the map");
}

offsets::Field ImagePair::match(const Job& job, offsets::Options options) const {
  const Pair whole = RowCol<double>{std::round(origin_shift_.row), std::round(origin_shift_.col)}.as<int>();
  if (whole != Pair{} && options.grid.centers.empty()) {  // a gross offset would widen the margin
    const offsets::Field grid = offsets::lay_out(reference().shape, options);
    options.grid.start = grid.matches.front().corner.as<std::optional<int>>();
    options.grid.count = grid.shape.as<std::optional<int>>();
  }
  options.gross_offset = options.gross_offset + whole;
  const auto image_of = [&](const Side& side) {
    offsets::Image image(side.samples);
    image.nodata = side.nodata;
    image.may_have_fill = !knows_nodata_;
    image.name = side.name;
    if (side.mask) image.mask = *side.mask;
    return image;
  };
  offsets::Field field = offsets::dense(image_of(sides_[0]), image_of(sides_[1]), options, job.execution,
                                        job.progress("matching"));
  for (offsets::Match& match : field.matches) {
    match.gross = match.gross - whole;
    match.estimate.offset = match.estimate.offset - (origin_shift_ - whole.as<double>()).as<float>();
  }
  return field;
}

}  // namespace wavefold::workflows
