#pragma once

// The views of a multi-view job, from single images or from a BigStitcher project.

#include "workflows/deconvolution/psf_source.hpp"

namespace wavefold::workflows {

/// One volume of one file.
struct ViewFile {
  std::string name;
  std::shared_ptr<const io::Reader> reader;
  io::VolumeIndex volume;
  int angle = 0;                   ///< Views of one angle are fused first.
  std::optional<Affine> affine{};  ///< If the view is raw.
  std::vector<double> voxel_size{};
  std::shared_ptr<const io::Reader> weights{};
  std::optional<NamedKernel> psf{};  ///< On the view's own grid.
  Path beads{};
};

struct ViewSets {
  io::ImageInfo output;
  Box box;                                  ///< Of the output on the common grid.
  std::vector<std::vector<ViewFile>> sets;  ///< By time point, then channel.
  psf::Changes psf_changes{};
};

/// Opens every input and checks what can be checked without its voxels. Each view then has a PSF or beads.
ViewSets open_views(Job& job, const std::vector<Input>& inputs, const MultiviewOptions& options);

}  // namespace wavefold::workflows
