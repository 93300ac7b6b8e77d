#pragma once

#include <string>

#include "io/file.hpp"

namespace wavefold::io {

/// All of a list, a table or XML, undecoded. Throws if it is larger than those may be.
std::string read_bytes(const Path& path);

/// As UTF-8. `encoding` is one of iconv's names.
std::string decoded(std::string bytes, const std::string& encoding, const Path& name);

/// A file's UTF-8, or UTF-16 with a byte-order mark, as UTF-8 without one. Throws if it is not text.
std::string as_text(std::string text, const Path& path);
inline std::string read_text(const Path& path) { return as_text(read_bytes(path), path); }

/// Throws if a name that `file` holds is a network address, or one of GDAL's virtual files.
void require_local(std::string_view name, const Path& file);

}  // namespace wavefold::io
