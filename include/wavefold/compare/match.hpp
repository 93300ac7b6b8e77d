#pragma once

// Template matching: the best local correlation at each voxel of a tomogram over many rotations, and the
// particles that are picked from it.

#include <string>

#include "wavefold/blocks.hpp"
#include "wavefold/compare/filter.hpp"
#include "wavefold/compare/poses.hpp"

namespace wavefold::compare {

/// The particles' contrast beside the template's.
enum class Contrast : std::uint8_t { automatic, same, inverted };

inline constexpr Choices<Contrast, 3> kContrasts{
    {{{"auto", Contrast::automatic}, {"same", Contrast::same}, {"inverted", Contrast::inverted}}}};

struct PickOptions {
  double false_positives = 1;      ///< That noise alone is expected to give.
  std::optional<double> cutoff{};  ///< A score, in place of the tests of significance and amplitude.
  /// Picks are more than this apart, and this far from the faces. By default they may not overlap.
  std::optional<double> radius{};
  std::optional<std::int64_t> limit{};
  bool refine = true;
  bool clutter_check = true;
};

void declare(OptionTable& table, PickOptions& options);

struct MatchOptions {
  /// Weights the template's voxels; by default a soft sphere of the particle's diameter.
  std::optional<ArrayView> mask{};
  std::optional<bool> rotate_mask{};  ///< By default unless it is spherical.
  /// In degrees. By default twice the band's shortest period, or 4 voxels, over the diameter in radians, and
  /// at most 20.
  std::optional<double> step{};
  std::vector<Matrix> rotations{};  ///< In its place. They are not refined.
  std::string symmetry = "C1";
  Filter filter{};  ///< For the template, once it is rotated.
  /// Divides both spectra by the root of the tomogram's radial power. By default that is done if a slow
  /// background hides particles.
  std::optional<bool> whiten{};
  bool invert = false;               ///< The same as an inverted `contrast`.
  bool mirror = false;               ///< The template; see `mirrored`.
  std::optional<double> diameter{};  ///< In voxels. By default it is measured.
  Contrast contrast = Contrast::automatic;
  PickOptions picking{};
  Precision precision = Precision::automatic;  ///< Picks are always refined in float32.
};

void declare(OptionTable& table, MatchOptions& options);

/// The score that Gaussian noise of this deviation passes `false_positives` times in so many trials.
double score_cutoff(double sigma, double trials, double false_positives = 1);

struct Pick {
  Vector position;  ///< In voxels.
  Matrix rotation;
  double score = 0;
  double amplitude = 0;     ///< The factor on the template that fits it, in a unit that all picks share.
  double significance = 0;  ///< Above 1 it is neither noise nor clutter.
};

struct Picks {
  std::vector<Pick> kept{};               ///< Best first.
  std::vector<double> rejected_scores{};  ///< Of the other candidates.
  double noise = 0;                       ///< The scores' robust deviation.
  double cutoff = 0;                      ///< The score that a pick must pass.
  double distance = 0;                    ///< Between candidates, and from the faces.
  Contrast contrast = Contrast::same;
  Ctf ctf = Ctf::none;
  bool whitened = false;
};

/// What a search knows besides its maps.
struct Search {
  std::vector<Matrix> rotations;
  double sigma = 0;         ///< The RMS score over all voxels and rotations.
  std::int64_t voxels = 0;  ///< That were searched.
  double radius = 0;        ///< Of the mask, where it falls to a half.
  double diameter = 0;      ///< Of the particle.
  bool rotated_mask = false;
  std::vector<Device> workers{};
  std::int64_t blocks = 0;
  Picks picks{};
  bool used_float16 = false;

  /// For `find_peaks`.
  [[nodiscard]] double cutoff(double false_positives = 1) const {
    return score_cutoff(sigma, static_cast<double>(voxels) * static_cast<double>(rotations.size()),
                        false_positives);
  }
};

/// Its maps are those of the picks' contrast, on the tomogram's grid and device.
struct Matches : Search {
  Array score{};  ///< 0 where the tomogram is flat or masked out.
  Array index{};  ///< Of the best rotation, as int32. The first wins a tie.
};

/// Only voxels where `tomogram_mask` is above 0.5, or has the higher of just two values, are searched.
Matches match_template(const ArrayView& tomogram, const ArrayView& particle, const MatchOptions& options = {},
                       const std::optional<ArrayView>& tomogram_mask = {}, const Execution& execution = {},
                       const ProgressCallback& progress = {});

/// Room for a float32 map of the tomogram's shape, which is written and then read.
struct MapStore {
  Sink write;
  Source read;
};

struct StoredMatches : Search {
  Source score{};
  Source index{};
};

/// The same for a tomogram that need not fit in memory. It takes two stores for each contrast that is tried.
StoredMatches match_template(const Source& tomogram, const ArrayView& particle,
                             const std::function<MapStore()>& make_store, const MatchOptions& options = {},
                             const std::optional<Source>& tomogram_mask = {}, const Execution& execution = {},
                             const ProgressCallback& progress = {});

/// Picks again from the maps of a search with these options, which `picking` may differ from. It throws if
/// they are another search's. What only a search finds, such as `sigma`, stays 0.
Search pick_particles(const ArrayView& tomogram, const ArrayView& particle, const ArrayView& score,
                      const ArrayView& index, const MatchOptions& options = {},
                      const std::optional<ArrayView>& tomogram_mask = {}, const Execution& execution = {});
Search pick_particles(const Source& tomogram, const ArrayView& particle, const Source& score,
                      const Source& index, const MatchOptions& options = {},
                      const std::optional<Source>& tomogram_mask = {}, const Execution& execution = {});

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

/// Takes the voxels of any map above the cut-off greedily, best first. It warns if there is none.
std::vector<Peak> find_peaks(const ArrayView& score, const PeakOptions& options,
                             const WarningCallback& warning = {});

}  // namespace wavefold::compare
