#pragma once

#include "io/file.hpp"

namespace wavefold::io::geo {

/// Throws if a file in classic netCDF ends before its variables do. GDAL would read the rest as zeros.
void require_whole_netcdf(const Path& path);

}  // namespace wavefold::io::geo
