#pragma once

// Fills in options structs from Python's keywords, through the structs' tables.

#include <nanobind/nanobind.h>

#include <utility>
#include <vector>

#include "arrays.hpp"
#include "wavefold/options.hpp"

namespace wavefold::python {

/// A struct and its table, built once because that takes longer than a score. The GIL guards it.
template <class Options>
struct Declared {
  Options options{};
  OptionTable table = OptionTable::of(options);

  static Declared& instance() {
    static Declared declared;
    return declared;
  }
};

/// The `locals()` of a Python function. It keeps the arrays among them alive.
class Keywords {
 public:
  Keywords() = default;
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  /// The struct, with each member that has a keyword here set from it. None leaves the default.
  template <class Options>
  [[nodiscard]] Options as() const {
    auto& [options, table] = Declared<Options>::instance();
    // Converting may run Python, and so let another thread in. Setting does not.
    const Settings settings = settings_for(table);
    options = {};
    for (const auto& [option, value] : settings) option->set(value);
    return options;
  }

  /// With warnings that go to Python's `warnings`.
  [[nodiscard]] Execution execution() const;
  [[nodiscard]] ProgressCallback progress() const;

  /// Turns an object into what `option` reads.
  [[nodiscard]] Value value_for(const Option& option, nb::handle object) const;

 private:
  using Settings = std::vector<std::pair<const Option*, Value>>;
  [[nodiscard]] Settings settings_for(const OptionTable& table) const;

  nb::object given_;
  mutable std::vector<Input> lent_;
};

/// Throws if a job's contiguous result holds NaN or infinity, as it does after an overflow.
void require_finite(const ArrayView& result, const Keywords& keywords);

inline Result share_finite(const Array& result, const Keywords& keywords) {
  require_finite(result, keywords);
  return share(result);
}

template <class Work, class... Arguments>
Result compute_finite(const Keywords& keywords, const Work& work, const Arguments&... arguments) {
  return share_finite(released(work, arguments...), keywords);
}

/// Text of the library's, which may hold a file name in any encoding.
nb::str text_of(const std::string& bytes);
std::string bytes_of(nb::handle text);
/// A message with its keywords as Python writes them.
nb::str message_of(std::string_view message);
/// Raises a warning at the first caller outside the package. It takes the GIL.
void warn(const std::string& message);

nb::object object_of(const Value& value);
/// One dictionary for each row.
nb::list describe(const OptionTable& table);

using TableOf = const OptionTable& (*)();
void publish_table(const char* name, TableOf table);

/// Lets Python's docstrings and tests read a struct's table under this name.
template <class Options>
void publish_table(const char* name) {
  publish_table(name, []() -> const OptionTable& {
    auto& [options, table] = Declared<Options>::instance();
    options = {};
    return table;
  });
}

}  // namespace wavefold::python

template <>
struct nanobind::detail::type_caster<wavefold::python::Keywords> {
  NB_TYPE_CASTER(wavefold::python::Keywords, const_name("dict[str, typing.Any]"))

  bool from_python(handle source, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<dict>(source)) return false;
    value = wavefold::python::Keywords(borrow<dict>(source));
    return true;
  }
};
