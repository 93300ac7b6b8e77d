#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "../bindings.hpp"
#include "../io/images.hpp"
#include "fields.hpp"
#include "wavefold/workflows/offsets.hpp"

namespace wavefold::python {
namespace {

using namespace offsets;
using OffsetGrid = nb::ndarray<const float, nb::shape<-1, -1, 2>, nb::c_contig, nb::device::cpu>;

nb::tuple run_dense(const ImageParts& reference, const ImageParts& secondary, const Keywords& keywords) {
  const Field field = released(dense, image_of(reference), image_of(secondary), keywords.as<Options>(),
                               keywords.execution(), keywords.progress());
  const auto [tables, settings] = tables_of(field);
  return nb::make_tuple(tables, settings, placement_of(field));
}

Result run_resample(const ImageParts& secondary, const nb::dict& tables, nb::handle placement,
                    const Keywords& keywords) {
  return compute(
      [](const Image& image, const Field& field, const Execution& execution) {
        const Source moved = resampled(image, field, execution);
        return moved.read(Box::whole(moved.shape));
      },
      image_of(secondary), field_of(tables, placement), keywords.execution());
}

nb::list run_bands(const nb::dict& tables, nb::handle placement, nb::handle place, const Keywords& keywords) {
  const auto georeference = place.is_none() ? std::nullopt : std::optional(georeference_of(place));
  nb::list bands;
  for (const auto& [name, unit, flags, values] :
       released(workflows::offset_bands, field_of(tables, placement), georeference,
                keywords.as<workflows::VelocityOptions>()))
    bands.append(nb::make_tuple(name, unit, flags, share(values)));
  return bands;
}

std::pair<nb::object, nb::object> run_reject_outliers(const OffsetGrid& given, const Keywords& keywords) {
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
  publish_table<workflows::VelocityOptions>("VelocityOptions");
  module.def("grid_shape", [](const Shape& reference, const Keywords& keywords) {
    auto options = keywords.as<Options>();
    options.gross_offsets.clear();
    return row_of(lay_out(reference, options).shape);
  });
  module.def("dense_offsets", run_dense);
  module.def("resample_by_field", run_resample);
  module.def("offset_bands", run_bands, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("is_same_crs", [](const std::string& first, const std::string& second) {
    return released(workflows::is_same_crs, first, second);
  });
  module.def("warn_of_failures", [](const StatusCounts& counts) { warn_of_failures(counts, warn); });
  bind_distributed_offsets(module);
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
