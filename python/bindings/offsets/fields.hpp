#pragma once

// Images and fields of offsets on their way between the library and Python.

#include "../keywords.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::python {

/// The samples, the value that stands for no data, the mask, whether there may be undeclared fill, and the
/// origin.
using ImageParts =
    std::tuple<Input, std::optional<double>, std::optional<Input>, bool, std::array<double, 2>>;

offsets::Image image_of(const ImageParts& parts);

/// A NumPy array whose rows are yet to be written, and its first row.
template <class Row>
std::pair<nb::object, Row*> empty_table(std::size_t count) {
  auto* rows = new Row[count];
  const nb::capsule owner(rows, [](void* kept) noexcept { delete[] static_cast<Row*>(kept); });
  return {nb::cast(nb::ndarray<nb::numpy, typename Row::value_type>(rows, {count, Row().size()}, owner)),
          rows};
}

/// A NumPy array of shape (items, values) with `values(item)` in each row.
template <class Items, class Values>
nb::object table_of(const Items& items, const Values& values) {
  const auto [table, rows] = empty_table<decltype(values(items.front()))>(items.size());
  std::ranges::transform(items, rows, values);
  return table;
}

template <class T>
std::array<T, 2> row_of(RowCol<T> pair) {
  return {pair.row, pair.col};
}

inline std::array<float, 4> matrix_of(const offsets::Covariance& c) {
  return {c.rows, c.cross, c.cross, c.columns};
}

/// A table for each array of a `wavefold.offsets.Field`, and the settings.
std::pair<nb::dict, nb::dict> tables_of(const offsets::Field& field);

/// From such tables as float64, and a `wavefold.offsets.Placement`.
offsets::Field field_of(const nb::dict& tables, nb::handle placement);

/// The grid's shape, and the first members of a `Placement`.
nb::tuple placement_of(const offsets::Field& layout);

void bind_distributed_offsets(nb::module_& module);

}  // namespace wavefold::python
