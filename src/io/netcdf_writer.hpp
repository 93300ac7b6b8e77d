#pragma once

#include "io/bands.hpp"
#include "io/file.hpp"

namespace wavefold::io {

/// Writes the classic format with 64-bit offsets, by the CF conventions. Each band is a variable on (y, x).
void write_netcdf(const File& file, const BandImage& image);

}  // namespace wavefold::io
