#pragma once

// The workflows by name, for fronts that set their arguments at run time.

#include <span>

#include "wavefold/options.hpp"
#include "wavefold/workflows/cluster.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows {

struct Entry;

/// One call of a workflow, whose arguments are still to be set.
class Call {
 public:
  Call() = default;
  explicit Call(const Entry& entry) { prepare(entry); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  void prepare(const Entry& entry);

  std::string_view name;
  OptionTable table;  ///< The inputs, which are positional, then the options, then those of `execution`.
  Execution execution;
  std::string scheduler;
  std::optional<Assignment> assignment;  ///< On a cluster's worker.
  std::function<Report(const StageCallback&)> run;
};

struct Entry {
  std::string_view name;  ///< As in "deconvolve" or "holo focus".
  std::string_view summary;
  void (*prepare)(Call& call);
};

std::span<const Entry> catalog();

/// Throws a `UsageError` if there is no such workflow.
const Entry& find_workflow(std::string_view name);

/// By their keywords. They are plain values, and files have their full paths.
using Arguments = std::vector<std::pair<std::string, Value>>;
using ClusterMaker = std::function<std::shared_ptr<Cluster>(
    const std::string& scheduler, std::string_view workflow, const Arguments&, const WarningCallback&)>;

/// What `scheduler` connects with. It is empty until Python's module fills it in.
ClusterMaker& cluster_maker();

}  // namespace wavefold::workflows
