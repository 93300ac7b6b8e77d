#include "workflows/offsets/images.hpp"

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"
#include "offsets/part.hpp"
#include "wavefold/io_extras.hpp"
#include "workflows/offsets/maps.hpp"

namespace wavefold::workflows {
namespace {

using OpenImage = std::shared_ptr<const io::Reader>;

/// Its planes, without an alpha band.
std::int64_t band_count(const io::ImageInfo& info) {
  const bool has_alpha = info.has_mask && !info.channel_names.empty() && info.channel_names.back() == "alpha";
  return element_count(info.shape) / (info.size('Y') * info.size('X')) - (has_alpha ? 1 : 0);
}

/// One plane of a file, counted from 1. Without a number the file must have only one, or bands.
Source plane_of(const OpenImage& reader, std::optional<int> band, Job& job) {
  const io::ImageInfo& info = reader->info();
  const Path path = reader->name();
  const Shape shape{info.size('Y'), info.size('X')};
  const std::int64_t count = band_count(info);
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

Source stack_of(const OpenImage& reader, Job& job) {
  std::vector<Source> planes;
  for (int band = 1; band <= band_count(reader->info()); ++band)
    planes.push_back(plane_of(reader, band, job));
  const Source first = planes.front();
  return {.shape = {std::ssize(planes), first.shape[0], first.shape[1]},
          .dtype = first.dtype,
          .read = [planes = std::move(planes)](const Box& box) {
            Array all(box.shape, planes.front().dtype);
            const Shape one{1, box.shape[1], box.shape[2]};
            for (std::int64_t layer = 0; layer < box.shape[0]; ++layer) {
              const Array plane = planes[box.origin[0] + layer].read(offsets::Region::of(box).box());
              copy_values(plane.reshaped(one), ArrayView(all).part({{layer, 0, 0}, one}));
            }
            return all;
          }};
}

Source open_mask(Job& job, const Input& input, const std::optional<io::Georeference>& image) {
  const std::shared_ptr reader = job.open(input);
  const Path& path = input.name();
  if (const auto& own = reader->info().georeference; own && image && is_on_a_map(own) && is_on_a_map(image)) {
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

/// It shows what both do.
Source joined(const Source& own, const Source& given) {
  if (own.shape != given.shape) return given;  // which the matching refuses
  return {.shape = own.shape, .read = [own, given](const Box& box) {
            Array values = to_host(given.read(box));
            const Array shown = to_host(own.read(box));
            for (std::int64_t i = 0; i < values.size(); ++i)
              values.data()[i] = shown.data()[i] == 0 ? 0 : values.data()[i];
            return values;
          }};
}

/// Of one band, or of all in a stack.
std::optional<double> declared_nodata(const io::Reader& reader, std::optional<int> band, bool is_stack) {
  const auto& each = reader.info().channel_nodata;
  if (each.empty()) return reader.info().nodata;
  if (is_stack) io::fail(reader.name(), "its bands have different no-data values, so a stack needs `nodata`");
  return each.at(band.value_or(1) - 1);
}

struct Side {
  OpenImage reader;
  offsets::Image image;
};

Side open_side(Job& job, const Input& input, const Input& mask, const PairOptions& options, bool is_reference,
               bool is_stack) {
  const auto own = [&]<class T>(const std::vector<T>& values) -> std::optional<T> {
    if (values.empty()) return std::nullopt;
    return is_reference ? values.front() : values.back();
  };
  const OpenImage reader = job.open(input, {.dataset = own(options.dataset).value_or("")});
  offsets::Image image(is_stack ? stack_of(reader, job) : plane_of(reader, own(options.band), job));
  image.name = input.name();
  const auto nodata = own(options.nodata);
  image.nodata = nodata ? *nodata : declared_nodata(*reader, own(options.band), is_stack);
  image.may_have_fill = !nodata || nodata->has_value();
  if (reader->info().has_mask && !reader->files().empty())
    image.mask =
        plane_of(job.open(reader->files().front(), {.dataset = std::string(io::kMaskDataset)}), 1, job);
  if (!mask.empty()) {
    const Source given = open_mask(job, mask, reader->info().georeference);
    image.mask = image.mask ? joined(std::get<Source>(*image.mask), given) : given;
  }
  return {reader, image};
}

void require_one_spacing(const io::Reader& first, const io::Reader& second) {
  const auto a = first.info().radar_spacing;
  const auto b = second.info().radar_spacing;
  const auto differ = [&](int axis) {
    return a.at(axis) > 0 && b.at(axis) > 0 && std::abs(a.at(axis) / b.at(axis) - 1) > 0.005;
  };
  if (!differ(0) && !differ(1)) return;
  io::fail(second.name(),
           "its pixels are {:.4g} m along the track and {:.4g} m in range, but the reference's are {:.4g} m "
           "and {:.4g} m, so "
           "their offsets are no motion; resample one onto the other's grid, or give `ignore_spacing`",
           b[0], b[1], a[0], a[1]);
}

}  // namespace

ImagePair::ImagePair(Job& job, const Input& first, const Input& second, const PairOptions& options,
                     bool is_stack) {
  require_usage(!is_stack || options.band.empty(), "`stack` takes every band, so `band` cannot pick one");
  job.takes_complex = true;
  const Side here = open_side(job, first, options.reference_mask, options, true, is_stack);
  const Side there = open_side(job, second, options.secondary_mask, options, false, is_stack);
  if (!options.ignore_spacing) require_one_spacing(*here.reader, *there.reader);
  reference = here.image;
  secondary = there.image;
  georeference = here.reader->info().georeference;
  if (const auto& other = there.reader->info().georeference;
      georeference && other && is_on_a_map(georeference) && is_on_a_map(other))
    is_reprojected = align(secondary, *other, *georeference, offsets::plane_size(reference_samples().shape),
                           job.execution);
}

Source ImagePair::open_on_reference(Job& job, const Input& mask) const {
  return open_mask(job, mask, georeference);
}

}  // namespace wavefold::workflows
