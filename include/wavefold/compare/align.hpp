#pragma once

// Aligning subtomograms to a reference, and averaging them.

#include <functional>
#include <string>

#include "wavefold/compare/filter.hpp"
#include "wavefold/compare/fsc.hpp"
#include "wavefold/compare/poses.hpp"

namespace wavefold::compare {

/// Volumes of one shape, read one at a time.
struct Particles {
  Shape shape;
  std::int64_t count;
  /// What it gives lasts as long as `storage`.
  std::function<ArrayView(std::int64_t index, Array& storage)> read;
  Device device = Device::cpu();
  /// What messages call one.
  std::function<std::string(std::int64_t index)> name = [](std::int64_t index) {
    return "particle " + std::to_string(index + 1);
  };

  struct Weights {
    Array values{};                 ///< As a filter's `weight`, such as the particle's CTF.
    bool is_premultiplied = false;  ///< The data has been multiplied by the CTF, and `values` is its square.
  };
  /// If each has its own. They multiply those of the filter.
  std::function<Weights(std::int64_t index)> weights{};

  struct Place {
    std::int64_t volume;  ///< Any number that tells tomograms apart.
    Vector center;        ///< Of the box, in its voxels.
  };
  /// If they are known. They show which particles are listed twice.
  std::vector<Place> places{};

  /// One volume, or a stack of them on four axes.
  static Particles of(const ArrayView& array);
};

enum class Score : std::uint8_t {
  constrained,  ///< The correlation of both volumes after the filter.
  ccc,
  dot,
  ccc_tomo,
  fsc_tomo,
};

inline constexpr Choices<Score, 5> kScores{{{{"constrained", Score::constrained},
                                             {"ccc", Score::ccc},
                                             {"dot", Score::dot},
                                             {"ccc_tomo", Score::ccc_tomo},
                                             {"fsc_tomo", Score::fsc_tomo}}}};

struct AlignOptions {
  double step = 10;                    ///< Of the sphere search.
  std::vector<Matrix> rotations{};     ///< In its place.
  std::array<int, 3> search{3, 3, 3};  ///< The largest shift along (z, y, x).
  std::string symmetry = "C1";
  /// The particles' weights. They apply to the search for the shift, and to `constrained` and `ccc_tomo`.
  Filter filter{};
  /// Multiplies the reference, less its mean outside the mask. `constrained` has a soft sphere by default.
  std::optional<ArrayView> mask{};
  Score score = Score::constrained;
  int best = 1;
  /// Follows the best distinct peaks with ever smaller turns, and finds shifts to a fraction of a voxel.
  bool refine = true;
  /// The least angle between the poses of a particle; by default one step if they are refined, else none.
  std::optional<double> separation{};
  /// One pose for all particles, or one each. Rotations are tried after it, and shifts around it.
  std::vector<Pose> initial{};
  double max_angle = 180;  ///< How far a result may be from its initial pose.
};

void declare(OptionTable& table, AlignOptions& options);

/// For each particle its best poses, best first. An undefined score is NaN, and ranks last.
std::vector<std::vector<Pose>> align(const Particles& particles, const ArrayView& reference,
                                     const AlignOptions& options = {}, const Execution& execution = {},
                                     const ProgressCallback& progress = {});
std::vector<Pose> align(const ArrayView& particle, const ArrayView& reference,
                        const AlignOptions& options = {}, const Execution& execution = {},
                        const ProgressCallback& progress = {});

struct AverageOptions {
  Filter filter{};  ///< What the particles have measured. Its band filters the result.
  std::string symmetry = "C1";
  double floor = 1;  ///< The least that a coefficient is divided by, or ten times that for squared weights.
};

void declare(OptionTable& table, AverageOptions& options);

/// Takes each particle back from its pose, and divides the spectrum of the sum by the sum of the weights.
/// With own weights W, or those of doses or defoci, it is sum W F / sum W^2.
Array average(const Particles& particles, const std::vector<Pose>& poses, const AverageOptions& options = {},
              const Execution& execution = {}, const ProgressCallback& progress = {});

struct HalvesOptions {
  int iterations = 0;  ///< Each aligns a half to its own average, as far as the halves agree (FSC 0.143).
  AlignOptions align{.max_angle =
                         15};  ///< Its symmetry and filter, but for the band, serve the averages too.
  double floor = 1;
  std::vector<int> subsets{};  ///< 0 or 1 for each particle; by default they alternate.
  /// Leaves out repeated and insignificant particles. Poses with a score are refitted at low frequencies, so
  /// that their reference adds no resolution.
  bool validate = true;
};

void declare(OptionTable& table, HalvesOptions& options);

/// The counts of particles that it concerned.
struct Validation {
  std::int64_t repeated = 0;
  std::int64_t insignificant = 0;
  std::int64_t refitted = 0;
  std::string refusal{};  ///< Why there are no maps, if there are none.
};

struct Halves {
  std::array<Array, 2> maps{};
  Curve curve{};  ///< Of the maps, unmasked.
  std::vector<Pose> poses{};
  std::vector<int> subsets{};  ///< -1 for a particle that is left out.
  Validation validation{};
};

/// The averages of two halves of the particles, which never see each other.
Halves average_halves(const Particles& particles, std::vector<Pose> poses, const HalvesOptions& options = {},
                      const Execution& execution = {}, const ProgressCallback& progress = {});

}  // namespace wavefold::compare
