#pragma once

#include "io/file.hpp"
#include "io/geo/plugin.hpp"

namespace wavefold::io::geo {

/// Loads the plug-in. Empty if that works.
const std::string& unavailable_reason();

/// The plug-in, for the sake of the file `path`, which the error names if there is none.
const Gdal& gdal_for(const Path& path);

/// Runs `work`, and turns what the plug-in throws into a `FileError`.
template <class Work>
auto with_file_context(const Path& path, const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    fail(path, "{}", error.what());
  }
}

}  // namespace wavefold::io::geo
