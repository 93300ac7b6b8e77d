#pragma once

// Several renames as one step.

#include <set>
#include <vector>

#include "io/file.hpp"

namespace wavefold::io {

struct Rename {
  Path from;
  Path to;
  bool replaces = false;  ///< Else it fails if `to` exists, even if that has only just appeared.
  bool may_be_absent = false;
};

/// In their order. If one fails, those before it are undone.
void rename_all(const std::vector<Rename>& renames);

/// While it lives, other runs wait before they rename in these folders, where the file system has locks.
class FolderLocks {
 public:
  explicit FolderLocks(const std::set<Path>& folders);
  FolderLocks(const FolderLocks&) = delete;
  FolderLocks& operator=(const FolderLocks&) = delete;
  ~FolderLocks();

 private:
  std::vector<int> descriptors_;
};

}  // namespace wavefold::io
