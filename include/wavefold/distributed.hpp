#pragma once

// Jobs whose blocks another program, such as Dask, hands out. Each process makes its own plan, and they
// agree.

#include <memory>

#include "wavefold/compare/match.hpp"
#include "wavefold/deconvolve.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::distributed {

class Convolution {
 public:
  Convolution(const Shape& shape, const ArrayView& kernel, const ConvolveOptions& options,
              const BlockAllowance& allowance);

  [[nodiscard]] const BlockGrid& grid() const;
  /// What a block reads. It leaves the image only if that repeats.
  [[nodiscard]] Box source(std::int64_t index) const;
  /// Makes the plan that `run` needs.
  void prepare(const Execution& execution);
  /// The core of a block, from the voxels of its source.
  Array run(std::int64_t index, const ArrayView& voxels);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Even tiles, each for a `Deconvolver` of its window's shape. The exact iteration is a single tile.
BlockGrid deconvolution_tiles(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                              const TileOptions& tiles, const BlockAllowance& allowance,
                              const WarningCallback& warning);

/// What `deconvolve` says of the background for an image with this mean. A tile's own mean would mislead.
void warn_of_background(const DeconvolveOptions& options, double mean, const WarningCallback& warning);

class Match {
 public:
  /// What all blocks need to know of the whole tomogram.
  struct Overview {
    double mean;
    double deviation;
    Array gains{};  ///< That whiten it, if it is whitened.
  };
  struct Maps {
    Array score;
    Array index;  ///< As float32.
    double squared_scores;
    std::int64_t voxels;
  };

  Match(const Shape& tomogram, const ArrayView& particle, const compare::MatchOptions& options,
        const BlockAllowance& allowance);

  [[nodiscard]] const compare::Search& search() const;
  [[nodiscard]] const BlockGrid& grid() const;
  /// What a block reads.
  [[nodiscard]] Box source(std::int64_t index) const;
  /// The boxes whose voxels `study` needs.
  [[nodiscard]] std::vector<Box> samples() const;
  /// Throws if the tomogram's moments show that it is constant or not finite.
  [[nodiscard]] Overview study(double mean, double deviation, const std::vector<ArrayView>& samples,
                               const Execution& execution) const;
  /// Makes the plan that `run` needs. Call it once.
  void prepare(const Overview& overview, bool is_masked, const Execution& execution);
  /// The core of a block, from the voxels of its source and the mask of the core. `poll` may throw to cancel.
  Maps run(std::int64_t index, const ArrayView& voxels, const std::optional<ArrayView>& mask,
           const std::function<void()>& poll);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// How far beyond a window and its search range samples are read.
int offsets_rim(const offsets::Options& options);

/// `offsets::dense` for some of a field's windows. It leaves out the checks that need all of them.
offsets::Field dense_offsets_part(const offsets::Image& reference, const offsets::Image& secondary,
                                  const offsets::Options& options, const Execution& execution,
                                  const ProgressCallback& progress);

}  // namespace wavefold::distributed
