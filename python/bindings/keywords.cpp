#include "keywords.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>

#include "bindings.hpp"
#include "wavefold/compare/scores.hpp"

namespace wavefold::python {
namespace {

using Type = Kind::Type;
using namespace nb::literals;

std::map<std::string, TableOf, std::less<>>& published_tables() {
  static std::map<std::string, TableOf, std::less<>> tables;
  return tables;
}

nb::object helper(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

Value whole_value(nb::handle object, const Kind& kind) {
  if (std::int64_t value = 0; nb::try_cast(object, value)) return Value::of(value);
  // A seed has 64 bits without a sign.
  if (std::uint64_t bits = 0; kind.type == Type::whole && nb::try_cast(object, bits)) return Value::of(bits);
  return Value::of(nb::cast<double>(nb::float_(object)));
}

bool has_text(const Value& value) {
  return value.text() != nullptr || (value.list() != nullptr && std::ranges::any_of(*value.list(), has_text));
}

Value plain_value(const Option& option, nb::handle object, int depth = 0) {
  constexpr int kDeepest = 8;
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return Value::of(nb::cast<bool>(object));
  if (nb::isinstance<nb::int_>(object)) return whole_value(object, option.kind);
  if (nb::isinstance<nb::float_>(object)) return Value::of(nb::cast<double>(object));
  if (nb::isinstance<nb::str>(object)) return Value::of(bytes_of(object));
  if (depth < kDeepest && (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object))) {
    Value::List items;
    for (const nb::handle item : object) items.push_back(plain_value(option, item, depth + 1));
    return Value::of(items);
  }
  const nb::object plain = depth < kDeepest ? helper("wavefold._options", "as_plain")(object) : nb::none();
  if (plain.is_none())
    throw OptionError(fmt::format("`{}` cannot be a {}", option.name, nb::inst_name(object).c_str()));
  return plain_value(option, plain, depth + 1);
}

/// Reading it as a list of devices would be over a quarter of the module's work for a tiny score.
bool is_default_device(const Option& option, nb::handle object) {
  return option.name == "device" && nb::isinstance<nb::str>(object) &&
         PyUnicode_CompareWithASCIIString(object.ptr(), "auto") == 0;
}

/// The type of one value, as Python's annotations write it.
std::string item_annotation(const Option& option) {
  switch (option.kind.type) {
    case Type::flag: return option.kind.is_switch() ? R"(bool | Literal["auto"])" : "bool";
    case Type::answer: return "bool";
    case Type::text:
      return option.choices.empty() ? "str"
                                    : fmt::format("Literal[\"{}\"]", fmt::join(option.choices, "\", \""));
    case Type::path: return "PathLike";
    case Type::whole: return "int";
    case Type::number: return "float";
    case Type::length:
    case Type::bytes:
    case Type::days: return "float | str";
    case Type::image: return "Source";
    default: return "Any";
  }
}

}  // namespace

Keywords::Settings Keywords::settings_for(const OptionTable& table) const {
  Settings settings;
  for (const auto [key, object] : nb::borrow<nb::dict>(given_)) {
    if (object.is_none()) continue;
    const auto option = std::ranges::find(table, nb::cast<std::string_view>(key), &Option::name);
    if (option == table.end() || is_default_device(*option, object)) continue;
    Value value = value_for(*option, object);
    // Functions on arrays take lengths in any one unit, so a unit here would be converted to nothing known.
    if (option->kind.type == Type::length && has_text(value))
      throw OptionError(fmt::format("`{}` must be a number, not \"{}\"", option->name, value.spelling()));
    settings.emplace_back(&*option, std::move(value));
  }
  return settings;
}

Value Keywords::value_for(const Option& option, nb::handle object) const {
  const bool is_complex = option.kind.type == Type::complex_array;
  const bool is_table =
      option.kind.type == Type::other && nb::getattr(object, "ndim", nb::int_(0)) > nb::int_(1);
  const bool is_array = is_complex || is_table || option.kind.type == Type::array;
  if (!is_array || object.is_none() || nb::isinstance<nb::str>(object)) return plain_value(option, object);
  const nb::object lent = helper("wavefold._arrays", "to_dlpack")(object, is_complex ? "biufc" : "biuf");
  Input& array = lent_.emplace_back();
  if (!nb::try_cast(lent, array))
    throw OptionError(fmt::format("`{}` must be an array of numbers", option.name));
  return Value::of(is_complex ? real_or_complex_view_of(array) : view_of(array));
}

Execution Keywords::execution() const {
  auto execution = as<Execution>();
  execution.warning = warn;
  return execution;
}

ProgressCallback Keywords::progress() const {
  const nb::handle progress = PyDict_GetItemString(given_.ptr(), "progress");
  return [progress, wanted = progress && !progress.is_none(), last = 0](int done, int total) mutable {
    CancelScope::poll();
    if (!wanted || std::exchange(last, done) == done) return;
    const nb::gil_scoped_acquire acquire;
    progress(done, total);
  };
}

void require_finite(const ArrayView& result, const Keywords& keywords) {
  if (result.data != nullptr) released(compare::require_finite, result, keywords.as<Execution>().threads);
}

nb::str text_of(const std::string& bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes)));
}

std::string bytes_of(nb::handle text) {
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(text.ptr()));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

nb::str message_of(std::string_view message) { return text_of(with_plain_keywords(message)); }

void warn(const std::string& message) {
  const nb::gil_scoped_acquire acquire;
  helper("wavefold._options", "warn")(message_of(message));
}

nb::object object_of(const Value& value) {
  if (value.truth() != nullptr) return nb::bool_(*value.truth());
  if (value.whole() != nullptr) return nb::int_(*value.whole());
  if (const auto number = value.number()) return nb::float_(*number);
  if (value.text() != nullptr) return text_of(*value.text());
  if (value.list() == nullptr) return nb::none();
  nb::list items;
  for (const Value& item : *value.list()) items.append(object_of(item));
  return nb::tuple(items);
}

nb::list describe(const OptionTable& table) {
  nb::list rows;
  for (const Option& option : table) {
    const std::string item = item_annotation(option);
    nb::dict row;
    row["name"] = option.name;
    row["description"] = option.description(false);
    row["default"] = object_of(option.value());
    row["annotation"] = option.kind.most == 0 ? item : fmt::format("{0} | Sequence[{0}]", item);
    row["unit"] = option.kind.type == Type::days ? "d" : option.kind.unit;
    row["is_image"] = option.kind.type == Type::image;
    row["is_positional"] = option.is_positional;
    row["takes_several"] = option.takes_several;
    row["is_required"] = option.is_required;
    rows.append(row);
  }
  return rows;
}

void publish_table(const char* name, TableOf table) { published_tables().emplace(name, table); }

void bind_tables(nb::module_& module) {
  publish_table<Execution>("Execution");
  module.def("table_names", [] {
    std::vector<std::string> names;
    for (const auto& [name, table] : published_tables()) names.push_back(name);
    return names;
  });
  module.def(
      "describe_table", [](const std::string& name) { return describe(published_tables().at(name)()); },
      "name"_a);
}

}  // namespace wavefold::python
