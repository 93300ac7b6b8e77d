#pragma once

#include <tiffio.h>

#include <memory>

#include "io/file.hpp"

namespace wavefold::io::tiff {

/// An open TIFF file, with libtiff's errors turned into exceptions. One thread at a time may use it.
class Handle {
 public:
  /// Takes over what `open` returns, and throws if that is null.
  template <class Open>
  Handle(Path path, const Open& open) : path_(std::move(path)) {
    listen();
    tiff_.reset(open());
    check(tiff_ != nullptr);
  }

  /// Opens a file for reading, in one of libtiff's modes.
  static Handle open(const Path& path, const char* mode);

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }
  [[nodiscard]] const Path& path() const { return path_; }

  /// Throws libtiff's last complaint unless `succeeded`.
  void check(bool succeeded) const;
  /// Moves to the next directory, if there is one.
  [[nodiscard]] bool next_directory() const;

  /// A tag of the current directory, or its default, or else `absent`.
  template <class T>
  [[nodiscard]] T field(std::uint32_t tag, T absent = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &absent);
    return absent;
  }

 private:
  static void listen();

  Path path_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace wavefold::io::tiff
