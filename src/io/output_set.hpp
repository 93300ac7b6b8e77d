#pragma once

#include <list>
#include <map>
#include <mutex>

#include "io/file.hpp"
#include "wavefold/device.hpp"

namespace wavefold::io {

/// A job's outputs. They grow where nobody looks, and at `commit` all of them get their names, or none does.
/// No output replaces an input, and none appears if an input has changed.
class OutputSet {
 public:
  explicit OutputSet(bool replaces, WarningCallback warning = {});
  OutputSet(const OutputSet&) = delete;
  OutputSet& operator=(const OutputSet&) = delete;
  ~OutputSet();

  /// Notes an input as it is now, unless it is known. Any thread may call it.
  void protect(const Path& input);
  /// The same for a store such as Zarr's: all that lies in the folder is input.
  void protect_store(const Path& folder);
  [[nodiscard]] std::vector<Path> inputs() const;
  [[nodiscard]] bool is_input(const Path& path) const;

  /// Starts a file. It has no name, so that even a killed process leaves nothing, or a hidden one where the
  /// file system cannot do that. Throws if it could not be written, or exists and must not be replaced.
  const File& add_file(const Path& path);
  /// The same for a file or folder that other code makes, at the hidden path that this gives.
  Path add_place(const Path& path);
  /// Throws as `add_place` would, but starts nothing.
  void try_place(const Path& path) const;
  /// Names a file that such a set can have, but this one has not. If it exists, it goes with the old set if
  /// `is_ours` says that an earlier run wrote it, and draws a warning otherwise.
  void retire(const Path& path, const std::function<bool()>& is_ours);

  void commit();

  /// Removes every unfinished output, and stops others from starting or finishing: the process must then end.
  static void abandon_all();

  bool overwrite;

 private:
  class HiddenName;
  class Member;
  struct Input {
    std::uint64_t version;
    bool is_store;
  };

  void require_not_an_input(const Path& output) const;
  void require_free(const Path& path) const;

  WarningCallback warning_;
  mutable std::mutex inputs_mutex_;
  std::map<Path, Input> inputs_;
  std::list<Member> members_;
  std::vector<Path> stale_;
};

}  // namespace wavefold::io
