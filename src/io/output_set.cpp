#include "io/output_set.hpp"

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "core/devices.hpp"
#include "core/system.hpp"
#include "io/renames.hpp"

namespace wavefold::io {
namespace {

namespace fs = std::filesystem;

/// The hidden names in use. Its mutex is held while outputs get their names, so a signal waits for that.
struct Unfinished {
  std::mutex mutex;
  std::set<Path> names;

  static Unfinished& all() {
    static auto* kept = new Unfinished;  // never destroyed: a signal may come while the process exits
    return *kept;
  }
};

/// With links followed.
Path target_of(const Path& path) {
  std::error_code error;
  Path target = fs::weakly_canonical(fs::absolute(path), error);
  if (error) fail(path, "cannot write: {}", error.message());
  return target.has_filename() ? target : target.parent_path();
}

bool lies_in(const Path& path, const Path& folder) {
  std::error_code absent;
  for (Path above = fs::weakly_canonical(fs::absolute(path), absent); above.has_relative_path();) {
    above = above.parent_path();
    if (fs::equivalent(folder, above, absent)) return true;
  }
  return false;
}

}  // namespace

/// A name beside `target`. Whatever has it is removed in the end.
class OutputSet::HiddenName {
 public:
  explicit HiddenName(const Path& target, const char* ending = "part")
      : path(target.parent_path() /
             formatted(".wavefold-{}-{}.{}", process_id(), std::random_device{}(), ending)) {
    const std::scoped_lock lock(Unfinished::all().mutex);
    Unfinished::all().names.insert(path);
  }
  HiddenName(const HiddenName&) = delete;
  HiddenName& operator=(const HiddenName&) = delete;
  ~HiddenName() {
    const std::scoped_lock lock(Unfinished::all().mutex);
    std::error_code ignored;
    if (Unfinished::all().names.erase(path) > 0) fs::remove_all(path, ignored);
  }

  Path path;
};

class OutputSet::Member : public File {
 public:
  Member(const Path& path, bool is_place, bool overwrite)
      : target(target_of(path)), is_place_(is_place), hidden_(target) {
    path_ = path;
    require_replaceable(overwrite);
    const std::scoped_lock lock(Unfinished::all().mutex);
    std::error_code error;
    if (!(is_place ? fs::create_directory(hidden_.path, error) : create_for(hidden_.path)))
      fail(path_, "cannot write in the folder {}: {}", target.parent_path(),
           is_place ? error.message() : last_error());
  }

  [[nodiscard]] Path source() const { return is_place_ ? hidden_.path / target.filename() : hidden_.path; }

  /// After this it lies whole at `source`.
  void close(bool replaces) {
    require_replaceable(replaces);
    if (is_place_) {
      if (!fs::exists(source()) || std::distance(fs::directory_iterator(hidden_.path), {}) != 1)
        fail(path_, "its writer must make one file or folder, at the path that it is given");
      if (fs::is_directory(target) && !fs::is_directory(source()))
        fail(path_, "cannot write: it exists, and is a folder");
      return;
    }
    close_as(source());
    std::error_code absent;
    if (const fs::file_status old = fs::status(target, absent); !absent)
      fs::permissions(source(), old.permissions() & fs::perms::all, absent);
  }

  Path target;

 private:
  void require_replaceable(bool replaces) const {
    if (!fs::exists(target)) return;
    const bool is_folder = is_place_ && fs::is_directory(target);
    if (!is_folder && !fs::is_regular_file(target))
      fail(path_, "cannot write: it exists, and is not a plain file");
    if (!replaces) fail(path_, "the {} exists; `overwrite=True` replaces it", is_folder ? "folder" : "file");
    if (!may_write(target)) fail(path_, "cannot write: {}", last_error());
  }

  bool is_place_;
  HiddenName hidden_;
};

OutputSet::OutputSet(bool replaces, WarningCallback warning)
    : overwrite(replaces), warning_(std::move(warning)) {}

OutputSet::~OutputSet() = default;

void OutputSet::protect(const Path& input) {
  const std::scoped_lock lock(inputs_mutex_);
  if (!input.empty() && !inputs_.contains(input)) inputs_[input] = {version_of(input), false};
}

void OutputSet::protect_store(const Path& folder) {
  const std::scoped_lock lock(inputs_mutex_);
  if (Input& input = inputs_[folder]; !input.is_store) input = {version_of_store(folder), true};
}

std::vector<Path> OutputSet::inputs() const {
  const std::scoped_lock lock(inputs_mutex_);
  std::vector<Path> paths(inputs_.size());
  std::ranges::transform(inputs_, paths.begin(), [](const auto& input) { return input.first; });
  return paths;
}

bool OutputSet::is_input(const Path& path) const {
  const std::scoped_lock lock(inputs_mutex_);
  std::error_code absent;
  return fs::exists(path, absent) && std::ranges::any_of(inputs_, [&](const auto& one) {
           return fs::equivalent(path, one.first, absent);
         });
}

void OutputSet::require_not_an_input(const Path& output) const {
  if (is_input(output)) fail(output, "it is an input, which an output never replaces");
  const std::scoped_lock lock(inputs_mutex_);
  std::error_code absent;
  const bool is_folder = fs::is_directory(output, absent);
  for (const auto& [path, input] : inputs_) {
    if (is_folder && lies_in(path, output))
      fail(output, "it holds the input {}, which an output never replaces", path);
    if (input.is_store && lies_in(output, path))
      fail(output, "it lies in the input {}, which an output never changes", path);
  }
}

void OutputSet::require_free(const Path& path) const {
  require_not_an_input(path);
  const Path target = target_of(path);
  for (const Member& other : members_) {
    if (other.target == target) fail(path, "two outputs have this name");
    if (lies_in(target, other.target)) fail(path, "it lies in the output {}", other.path());
    if (lies_in(other.target, target)) fail(other.path(), "it lies in the output {}", path);
  }
}

const File& OutputSet::add_file(const Path& path) {
  require_free(path);
  return members_.emplace_back(path, false, overwrite);
}

Path OutputSet::add_place(const Path& path) {
  require_free(path);
  return members_.emplace_back(path, true, overwrite).source();
}

void OutputSet::try_place(const Path& path) const {
  require_free(path);
  const Member trial(path, true, overwrite);
}

void OutputSet::retire(const Path& path, const std::function<bool()>& is_ours) {
  if (std::error_code absent; !fs::is_regular_file(path, absent) || is_input(path)) return;
  if (overwrite && is_ours()) {
    stale_.push_back(path);
  } else {
    warn(warning_,
         formatted("{} has the name of one of this job's outputs, but does not belong to them", path));
  }
}

void OutputSet::commit() {
  for (const auto& [path, input] : inputs_)
    require_version(path, input.is_store ? version_of_store(path) : version_of(path), input.version);
  for (const Member& member : members_) require_not_an_input(member.path());
  std::vector<Path> old;
  for (const Path& path : stale_) {
    if (!is_input(path) && std::ranges::count(members_, target_of(path), &Member::target) == 0)
      old.push_back(fs::absolute(path));
  }
  // One file replaces another in a single step. Otherwise all that is old moves aside first, so that not even
  // a killed process leaves old beside new.
  const bool is_one_step =
      old.empty() && members_.size() == 1 && !fs::is_directory(members_.front().source());
  std::set<Path> folders;
  for (const Member& member : members_) {
    if (overwrite && !is_one_step) old.push_back(member.target);
    folders.insert(member.target.parent_path());
  }
  std::list<HiddenName> aside;
  std::vector<Rename> renames;
  renames.reserve(old.size());
  for (const Path& path : old)
    renames.push_back({.from = path, .to = aside.emplace_back(path, "old").path, .may_be_absent = true});
  for (const Member& member : members_)
    renames.push_back({.from = member.source(), .to = member.target, .replaces = overwrite && is_one_step});

  const FolderLocks turn(is_one_step ? std::set<Path>() : folders);
  const SignalsHeld held;
  {
    const std::scoped_lock lock(Unfinished::all().mutex);
    for (Member& member : members_) member.close(overwrite);
    // What cannot be moved back after a failure must not be removed.
    for (const HiddenName& name : aside) Unfinished::all().names.erase(name.path);
    rename_all(renames);
    for (const HiddenName& name : aside) Unfinished::all().names.insert(name.path);
  }
  aside.clear();
  members_.clear();
  stale_.clear();
}

void OutputSet::abandon_all() {
  Unfinished::all().mutex.lock();
  std::error_code ignored;
  for (const Path& name : Unfinished::all().names) fs::remove_all(name, ignored);
}

}  // namespace wavefold::io
