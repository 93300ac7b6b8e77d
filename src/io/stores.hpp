#pragma once

// Where an image's voxels go. Whatever a store writes appears at its set's `commit`.

#include "io/output_set.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

/// Notes every file of an image as an input. Throws if one has changed since the image was opened.
void protect(OutputSet& outputs, const Reader& image);

/// In a format of `Writer`. An MRC file's label names its `role` in the set, if it has one.
std::unique_ptr<Store> start_image(OutputSet& outputs, const Path& path, const ImageInfo& info,
                                   const WriteOptions& options = {}, std::string_view role = {});

/// Whether it is an MRC file that was written with this role.
bool has_role(const Path& path, std::string_view role);

/// The same store, but it throws an `ArgumentError` for a value that is NaN or infinite.
std::unique_ptr<Store> only_finite(std::unique_ptr<Store> store, const std::string& name, int threads = 1);

/// Null if no format of `add_format` has the name.
std::unique_ptr<Store> start_added(OutputSet& outputs, const Path& path, const ImageInfo& info);
bool is_added_output(const Path& path);

/// Whether the name is that of a folder which Zarr's library writes.
bool is_zarr_output(const Path& path);

}  // namespace wavefold::io
