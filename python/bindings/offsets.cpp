#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "offsets/names.hpp"
#include "offsets/scene.hpp"

namespace wavefold::python {
namespace {

using namespace offsets;
using namespace nb::literals;
using Two = std::array<int, 2>;
template <class T>
using Pairs = nb::ndarray<const T, nb::shape<-1, 2>, nb::c_contig, nb::device::cpu>;
using ImageParts = std::tuple<Input, std::optional<double>, std::optional<Input>>;

Pair pair_of(Two two) { return {two[0], two[1]}; }

template <class T>
std::vector<RowCol<T>> list_of(const Pairs<T>& pairs) {
  std::vector<RowCol<T>> list(pairs.shape(0));
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = {pairs(i, 0), pairs(i, 1)};
  return list;
}

/// A NumPy array of shape (items, values) with `values(item)` in each row.
template <class Items, class Values>
nb::object table_of(const Items& items, const Values& values) {
  using Row = decltype(values(items.front()));
  auto* rows = new std::vector<Row>(items.size());
  const nb::capsule owner(rows, [](void* kept) noexcept { delete static_cast<std::vector<Row>*>(kept); });
  std::ranges::transform(items, rows->begin(), values);
  return nb::cast(
      nb::ndarray<nb::numpy, typename Row::value_type>(rows->data(), {items.size(), Row().size()}, owner));
}

template <class T>
std::array<T, 2> row_of(RowCol<T> pair) {
  return {pair.row, pair.col};
}

std::array<float, 4> matrix_of(const Covariance& c) { return {c.rows, c.cross, c.cross, c.columns}; }

Image image_of(const ImageParts& parts) {
  const auto& [samples, nodata, mask] = parts;
  Image image(real_or_complex_view_of(samples));
  image.nodata = nodata;
  if (mask) image.mask = view_of(*mask);
  return image;
}

void make_options(Options* self, Two window, Two search, Two skip, int margin, std::optional<Two> start,
                  std::optional<Two> count, const Pairs<int>& centers, Two gross_offset,
                  const Pairs<int>& gross_offsets, std::string_view estimator, std::string_view deramp,
                  std::string_view deramp_axes, int raw_oversampling, int zoom, int surface_oversampling,
                  std::string_view interpolation, int snr_box, std::string_view prefilter,
                  int prefilter_width, std::optional<Two> coarse_search, int max_window) {
  Grid grid{.skip = pair_of(skip), .margin = margin, .centers = list_of(centers)};
  if (start) grid.start = {(*start)[0], (*start)[1]};
  if (count) grid.count = {(*count)[0], (*count)[1]};
  new (self) Options{.window = pair_of(window),
                     .search = pair_of(search),
                     .grid = std::move(grid),
                     .gross_offset = pair_of(gross_offset),
                     .gross_offsets = list_of(gross_offsets),
                     .estimator = kEstimators.parse(estimator),
                     .deramp = kDeramps.parse(deramp),
                     .deramp_axes = kAxes.parse(deramp_axes),
                     .raw_oversampling = raw_oversampling,
                     .zoom = zoom,
                     .surface_oversampling = surface_oversampling,
                     .interpolation = kInterpolations.parse(interpolation),
                     .snr_box = snr_box,
                     .prefilter = kPrefilters.parse(prefilter),
                     .prefilter_width = prefilter_width,
                     .coarse_search = coarse_search ? std::optional(pair_of(*coarse_search)) : std::nullopt,
                     .max_window = max_window};
}

nb::tuple run_dense(const ImageParts& reference, const ImageParts& secondary, const Options& options,
                    const Execution& execution, nb::handle progress) {
  const std::array images{image_of(reference), image_of(secondary)};
  const ProgressCallback callback = progress_of(progress);
  const Field field = released([&] { return dense(images[0], images[1], options, execution, callback); });
  nb::dict tables;
  const auto add = [&](const char* name, const auto& values) {
    tables[name] = table_of(field.matches, values);
  };
  add("offsets", [](const Match& match) { return row_of(match.total()); });
  add("gross", [](const Match& match) { return row_of(match.gross); });
  add("corners", [](const Match& match) { return row_of(match.corner); });
  add("centers", [](const Match& match) { return row_of(match.center()); });
  add("window", [](const Match& match) { return row_of(match.window); });
  add("covariance", [](const Match& match) { return matrix_of(match.estimate.covariance); });
  add("snr", [](const Match& match) { return std::array{match.estimate.snr}; });
  add("peak", [](const Match& match) { return std::array{match.estimate.peak}; });
  add("valid", [](const Match& match) { return std::array{match.estimate.status != Status::invalid}; });
  add("at_border", [](const Match& match) { return std::array{match.estimate.status == Status::at_border}; });
  return nb::make_tuple(row_of(field.shape), tables);
}

}  // namespace

void bind_offsets(nb::module_& module) {
  nb::class_<Options>(module, "OffsetOptions")
      .def("__init__", make_options, "window"_a, "search"_a, "skip"_a, "margin"_a, "start"_a.none(),
           "count"_a.none(), "centers"_a, "gross_offset"_a, "gross_offsets"_a, "estimator"_a, "deramp"_a,
           "deramp_axes"_a, "raw_oversampling"_a, "zoom"_a, "surface_oversampling"_a, "interpolation"_a,
           "snr_box"_a, "prefilter"_a, "prefilter_width"_a, "coarse_search"_a.none(), "max_window"_a)
      .def("rim", rim_of)
      .def("lay_out", [](const Options& self, const Shape& reference) {
        Options grid_only = self;
        grid_only.gross_offsets.clear();
        const Field field = lay_out(reference, grid_only);
        const Pair corner = field.matches.front().corner;
        return std::tuple(std::tuple(field.shape.row, field.shape.col), std::tuple(corner.row, corner.col));
      });
  module.def("dense_offsets", run_dense, "reference"_a, "secondary"_a, "options"_a, "execution"_a,
             "progress"_a.none());
  module.def("surface_snr", [](const Input& surfaces, int box, const Execution& execution) {
    const ArrayView view = view_of(surfaces);
    return table_of(released([&] { return snr(view, box, execution); }),
                    [](float one) { return std::array{one}; });
  });
  module.def("surface_covariance", [](const Input& surfaces, std::int64_t size, const Execution& execution) {
    const ArrayView view = view_of(surfaces);
    return table_of(released([&] { return covariance(view, size, execution); }), matrix_of);
  });
  module.def("reject_outliers", [](const Pairs<float>& given, Two shape, double threshold, double noise,
                                   int radius, bool fill) {
    const Filtered result = released(
        [&] { return reject_outliers(list_of(given), pair_of(shape), {threshold, noise, radius, fill}); });
    const auto flags = [](Verdict one) { return std::array{one != Verdict::kept, one == Verdict::filled}; };
    return nb::make_tuple(table_of(result.offsets, row_of<float>), table_of(result.verdicts, flags));
  });
}

}  // namespace wavefold::python
