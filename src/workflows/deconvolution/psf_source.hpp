#pragma once

// A job's PSFs and kernels from files.

#include "wavefold/workflows/deconvolution.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

/// A kernel or PSF, and what messages call it.
struct NamedKernel {
  std::string name;
  Array taps;
  std::vector<double> voxel_size{};  ///< Empty if it is unknown.
};

/// Every channel of every input. Of one that has all the image's channels, only the picked ones are read.
std::vector<NamedKernel> read_kernels(Job& job, const std::vector<Input>& inputs);

/// Gives each channel of the image a kernel: its own, or the only one. `noun` is "PSF" or "kernel".
std::vector<NamedKernel> for_each_channel(std::vector<NamedKernel> kernels, const io::ImageInfo& image,
                                          const std::string& noun);

/// The image's voxel size. In an xz scan, y takes that of x.
std::vector<double> voxel_size_for_psfs(io::ImageInfo image);

/// Whether two voxel sizes are known, and more than 5 % apart.
bool differ(const std::vector<double>& first, const std::vector<double>& second);

/// Bead positions (z, y, x) from a text file, or from BigStitcher's N5. A heading with x, y and z says which
/// column is which.
std::vector<Affine::Point> read_beads(Job& job, const Path& path);

/// The patch around each bead, unless the model has a shape.
Shape bead_patch(const PsfModel& model);

}  // namespace wavefold::workflows
