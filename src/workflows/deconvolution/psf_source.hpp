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
/// Strata lie along T, or else along C.
std::vector<NamedKernel> read_kernels(Job& job, const std::vector<Input>& inputs, bool has_strata = false);

/// Gives each channel of the image a kernel: its own, or the only one. `noun` is "PSF" or "kernel".
std::vector<NamedKernel> for_each_channel(std::vector<NamedKernel> kernels, const io::ImageInfo& image,
                                          const std::string& noun);

/// The image's voxel size. In an xz scan, y takes that of x.
std::vector<double> voxel_size_for_psfs(io::ImageInfo image);

/// `psf::usable` for an image with this voxel size, with the kernel's name in its messages.
psf::Usable usable_psf(Job& job, const NamedKernel& kernel, const std::vector<double>& voxel_size,
                       std::optional<bool> is_bead, const Shape& shape = {});

/// Bead positions (z, y, x) from a text file, or from BigStitcher's N5. A heading with x, y and z says which
/// column is which.
std::vector<Affine::Point> read_beads(Job& job, const Path& path);

/// The patch around each bead, unless the model has a shape.
Shape bead_patch(const PsfModel& model);

}  // namespace wavefold::workflows
