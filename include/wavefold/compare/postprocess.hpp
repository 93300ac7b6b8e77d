#pragma once

// From two half maps to a resolution and a sharpened map, as RELION does it. Lengths are in angstroms, and
// arrays that come back are on the device of the first that went in.

#include "wavefold/compare/fsc.hpp"
#include "wavefold/compare/masks.hpp"

namespace wavefold::compare {

struct SharpenOptions {
  std::optional<double> bfactor{};   ///< Negative values sharpen. By default it is fitted.
  double fit_from = 10;              ///< The fit takes the shells from this resolution on.
  std::optional<double> low_pass{};  ///< A resolution.
};

void declare(OptionTable& table, SharpenOptions& options);

/// A straight line through the logarithm of the shells' mean amplitudes, against their squared frequency.
struct GuinierFit {
  double slope;
  double intercept;
  double correlation;
};

struct Sharpened {
  Array map;
  double bfactor = 0;
  std::optional<GuinierFit> fit{};
};

/// Weights a map by sqrt(2 C / (1 + C)), with C the half maps' correlation by shell, and applies a B factor.
Sharpened sharpen(const ArrayView& map, const std::vector<double>& correlation, double pixel_size,
                  const SharpenOptions& options = {}, const Execution& execution = {});

struct PostprocessOptions {
  double pixel_size = 0;
  std::optional<ArrayView> mask{};  ///< It multiplies the maps, and lies in [0, 1].
  /// In its place: one made from the mean map. A low-pass of 0 here means 15 angstroms, or 3 voxels if more.
  std::optional<MaskOptions> auto_mask{};
  bool force_mask = false;                 ///< Uses the corrected curve even if the unmasked one is better.
  std::optional<double> randomize_from{};  ///< By default where the unmasked curve falls below 0.8.
  std::uint64_t seed = 0;
  std::optional<SharpenOptions> sharpen{};
};

void declare(OptionTable& table, PostprocessOptions& options);

/// Curves are in RELION's counting, with 1 in shell 0. Without a mask all but `randomized` are the same.
struct Postprocessed {
  Curve unmasked;
  Curve masked;
  Curve randomized;  ///< Empty if no phases were randomised.
  Curve corrected;   ///< The one to report.
  double resolution = 0;
  std::optional<int> randomized_from{};  ///< A shell.
  /// What the mask gives. It differs from `resolution` if the unmasked curve was better, and was used.
  double masked_resolution = 0;
  bool uses_mask = false;
  Array mask{};
  double mask_fraction = 1;  ///< The share of its voxels above 0.5.
  Sharpened sharpened{};     ///< If it was asked for, like the next.
  Array sharpened_masked{};
};

/// The FSC of masked half maps, corrected for the mask by phase randomisation.
Postprocessed postprocess(const ArrayView& half1, const ArrayView& half2, const PostprocessOptions& options,
                          const Execution& execution = {});

struct LocalOptions {
  double pixel_size = 0;
  /// Between the windows, and the width of their flat part. By default 25, and at least 2 voxels.
  std::optional<double> sampling{};
  double randomize_from = 25;
  double worst = 50;  ///< Caps the resolution.
  std::uint64_t seed = 0;
  bool filter = false;
  double bfactor = 0;  ///< For the filtered map.
};

void declare(OptionTable& table, LocalOptions& options);

struct LocalResolution {
  Array resolution;  ///< 0 where no window reaches.
  Array filtered{};  ///< If it was asked for: the mean map, weighted and cut off by each window's own curve.
};

LocalResolution local_resolution(const ArrayView& half1, const ArrayView& half2, const LocalOptions& options,
                                 const Execution& execution = {}, const ProgressCallback& progress = {});

}  // namespace wavefold::compare
