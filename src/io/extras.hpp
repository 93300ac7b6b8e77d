#pragma once

#include "io/file.hpp"
#include "wavefold/io_extras.hpp"

namespace wavefold::io {

inline constexpr ExtraFormat kOmeZarr{"OME-Zarr", "ome_zarr"};
inline constexpr ExtraFormat kNdTiff{"NDTiff", "ndtiff"};
inline constexpr ExtraFormat kViewsInHdf5{"BigDataViewer's HDF5", "bdv_hdf5"};

/// What the user must do before the format can be used; empty if nothing.
std::string missing_for(const ExtraFormat& format);

/// By a file's first bytes, or a folder's entries.
std::optional<ExtraFormat> extra_format_of(const Path& path);

std::unique_ptr<Reader> open_extra(const ExtraFormat& format, const Path& path, const OpenOptions& options);

bool is_zarr_group(const Path& folder);

}  // namespace wavefold::io
