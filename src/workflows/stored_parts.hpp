#pragma once

#include <set>

#include "core/sharing.hpp"
#include "wavefold/workflows/cluster.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

/// Shares a job through a file for each part, which appears whole. It holds the records, each after its
/// length, and last the device and the warnings.
class StoredParts final : public Sharing {
 public:
  StoredParts(Job& job, ClusterRole role) : job_(job), role_(std::move(role)) {}

  void share(std::string_view activity, std::int64_t parts, const Part& part, const Take& take) override;
  [[nodiscard]] bool is_client() const override { return !role_.assignment; }
  [[nodiscard]] std::vector<Device> devices() const override;
  void remove() const;

 private:
  [[nodiscard]] Path file_of(std::int64_t index) const;
  void write(std::int64_t index, const Part& part) const;
  void read(std::int64_t index, const Take& take);
  /// Submits the parts that are missing, and reads each as soon as it is there.
  void collect(std::string_view activity, std::int64_t parts, const Take& take);

  Job& job_;
  ClusterRole role_;
  Path store_ = role_.assignment ? role_.assignment->store : Path();
  int stage_ = -1;
  std::set<std::string> devices_;
};

}  // namespace wavefold::workflows
