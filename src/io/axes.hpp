#pragma once

// Naming a file's axes, and finding a voxel among them.

#include <string_view>

#include "io/file.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io {

/// The product of sizes that a header states. Throws if they are beyond the limits of an image.
std::int64_t stated_count(const Shape& shape, const Path& path);

/// Throws unless the axes are distinct known letters that fit a shape with voxels in it.
void check_axes(const ImageInfo& info, const Path& path);

/// Gives the image the letters of `options`, if there are any. An image with none of its own is taken as the
/// end of TCZYX, with a warning if it has more than a volume's axes.
void name_axes(ImageInfo& info, const Path& path, const OpenOptions& options);

/// The series of `options`, or else `usual`, with a warning if there are others. Throws if there is no such
/// one.
int chosen_series(std::int64_t count, const Path& path, const OpenOptions& options, int usual = 0);

/// The planes of a plain stack are often labelled as frames or channels. This gives the axes of an image that
/// has no depth with Z for its frames, or for its channels if there are more than `most_channels`.
std::string axes_as_stack(const ImageInfo& info, int most_channels);

/// The same image with its axes in `order`, which has all five letters; T, C and Z are dropped at length 1.
ImageInfo reordered(ImageInfo info, std::string_view order);

/// The strides of a contiguous array in C order.
Shape contiguous_strides(const Shape& shape);

/// The stride of the axis with this letter; 0 if there is none.
std::int64_t stride_of(char axis, std::string_view axes, const Shape& strides);

/// A volume's box with three axes, as a box over all of the image's axes.
Box region_of(const ImageInfo& info, VolumeIndex volume, const Box& box);
/// The other way round. The volume is the region's first.
std::pair<VolumeIndex, Box> volume_box_of(const ImageInfo& info, const Box& region);

/// The same memory: from (z, y, x) to all of the image's axes, and back for the first volume.
ArrayView in_stored_order(const ImageInfo& info, const ArrayView& voxels);
ArrayView in_volume_order(const ImageInfo& info, const ArrayView& values);

/// The box with three axes. Throws unless it, and the volume, lie inside the image.
Box checked_box(const ImageInfo& info, VolumeIndex volume, Box box);

}  // namespace wavefold::io
