// Every workflow, by its name in the library's catalog, and the command.

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cmath>

#include "bindings.hpp"
#include "command.hpp"
#include "io/images.hpp"
#include "wavefold/workflows/catalog.hpp"
#include "wavefold/workflows/input.hpp"

namespace wavefold::python {
namespace {

constexpr int kProgressSteps = 1000;

/// A path, an open image or an array. Messages call an array `name`.
Value image_value(nb::handle object, const std::string& name) {
  const nb::object source = nb::module_::import_("wavefold.io._sources").attr("as_source")(object, name);
  if (nb::isinstance<nb::str>(source)) return Value::of(bytes_of(source));
  if (nb::isinstance<OpenImage>(source))
    return Value::of(workflows::Input(nb::cast<OpenImage>(source).reader));
  return Value::of(workflows::Input(external_of(source)));
}

Value images_value(const Option& option, nb::handle object) {
  const bool is_list = nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
  if (option.kind.most == 0 || !is_list) return image_value(object, option.name);
  Value::List images;
  for (const nb::handle one : object)
    images.push_back(image_value(one, fmt::format("{}[{}]", option.name, images.size())));
  return Value::of(images);
}

void set_arguments(const OptionTable& table, const nb::dict& arguments, const Keywords& lender) {
  std::map<const Option*, std::string> keywords;
  for (const auto [key, object] : arguments) {
    const auto keyword = nb::cast<std::string>(key);
    const Option* option = table.find(keyword);
    if (option == nullptr || object.is_none()) {
      table.set(keyword, {});
      continue;
    }
    if (const auto [earlier, is_new] = keywords.emplace(option, keyword); !is_new)
      throw OptionError(fmt::format("`{}` and `{}` are the same option", earlier->second, keyword));
    table.set(keyword, option->kind.type == Kind::Type::image ? images_value(*option, object)
                                                              : lender.value_for(*option, object));
  }
}

auto run_workflow(std::string_view name, const nb::dict& arguments, const Keywords& keywords) {
  workflows::Call call(workflows::find_workflow(name));
  set_arguments(call.table, arguments, keywords);
  call.execution.warning = warn;
  const workflows::StageCallback show = [progress = keywords.progress()](std::string_view /*activity*/,
                                                                         double fraction) {
    progress(static_cast<int>(std::lround(fraction * kProgressSteps)), kProgressSteps);
  };
  const workflows::Report report = released(call.run, show);
  std::map<std::string, Result> arrays;
  for (const auto& [key, array] : report.arrays) arrays.emplace(key, share(array));
  std::map<std::string, nb::list> tables;
  for (const auto& [key, blocks] : report.tables) tables.emplace(key, list_of(blocks));
  return std::tuple(report.json(), arrays, tables);
}

void run_assignment(std::string_view name, const nb::dict& arguments, const std::filesystem::path& store,
                    int stage, const std::vector<std::int64_t>& parts) {
  workflows::Call call(workflows::find_workflow(name));
  const Keywords lender{nb::dict()};
  set_arguments(call.table, arguments, lender);
  call.assignment = {store, stage, parts};
  try {
    released(call.run, workflows::StageCallback());
  } catch (const workflows::AssignmentDone&) {
    return;
  }
  throw Error("a worker has set the job out differently from the client");
}

}  // namespace

void bind_workflows(nb::module_& module) {
  module.def("describe_workflows", [] {
    std::vector<std::tuple<std::string_view, std::string_view, nb::list>> all;
    for (const workflows::Entry& entry : workflows::catalog()) {
      const workflows::Call call(entry);
      all.emplace_back(entry.name, entry.summary, describe(call.table));
    }
    return all;
  });
  module.def("run_workflow", run_workflow);
  module.def("run_assignment", run_assignment);
  module.def("run_command", [](const nb::list& words) {
    std::vector<std::string> arguments;
    for (const nb::handle word : words) arguments.push_back(bytes_of(word));
    return released(cli::run_command, arguments);
  });
}

}  // namespace wavefold::python
