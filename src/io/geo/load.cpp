#include "io/geo/load.hpp"

#include <dlfcn.h>

namespace wavefold::io::geo {
namespace {

struct Plugin {
  const Gdal* gdal = nullptr;
  std::string failure;

  Plugin() {
    // The program's run path leads to it.
    if (void* library = dlopen("libwavefold_gdal.so", RTLD_LAZY))
      gdal = static_cast<const Gdal*>(dlsym(library, kPluginSymbol));
    if (gdal == nullptr)
      failure =
          formatted("the GDAL plug-in is missing: install libgdal-dev and build from source ({})", dlerror());
  }
};

const Plugin& plugin() {
  static const Plugin loaded;
  return loaded;
}

}  // namespace

const std::string& unavailable_reason() { return plugin().failure; }

const Gdal& gdal_for(const Path& path) {
  if (plugin().gdal == nullptr) fail(path, "{}", plugin().failure);
  return *plugin().gdal;
}

}  // namespace wavefold::io::geo
