#pragma once

// Finding what in a volume is not data. It takes two looks: the `Evidence` of all pieces gives the `Rules`,
// and their `Tally` under those gives the `Findings`. So tiles and Dask's tasks decide as the whole would.

#include <bitset>

#include "blocks/resources.hpp"
#include "deconvolution/inspection/histogram.hpp"
#include "deconvolution/inspection/outliers.hpp"
#include "deconvolution/inspection/zero_fill.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::deconvolution {

struct Evidence {
  FillEvidence fill{};
  Magnitudes excesses{};  ///< Of a sample of the non-zero voxels, over their inner rings.

  /// It is empty unless the options look for defects. If it finds the piece's zeros, they are `kept` for
  /// `mark`.
  static Evidence of(const Piece& piece, const DeconvolveOptions& options, int threads,
                     std::optional<Zeros>* kept = nullptr);
  void add(const Evidence& other);
};

struct Rules {
  bool finds_defects = false;
  FillRule fill{};
  OutlierRule outliers{};
  float saturation = INFINITY;  ///< If it is given.

  static Rules of(const Evidence& evidence, const Kernel& psf, const DeconvolveOptions& options);
};

/// The volume is cut into bricks of this size, whose variances say where the specimen is.
Extent brick_of(Extent volume);

/// Of the measured voxels.
struct Tally {
  struct Brick {
    std::int64_t index;  ///< In C order.
    double voxels = 0;
    double sum = 0;
    double squares = 0;
  };
  struct Level {
    float value = -INFINITY;
    std::int64_t voxels = 0;
  };
  struct Totals {
    std::int64_t masked = 0;
    std::int64_t filled = 0;
    std::int64_t outliers = 0;
    std::int64_t saturated = 0;  ///< By the ceiling that is given.
    double negative_sum = 0;
    std::array<Level, 4> highest{};  ///< Falling.
    std::int64_t sampled = 0;
    Magnitudes negatives{};      ///< Among the sampled.
    std::bitset<1024> values{};  ///< Hashes of the sampled, until there are many.

    [[nodiscard]] bool has_many_values() const { return values.count() >= 16; }
    void add(Level level);
    void add(const Totals& other);
  };

  Totals totals{};
  std::vector<Brick> bricks{};  ///< Pieces may each have a part of one.

  void add(const Tally& other);
};

struct Marked {
  Tally tally;
  Array marks;  ///< A `VoxelMark` for each voxel of the window; absent if all are measured.
};

/// Throws if a voxel that is not masked is not finite. The `zeros` are found unless they are given.
Marked mark(const Piece& piece, const Rules& rules, int threads, std::optional<Zeros> zeros = {});

/// What the iteration must know of the whole volume's measured voxels.
struct Levels {
  double mean = 0;  ///< After the lift, with what is still negative as 0.
  double peak = 0;  ///< After the lift.
  double lift = 0;
  double ceiling = INFINITY;
  bool is_on_offset = false;  ///< Whether a level that all voxels share dwarfs the specimen.
};

struct Findings {
  Rules rules{};
  Levels levels{};
  FoundDefects defects{};
  bool has_gaps = false;  ///< Whether some voxels are masked or fill.

  /// Throws if nothing is measured, or is above the background.
  static Findings of(const Tally& tally, const Rules& rules, const DeconvolveOptions& options);
};

struct Inspection {
  Findings findings;
  std::vector<double> energies;  ///< Of each brick: its measured voxels times their variance.
  Array marks{};                 ///< Only of a volume that was one piece.

  static Inspection of(const Tally& tally, const Rules& rules, const DeconvolveOptions& options);
  static Inspection of(const Piece& whole, const Kernel& psf, const DeconvolveOptions& options, int threads);
  static Inspection of(const MaskedSource& volume, const Kernel& psf, const DeconvolveOptions& options,
                       const blocks::Resources& resources);
};

/// Throws if the background leaves nothing of an image that is not constant, or the floor swamps it.
void require_levels(const Levels& levels, const DeconvolveOptions& options);

/// Whether the iteration needs a gain for each voxel. A start from the image needs it to fill any hole.
inline bool needs_gain(const Findings& findings, const DeconvolveOptions& options) {
  return findings.has_gaps || (findings.defects.outliers > 0 && options.start == Start::image);
}

/// It ends each of those warnings.
inline constexpr std::string_view kDefectsHint = "; `defects=\"none\"` takes every voxel as it is";

void warn_of_defects(const FoundDefects& defects, const WarningCallback& warning);

}  // namespace wavefold::deconvolution
