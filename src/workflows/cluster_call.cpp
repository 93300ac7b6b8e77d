#include "workflows/cluster_call.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "wavefold/workflows/input.hpp"

namespace wavefold::workflows {
namespace {

/// Those that only shape the outputs, which the client makes.
constexpr std::array<std::string_view, 13> kClientsOptions{
    "out_geom", "scheduler",    "output",    "plot",      "overwrite", "dtype",    "scale",
    "levels",   "zarr_version", "resampled", "outprefix", "outsuffix", "full_geom"};

bool is_clients(const std::string& name) {
  return std::ranges::count(kClientsOptions, name) > 0 || name.starts_with("save_");
}

/// A worker may stand in another folder.
Value with_full_paths(const Option& option, const Value& value) {
  if (const Value::List* list = value.list()) {
    Value::List items(list->size());
    std::ranges::transform(*list, items.begin(),
                           [&](const Value& item) { return with_full_paths(option, item); });
    return Value::of_list(items);
  }
  const auto* input = value.object<Input>();
  const Path path = input != nullptr ? input->path() : Path(value.text() != nullptr ? *value.text() : "");
  require_usage(!path.empty(), "with `scheduler`, `{}` must be a file that the workers see", option.name);
  return Value::of(std::filesystem::absolute(path));
}

Arguments arguments_of(const Call& call) {
  const Call own(find_workflow(call.name));  // a front may have added options
  Arguments arguments;
  for (const Option& option : call.table) {
    if (own.table.find(option.name) == nullptr || is_clients(option.name)) continue;
    const Kind::Type type = option.kind.type;
    const bool is_array = type == Kind::Type::array || type == Kind::Type::complex_array;
    if (!option.is_changed() && !(is_array && option.was_set)) continue;
    const bool is_file = is_array || type == Kind::Type::image || type == Kind::Type::path;
    arguments.emplace_back(option.name, is_file ? with_full_paths(option, option.load()) : option.load());
  }
  return arguments;
}

}  // namespace

ClusterMaker& cluster_maker() {
  static ClusterMaker maker;
  return maker;
}

void declare_scheduler(Call& call) {
  call.table.add("scheduler", call.scheduler, kinds::kText.shown_as("ADDRESS"),
                 "Run on the Dask cluster whose scheduler has this address or scheduler file. The same job "
                 "resumes if it was stopped");
}

ClusterRole role_of(Call& call) {
  if (call.scheduler.empty()) return {.assignment = call.assignment};
  require_usage(call.table["output"].is_changed(),
                "`scheduler` needs `output`, beside which the job's parts are kept");
  require_usage(cluster_maker() != nullptr,
                "`scheduler` needs the command that pip installs, with wavefold[distributed]");
  ClusterRole role{cluster_maker()(call.scheduler, call.name, arguments_of(call), call.execution.warning)};
  if (call.execution.device.is_cuda()) call.execution.device = {};
  call.execution.workers.clear();
  return role;
}

}  // namespace wavefold::workflows
