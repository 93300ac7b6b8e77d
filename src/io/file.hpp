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
template <class... Arguments>
[[noreturn]] void fail(const Path& path, FormatString<Arguments...> format, const Arguments&... arguments) {
  throw FileError(formatted("{}: {}", path, formatted<Arguments...>(format, arguments...)));
}

/// In lower case.
std::string extension_of(const Path& path);

/// In lower case: ".map" for "A.MAP" and for "a.map.gz".
std::string extension_under_gzip(const Path& path);

/// "A" for both.
std::string stem_under_gzip(const Path& path);

/// What errno says.
std::string last_error();

/// It changes with a file's identity, size or time. Only the identity of a folder counts.
std::uint64_t version_of(const Path& path);
/// The same over all the files in a folder, at any depth.
std::uint64_t version_of_store(const Path& folder);
/// Throws unless the two are equal.
void require_version(const Path& path, std::uint64_t now, std::uint64_t before);

[[nodiscard]] bool may_write(const Path& path);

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

  /// From the start.
  void write(std::string_view bytes) const { write(0, bytes.data(), std::ssize(bytes)); }

  /// Throws if the disk has no room for that.
  void resize(std::int64_t bytes) const;

 protected:
  File() = default;

  /// Starts a file that has no name until `close_as`, where the file system can. Else `last_error` says why
  /// not.
  [[nodiscard]] bool create_for(const Path& name);
  void close_as(const Path& name);

  Path path_;
  int descriptor_ = -1;

 private:
  bool is_nameless_ = false;
};

/// A file with no name in the system's folder for temporary files. Messages name the file that it stands for.
class TemporaryFile : public File {
 public:
  explicit TemporaryFile(const Path& original);
};

}  // namespace wavefold::io
