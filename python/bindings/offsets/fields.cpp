#include "fields.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <functional>
#include <span>

namespace wavefold::python {

using namespace offsets;

namespace {

nb::object as_in_json(const Value& value) {
  if (value.list() == nullptr) return object_of(value);
  nb::list items;
  for (const Value& item : *value.list()) items.append(as_in_json(item));
  return items;
}

}  // namespace

Image image_of(const ImageParts& parts) {
  const auto& [samples, nodata, mask, may_have_fill, origin] = parts;
  Image image(real_or_complex_view_of(samples));
  image.nodata = nodata;
  image.may_have_fill = may_have_fill;
  image.origin = {origin[0], origin[1]};
  if (mask) image.mask = view_of(*mask);
  return image;
}

std::pair<nb::dict, nb::dict> tables_of(const Field& field) {
  nb::dict tables;
  std::vector<std::function<void(std::span<const Match> run, std::size_t first)>> fills;
  const auto add = [&]<class Values>(const char* name, Values values) {
    const auto made = empty_table<std::invoke_result_t<Values, Match>>(field.matches.size());
    tables[name] = made.first;
    fills.emplace_back([values, rows = made.second](std::span<const Match> run, std::size_t first) {
      std::ranges::transform(run, rows + first, values);
    });
  };
  add("offsets", [](const Match& match) { return row_of(match.total()); });
  add("raw_offsets", [](const Match& match) { return row_of(match.raw_total()); });
  add("gross", [](const Match& match) { return row_of(match.gross); });
  add("corners", [](const Match& match) { return row_of(match.corner); });
  add("centers", [](const Match& match) { return row_of(match.center()); });
  add("window", [](const Match& match) { return row_of(match.window); });
  add("covariance", [](const Match& match) { return matrix_of(match.estimate.covariance); });
  add("snr", [](const Match& match) { return std::array{match.estimate.snr}; });
  add("peak", [](const Match& match) { return std::array{match.estimate.peak}; });
  add("false_match", [](const Match& match) { return std::array{match.estimate.false_match}; });
  add("reason",
      [](const Match& match) { return std::array{static_cast<std::uint8_t>(match.estimate.status)}; });
  add("valid", [](const Match& match) { return std::array{!std::isnan(match.estimate.offset.row)}; });
  add("at_border", [](const Match& match) { return std::array{match.estimate.status == Status::at_border}; });
  constexpr std::size_t kRun = 256;  // stays in the cache for all tables
  for (std::size_t first = 0; first < field.matches.size(); first += kRun) {
    const auto run = std::span(field.matches).subspan(first, std::min(kRun, field.matches.size() - first));
    for (const auto& fill : fills) fill(run, first);
  }
  nb::dict settings;
  for (const auto& [name, value] : field.settings.entries()) settings[name.c_str()] = as_in_json(value);
  return {tables, settings};
}

Field field_of(const nb::dict& tables, nb::handle placement) {
  const auto pair = [&]<class T>(const char* name, T /*type*/) {
    const auto both = nb::cast<std::array<T, 2>>(placement.attr(name));
    return RowCol<T>{both[0], both[1]};
  };
  Field field{.shape = pair("shape", 0),
              .reference_size = pair("reference_size", 0),
              .origin_shift = pair("origin_shift", 0.0)};
  if (!placement.attr("skip").is_none()) field.skip = pair("skip", 0);
  field.matches.resize(std::int64_t{field.shape.row} * field.shape.col);
  const auto take = [&](const char* name, std::size_t width, const auto& store) {
    const auto table = nb::cast<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>(tables[name]);
    if (table.size() != width * field.matches.size())
      throw nb::value_error("the field's arrays do not have the shape of its grid");
    for (std::size_t i = 0; i < field.matches.size(); ++i) store(field.matches[i], table.data() + width * i);
  };
  const auto two = [](const double* row) { return RowCol<double>{row[0], row[1]}; };
  take("corners", 2, [&](Match& match, const double* row) { match.corner = two(row).as<int>(); });
  take("window", 2, [&](Match& match, const double* row) { match.window = two(row).as<int>(); });
  take("gross", 2, [&](Match& match, const double* row) { match.gross = two(row).as<int>(); });
  take("offsets", 2, [&](Match& match, const double* row) {
    match.estimate.offset = (two(row) - match.gross.as<double>()).as<float>();
  });
  take("raw_offsets", 2, [&](Match& match, const double* row) {
    match.estimate.raw = (two(row) - match.gross.as<double>()).as<float>();
  });
  take("covariance", 4, [](Match& match, const double* row) {
    match.estimate.covariance = {static_cast<float>(row[0]), static_cast<float>(row[3]),
                                 static_cast<float>(row[1])};
  });
  take("reason", 1, [](Match& match, const double* row) {
    match.estimate.status = static_cast<Status>(static_cast<int>(*row));
  });
  for (const auto& [name, member] :
       {std::pair{"snr", &Estimate::snr}, {"peak", &Estimate::peak}, {"false_match", &Estimate::false_match}})
    take(name, 1,
         [own = member](Match& match, const double* row) { match.estimate.*own = static_cast<float>(*row); });
  return field;
}

nb::tuple placement_of(const Field& layout) {
  const auto tuple = [](auto pair) { return nb::make_tuple(pair.row, pair.col); };
  return nb::make_tuple(tuple(layout.shape), tuple(layout.reference_size),
                        layout.skip ? nb::object(tuple(*layout.skip)) : nb::none(),
                        tuple(layout.origin_shift));
}

}  // namespace wavefold::python
