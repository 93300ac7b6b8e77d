#pragma once

// The views of a multi-view job, from files on the command line or from a BigStitcher project.

#include "cli/psf_source.hpp"

namespace wavefold::cli {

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
};

/// The options that name the views.
class ViewOptions {
 public:
  void declare(Arguments& arguments);
  /// Opens every file and checks what can be checked without its voxels. Each view then has a PSF or beads.
  [[nodiscard]] ViewSets open(Job& job, const PsfModel& model) const;

  [[nodiscard]] const std::vector<Path>& paths() const { return paths_; }

 private:
  [[nodiscard]] ViewSets from_files(Job& job) const;
  [[nodiscard]] ViewSets from_project(Job& job) const;
  void give_psfs(Job& job, const PsfModel& model, ViewSets& views) const;
  void choose_box(ViewSets& views, const std::map<std::string, Box>& named) const;

  std::vector<Path> paths_;
  std::vector<Path> psfs_;
  std::vector<Path> weights_;
  std::vector<Path> beads_;
  std::string bead_label_;
  std::vector<std::pair<std::string, bool>> affines_;  ///< Each as given, and whether it acts on (x, y, z).
  std::string box_;
};

}  // namespace wavefold::cli
