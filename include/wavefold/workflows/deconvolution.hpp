#pragma once

// The workflows of microscopy. Each channel and time point is processed on its own. Lengths are in
// micrometres.

#include "wavefold/deconvolve.hpp"
#include "wavefold/deskew.hpp"
#include "wavefold/multiview.hpp"
#include "wavefold/workflows/cluster.hpp"
#include "wavefold/workflows/input.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows {

/// The type of a resulting image.
struct Storage {
  DType dtype = DType::float32;   ///< Or uint16.
  std::optional<double> scale{};  ///< Multiplies the voxels before they are rounded to uint16.
  io::WriteOptions zarr{};
};

/// A PSF from the microscope's optics, or a Gaussian of given widths. What is 0 or empty comes from the file.
struct PsfModel {
  enum class Kind : std::uint8_t { gibson_lanni, born_wolf, gaussian, confocal, two_photon, light_sheet };

  std::optional<Kind> kind{};  ///< By default that of the file's modality, or Gibson and Lanni's.
  psf::Optics optics{};
  std::vector<double> wavelengths{};  ///< One for each channel, in place of that of the optics.
  psf::Sampling sampling{};           ///< The job sets its voxel size and image shape.
  std::vector<double> sigma{};
  bool sigma_is_in_voxels = true;
  std::vector<double> excitations{};  ///< One for all channels, or one for each.
  std::vector<double> pinholes{};     ///< The same, in Airy units.
  double sheet_thickness = 0;
};

/// How a stage-scanned light-sheet stack is skewed.
struct SkewOptions {
  std::optional<double> angle{};  ///< By default that of `wavefold::DeskewOptions`.
  std::optional<double> step{};   ///< Of the stage; by default the image's z spacing.
  std::optional<double> shear{};  ///< In pixels, in place of the step.
  bool reverse = false;
  bool rotate = false;
  SkewAxis axis = SkewAxis::x;

  bool operator==(const SkewOptions&) const = default;
};

struct PsfOptions {
  Path output{};
  Input like{};                      ///< The image whose voxel size and optics the PSF gets.
  std::vector<double> voxel_size{};  ///< Of the model or the measurement.
  PsfModel model{};                  ///< Its shape serves a measured PSF too.
  std::vector<Input> measured{};
  Path beads{};
  std::optional<double> background{};
  std::vector<double> target_voxel_size{};
  ImageOptions image{};  ///< Picks the series, channels and times of `like`, or else of `measured`.
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, PsfOptions& options);

/// Computes a model PSF, or cleans up a measured one.
Report psf(const PsfOptions& options, const Execution& execution = {}, const StageCallback& progress = {});

struct ConvolveOptions {
  std::vector<Input> kernel{};  ///< One for all channels, or one for each.
  Path output{};
  wavefold::ConvolveOptions method{};
  ImageOptions image{};
  Storage storage{};
  Path plot{};
  bool overwrite = false;
  ClusterRole role{};
};

void declare(OptionTable& table, ConvolveOptions& options);

Report convolve(const Input& image, const ConvolveOptions& options, const Execution& execution = {},
                const StageCallback& progress = {});

struct DeconvolveOptions {
  std::vector<Input> psf{};  ///< One for all channels, or one for each; or else `model`.
  Path output{};
  PsfModel model{};
  int strata = 1;                        ///< How many of the model's PSFs are spread over the depth.
  Input mask{};                          ///< In place of the method's.
  wavefold::DeconvolveOptions method{};  ///< The job sets its voxel size.
  std::vector<double> backgrounds{};     ///< One for each channel, in place of the method's.
  bool deskew = false;
  bool psf_is_skewed = false;
  SkewOptions skew{};
  TileOptions tiles{};
  ImageOptions image{};
  Storage storage{};
  Path plot{};
  bool overwrite = false;
  ClusterRole role{};
};

void declare(OptionTable& table, DeconvolveOptions& options);

Report deconvolve(const Input& image, const DeconvolveOptions& options, const Execution& execution = {},
                  const StageCallback& progress = {});

struct MultiviewOptions {
  std::vector<Input> psfs{};
  Path output{};
  std::vector<Input> weights{};
  std::vector<std::string> affine{};  ///< For raw views: each is a file of matrices, or their numbers.
  std::vector<std::string> affine_xyz{};
  std::string bounding_box{};
  std::vector<Path> beads{};
  std::string bead_label{};
  Blending blending{};
  PsfModel model{};
  wavefold::MultiviewOptions method{};
  Input start{};  ///< The first estimate, in place of the method's.
  ImageOptions image{};
  Storage storage{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, MultiviewOptions& options);

/// `views` are images, or one BigStitcher project.
Report multiview(const std::vector<Input>& views, const MultiviewOptions& options,
                 const Execution& execution = {}, const StageCallback& progress = {});

struct DeskewOptions {
  Path output{};
  SkewOptions skew{};
  double fill = 0;
  ImageOptions image{};
  Storage storage{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, DeskewOptions& options);

Report deskew(const Input& image, const DeskewOptions& options = {}, const Execution& execution = {},
              const StageCallback& progress = {});

}  // namespace wavefold::workflows
