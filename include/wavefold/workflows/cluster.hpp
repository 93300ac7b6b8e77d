#pragma once

// Running a workflow on a cluster. The client and the workers call it with the same arguments. The workers
// leave its parts in a folder that all see, from which the client makes the outputs, and a stopped job
// resumes.

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

namespace wavefold::workflows {

/// Some parts of one of a job's stages.
struct Assignment {
  std::filesystem::path store;
  int stage = 0;
  std::vector<std::int64_t> parts{};
};

/// The client's side of a scheduler.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  virtual ~Cluster() = default;

  /// Gives the job's own folder, which has parts only if the same job made them from the same inputs.
  virtual std::filesystem::path open_store(const std::filesystem::path& output,
                                           const std::vector<std::filesystem::path>& inputs,
                                           bool overwrite) = 0;
  /// Has workers call the workflow with shares of the assignment.
  virtual void submit(const Assignment& assignment) = 0;
  /// Waits a moment, and gives how many parts of the last assignment are done. It throws a worker's failure.
  virtual std::int64_t poll() = 0;
  /// The outputs are whole.
  virtual void remove_store() = 0;
};

/// With neither member, a workflow runs alone. With an assignment, it ends by throwing `AssignmentDone`.
struct ClusterRole {
  std::shared_ptr<Cluster> cluster{};
  std::optional<Assignment> assignment{};
};

struct AssignmentDone {};

}  // namespace wavefold::workflows
