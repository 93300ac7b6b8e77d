#pragma once

// Template matching: the best local correlation at each voxel of a tomogram, over many rotations.

#include <string>

#include "wavefold/blocks.hpp"
#include "wavefold/compare/filter.hpp"
#include "wavefold/compare/poses.hpp"

namespace wavefold::compare {

struct MatchOptions {
  /// Weights the template's voxels; by default a soft sphere that fills its box.
  std::optional<ArrayView> mask{};
  std::optional<bool> rotate_mask{};  ///< By default unless it is spherical.
  /// In degrees. By default the shortest period of the band, or 2 voxels, over the mask's diameter in
  /// radians.
  std::optional<double> step{};
  std::vector<Matrix> rotations{};  ///< In its place.
  std::string symmetry = "C1";
  Filter filter{};      ///< For the template, once it is rotated.
  bool whiten = false;  ///< Divides both spectra by the root of the tomogram's radial power.
  bool invert = false;  ///< The template's contrast.
  bool mirror = false;  ///< The template; see `mirrored`.
};

void declare(OptionTable& table, MatchOptions& options);

/// The score that Gaussian noise of this deviation passes `false_positives` times in so many trials.
double score_cutoff(double sigma, double trials, double false_positives = 1);

/// What a search knows besides its maps.
struct Search {
  std::vector<Matrix> rotations;
  double sigma = 0;         ///< The RMS score over all voxels and rotations.
  std::int64_t voxels = 0;  ///< That were searched.
  double radius = 0;        ///< Of the mask, where it falls to a half.
  bool rotated_mask = false;
  std::vector<Device> workers{};
  std::int64_t blocks = 0;

  [[nodiscard]] double cutoff(double false_positives = 1) const {
    return score_cutoff(sigma, static_cast<double>(voxels) * static_cast<double>(rotations.size()),
                        false_positives);
  }
};

/// Its maps are on the tomogram's grid and device.
struct Matches : Search {
  Array score{};  ///< 0 where the tomogram is flat or masked out.
  Array index{};  ///< Of the best rotation, as int32. The first wins a tie.
};

/// Only voxels where `tomogram_mask` is above 0.5 are searched.
Matches match_template(const ArrayView& tomogram, const ArrayView& particle, const MatchOptions& options = {},
                       const std::optional<ArrayView>& tomogram_mask = {}, const Execution& execution = {},
                       const ProgressCallback& progress = {});

/// The same for a tomogram that need not fit in memory. Both maps come as float32.
Search match_template(const Source& tomogram, const ArrayView& particle, const Sink& score, const Sink& index,
                      const MatchOptions& options = {}, const std::optional<Source>& tomogram_mask = {},
                      const Execution& execution = {}, const ProgressCallback& progress = {});

struct PeakOptions {
  double radius;  ///< Peaks are more than this apart, and this far from the faces.
  double cutoff;
  std::int64_t limit = INT64_MAX;
};

void declare(OptionTable& table, PeakOptions& options);

struct Peak {
  std::array<std::int64_t, 3> position;  ///< (x, y, z).
  float score;
};

/// Takes the voxels above the cut-off greedily, best first. It warns if there is none.
std::vector<Peak> find_peaks(const ArrayView& score, const PeakOptions& options,
                             const WarningCallback& warning = {});
std::vector<Peak> find_peaks(const Source& score, const PeakOptions& options,
                             const WarningCallback& warning = {});

}  // namespace wavefold::compare
