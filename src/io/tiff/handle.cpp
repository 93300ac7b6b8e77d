#include "io/tiff/handle.hpp"

#include <array>
#include <cstdio>
#include <mutex>

namespace wavefold::io::tiff {
namespace {

thread_local std::array<char, 512> complaint{};
thread_local bool lost_a_tag = false;

void on_error(const char* /*module*/, const char* format, va_list arguments) {
  std::vsnprintf(complaint.data(), complaint.size(), format, arguments);
}

// libtiff only warns of a tag whose value lies beyond the end of the file, but the axes may be in it.
void on_warning(const char* module, const char* format, va_list arguments) {
  if (!std::string_view(format).starts_with("IO error")) return;
  on_error(module, format, arguments);
  lost_a_tag = true;
}

}  // namespace

void Handle::listen() {
  static std::once_flag once;
  std::call_once(once, [] {
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(on_warning);
  });
  complaint[0] = '\0';
  lost_a_tag = false;
}

Handle Handle::open(const Path& path, const char* mode) {
  File(path).require_size(8);
  return {path, [&] { return TIFFOpen(path.c_str(), mode); }};
}

void Handle::check(bool succeeded) const {
  if (succeeded && !lost_a_tag) return;
  const bool writing = tiff_ && TIFFGetMode(get()) != 0;
  fail(path_, "{} (libtiff: {})", writing ? "cannot write" : "the file is truncated or damaged",
       complaint.data());
}

bool Handle::next_directory() const {
  if (TIFFLastDirectory(get()) != 0) return false;
  check(TIFFReadDirectory(get()) == 1);
  return true;
}

}  // namespace wavefold::io::tiff
