#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "core/text.hpp"

namespace wavefold::io {

/// Deflate spends at least 2 bits on 258 bytes.
constexpr std::int64_t kMostDeflation = 1032;

using Path = std::filesystem::path;

/// Throws a `FileError` that starts with the path.
template <class... Parts>
[[noreturn]] void fail(const Path& path, const Parts&... parts) {
  throw FileError(concat(path.string(), ": ", parts...));
}

/// In lower case: ".map" for "A.MAP" and for "a.map.gz".
std::string extension_under_gzip(const Path& path);

/// "A" for both.
std::string stem_under_gzip(const Path& path);

/// Makes it and its parents, unless it exists.
void make_folder(const Path& folder);

/// An open file. Several threads may read and write it at once.
class File {
 public:
  /// Opens it for reading.
  explicit File(const Path& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  virtual ~File();

  /// The name for messages.
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::int64_t size() const;
  /// Throws unless the file holds `bytes` bytes.
  void require_size(std::int64_t bytes) const;
  void read(std::int64_t offset, void* to, std::int64_t bytes) const;
  /// The first `bytes` bytes, or all of a shorter file.
  [[nodiscard]] std::string head(std::int64_t bytes) const;
  void write(std::int64_t offset, const void* from, std::int64_t bytes) const;

  /// Throws if the disk has no room for that.
  void resize(std::int64_t bytes) const;

 protected:
  File() = default;

  Path path_;
  int descriptor_ = -1;
};

/// A file with no name in the system's folder for temporary files. Messages name the file that it stands for.
class TemporaryFile : public File {
 public:
  explicit TemporaryFile(const Path& original);
};

/// A new file that has no name until it is whole, so that even a killed process leaves nothing. Where the
/// file system cannot do that, it has a hidden name.
class PendingFile : public File {
 public:
  /// Throws if the file could not be written, or exists and `overwrite` is not set.
  PendingFile(const Path& path, bool overwrite);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() override;

  void commit();

  /// Removes every unfinished file, and stops others from starting or finishing: the process must then end.
  static void abandon_all();

 private:
  void require_replaceable() const;

  bool overwrite_;
  Path target_;  ///< With links followed.
  Path hidden_;
};

}  // namespace wavefold::io
