#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "../bindings.hpp"
#include "../keywords.hpp"
#include "wavefold/distributed.hpp"

namespace wavefold::python {
namespace {

using namespace offsets;
using Two = std::array<int, 2>;
using Offsets = nb::ndarray<const float, nb::shape<-1, -1, 2>, nb::c_contig, nb::device::cpu>;
/// The samples, the value that stands for no data, the mask, and whether zeros may be undeclared fill.
using ImageParts = std::tuple<Input, std::optional<double>, std::optional<Input>, bool>;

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
  const auto& [samples, nodata, mask, may_have_fill] = parts;
  Image image(real_or_complex_view_of(samples));
  image.nodata = nodata;
  image.may_have_fill = may_have_fill;
  if (mask) image.mask = view_of(*mask);
  return image;
}

/// What Dask needs to know of the windows to cut their grid into blocks.
struct Layout {
  Two shape;
  Two start;
  Two window;
  Two skip;
  Two reach;  ///< How far beyond a window samples are read.
  int max_window;
  std::optional<std::string> doubt;  ///< A warning about the whole grid.
};

Layout layout_of(const Shape& reference, const Keywords& keywords) {
  auto options = keywords.as<Options>();
  options.gross_offsets.clear();
  const Field field = lay_out(reference, options);
  std::optional<std::string> doubt;
  warn_of_no_window_inside(field, reference, [&](const std::string& message) { doubt = message; });
  const int rim = distributed::offsets_rim(options);
  return {.shape = row_of(field.shape),
          .start = row_of(field.matches.front().corner),
          .window = row_of(options.window),
          .skip = row_of(options.grid.skip),
          .reach = row_of(options.search + options.coarse_search.value_or(Pair{}) + Pair{rim, rim}),
          .max_window = options.max_window,
          .doubt = doubt};
}

template <auto MatchWindows>
std::pair<Two, nb::dict> run_dense(const ImageParts& reference, const ImageParts& secondary,
                                   const Keywords& keywords) {
  const Field field = released(MatchWindows, image_of(reference), image_of(secondary), keywords.as<Options>(),
                               keywords.execution(), keywords.progress());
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
  return {row_of(field.shape), tables};
}

std::pair<nb::object, nb::object> run_reject_outliers(const Offsets& given, const Keywords& keywords) {
  const Pair shape{static_cast<int>(given.shape(0)), static_cast<int>(given.shape(1))};
  std::vector<Offset> offsets(given.size() / 2);
  for (std::size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = {given.data()[2 * i], given.data()[2 * i + 1]};
  const auto options = keywords.as<OutlierOptions>();
  const Filtered result = released([&] { return reject_outliers(offsets, shape, options); });
  const auto flags = [](Verdict one) { return std::array{one != Verdict::kept, one == Verdict::filled}; };
  return {table_of(result.offsets, row_of<float>), table_of(result.verdicts, flags)};
}

}  // namespace

void bind_offsets(nb::module_& module) {
  publish_table<Options>("OffsetOptions");
  publish_table<OutlierOptions>("OutlierOptions");
  nb::class_<Layout>(module, "WindowLayout")
      .def("__init__", [](Layout* self, const Shape& reference,
                          const Keywords& keywords) { new (self) Layout(layout_of(reference, keywords)); })
      .def_ro("shape", &Layout::shape)
      .def_ro("start", &Layout::start)
      .def_ro("window", &Layout::window)
      .def_ro("skip", &Layout::skip)
      .def_ro("reach", &Layout::reach)
      .def_ro("max_window", &Layout::max_window)
      .def_ro("doubt", &Layout::doubt);
  module.def("dense_offsets", run_dense<dense>);
  module.def("dense_offsets_part", run_dense<distributed::dense_offsets_part>);
  module.def("warn_of_failures", [](std::int64_t matched, std::int64_t at_border) {
    warn_of_failures(matched, at_border, warn);
  });
  module.def("surface_snr", [](const Input& surfaces, int box, const Keywords& keywords) {
    return table_of(released(snr, view_of(surfaces), box, keywords.execution()),
                    [](float one) { return std::array{one}; });
  });
  module.def("surface_covariance", [](const Input& surfaces, std::int64_t size, const Keywords& keywords) {
    return table_of(released(covariance, view_of(surfaces), size, keywords.execution()), matrix_of);
  });
  module.def("reject_outliers", run_reject_outliers);
}

}  // namespace wavefold::python
