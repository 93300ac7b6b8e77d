#pragma once

// Results that are gathered in memory: to stay there, or for a format that is encoded whole.

#include "io/output_set.hpp"
#include "wavefold/hologram_files.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

/// Fills `array`, which has the image's shape and type.
std::unique_ptr<Store> store_in(const Array& array);

/// Whether the name is that of a PNG or a BMP that is not one of a pair.
bool is_picture_file(const Path& path);

/// For a picture or one of Openholo's files; null for any other name.
std::unique_ptr<Store> start_planes(OutputSet& outputs, const Path& path, const ImageInfo& info,
                                    OhcAxis ohc_x = OhcAxis::rows);

/// For an ISCE image (.bip), or a TIFF with a georeference; null for any other.
std::unique_ptr<Store> start_raster(OutputSet& outputs, const Path& path, const ImageInfo& info);

}  // namespace wavefold::io
