#pragma once

// The workflows by name, for fronts that set their arguments at run time.

#include <span>

#include "wavefold/options.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows {

/// One call of a workflow, whose arguments are still to be set.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  OptionTable table;  ///< The inputs, which are positional, then the options, then those of `execution`.
  Execution execution;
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

}  // namespace wavefold::workflows
