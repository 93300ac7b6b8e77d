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

/// Even tiles; the exact iteration is a single one. Before they run, the whole volume is looked at twice: the
/// tiles' `evidence` gives the `rules`, and their `tally` the `findings`. Those are notes that any process
/// can read.
class Deconvolution {
 public:
  using Notes = std::string;
  /// The voxels of a tile's window or a sample's.
  struct Window {
    ArrayView voxels;
    std::optional<ArrayView> mask;
  };

  Deconvolution(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                const TileOptions& tiles, const BlockAllowance& allowance, const Execution& execution);

  [[nodiscard]] const BlockGrid& grid() const;
  /// Unless the data decides it.
  [[nodiscard]] std::optional<int> iterations() const;

  [[nodiscard]] Notes evidence(std::int64_t index, const Window& tile) const;
  [[nodiscard]] Notes rules(const std::vector<Notes>& evidence) const;
  [[nodiscard]] Notes tally(std::int64_t index, const Window& tile, const Notes& rules) const;
  [[nodiscard]] Notes findings(const Notes& rules, const std::vector<Notes>& tallies,
                               const WarningCallback& warning) const;

  /// For the findings of the volumes that share a count: the volume and the box of each of the sample's
  /// windows.
  [[nodiscard]] std::vector<std::pair<std::size_t, Box>> sample(const std::vector<Notes>& findings) const;
  [[nodiscard]] int choose_iterations(const std::vector<Notes>& findings,
                                      const std::vector<Window>& sample) const;

  /// The core of a tile.
  Array run(std::int64_t index, const Window& tile, const Notes& findings, int iterations);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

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
