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
    bool used_float16;
  };

  Match(const Shape& tomogram, const ArrayView& particle, const compare::MatchOptions& options,
        const BlockAllowance& allowance);

  /// Decides an open `whiten` from a pilot, which `is_part` of a large tomogram or stands for a small one.
  static bool needs_whitening(const ArrayView& pilot, const std::optional<ArrayView>& mask, bool is_part,
                              const ArrayView& particle, const compare::MatchOptions& options,
                              const Execution& execution);

  [[nodiscard]] const compare::Search& search() const;
  /// Whether the options leave one contrast and one form of the CTF, as `prepare` needs.
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] const BlockGrid& grid() const;
  /// What a block reads, which is enough for whitening unless that is ruled out.
  [[nodiscard]] Box source(std::int64_t index) const;
  /// The boxes whose voxels `study` needs.
  [[nodiscard]] std::vector<Box> samples() const;
  /// Throws if the tomogram's moments show that it is constant or not finite.
  [[nodiscard]] Overview study(double mean, double deviation, const std::vector<ArrayView>& samples,
                               bool whitens, const Execution& execution) const;
  /// Makes the plan that `run` needs. Call it once.
  void prepare(const Overview& overview, bool is_masked, const Execution& execution);
  /// The core of a block, from the voxels of its source and the mask of the core. `poll` may throw to cancel.
  Maps run(std::int64_t index, const ArrayView& voxels, const std::optional<ArrayView>& mask,
           const std::function<void()>& poll);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Dense offsets in rounds. Both images are first surveyed for fill, and a sample of them settles the rest.
/// In each round the blocks of the grid are matched, and then the whole is judged. The states between are
/// notes that any process can read. Side 0 is the reference, and 1 the secondary. Boxes have the last two
/// axes.
class Offsets {
 public:
  using Notes = std::string;
  struct Piece {
    offsets::Image image;
    Pair first;  ///< Its corner in the whole.
  };
  using Sample = std::array<std::vector<Piece>, 2>;

  /// Of the options' `stable_mask` only the shape is used.
  Offsets(const offsets::Outline& reference, const offsets::Outline& secondary,
          const offsets::Options& options);

  [[nodiscard]] const offsets::Field& layout() const;
  [[nodiscard]] int rounds() const;
  /// How far beyond a window samples are read.
  [[nodiscard]] Pair reach() const;
  static std::int64_t cell_bytes();

  /// The pieces of about this size that are surveyed, each with the box that is read for it.
  [[nodiscard]] std::vector<std::pair<Box, Box>> surveyed(int side, Pair size) const;
  static Notes survey(const Piece& piece, const Box& core);
  [[nodiscard]] std::vector<Box> sample(int side) const;
  /// Gives the first state.
  [[nodiscard]] Notes decide(const std::array<std::vector<Notes>, 2>& surveys, const Sample& sample,
                             const Execution& execution) const;

  /// What is read for a block of the grid. The stable mask is read as the reference is.
  [[nodiscard]] Box source(int side, const Box& block) const;
  /// Gives the block's cells, as `cell_bytes` bytes each.
  [[nodiscard]] Array match(int round, std::string_view state, const Box& block,
                            const std::array<Piece, 2>& images,
                            const std::optional<offsets::Raster>& stable_mask,
                            const Execution& execution) const;
  /// Gives the next state from all cells of a round.
  [[nodiscard]] Notes conclude(int round, std::string_view state, const ArrayView& cells,
                               const Sample& sample, const Execution& execution) const;
  [[nodiscard]] offsets::Field finish(std::string_view state, const Execution& execution) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace wavefold::distributed
