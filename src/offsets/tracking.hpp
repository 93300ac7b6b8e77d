#pragma once

// A whole job as rounds: the first pass, each retry with larger windows, and each pass of deformation with
// its retries. In a round any blocks of the grid are matched, here or in other processes, and then the whole
// grid is judged.

#include "offsets/fill.hpp"
#include "offsets/scene.hpp"
#include "offsets/verdict.hpp"

namespace wavefold::offsets {

struct Cell {
  Match found{};   ///< Its offset is raw, and counts from `base`.
  Match latest{};  ///< What the last round gave. If its verdict allows, it becomes `found`.
  Offset base{};   ///< The gross offset, or the motion by which the secondary was resampled.
  Judgement verdict{};
  bool is_stable = false;
  bool is_due = true;  ///< It is matched in the coming round.
};

/// With the cells, all that passes from round to round.
struct Recipe {
  Treatments treatments{};
  bool is_deformed = false;
};

class Tracking {
 public:
  using Images = std::array<PartFinder, 2>;

  Tracking(Outline reference, Outline secondary, const Options& options);

  [[nodiscard]] const Field& layout() const { return layout_; }
  [[nodiscard]] Region whole(int side) const { return {{}, plane_size(outlines_.at(side).shape)}; }
  [[nodiscard]] int rounds() const { return (1 + options_.deform) * (1 + doublings_); }
  /// Whether the images need a `FillTally`.
  [[nodiscard]] bool finds_fill() const { return options_.estimator == Estimator::refined; }
  /// How far beyond a window, at its gross offset, samples may be read.
  [[nodiscard]] Pair reach() const;
  /// What `match` reads of an image for a block of cells.
  [[nodiscard]] Region region_for(int side, Region block) const;
  /// What `warn_of`, `decide` and `conclude` read of an image.
  [[nodiscard]] std::vector<Region> sample_of(int side) const;

  [[nodiscard]] std::vector<Cell> first_cells(Region block) const;
  /// Says where the options do not suit the images.
  void warn_of(const Images& images, const WarningCallback& warning) const;
  [[nodiscard]] Recipe decide(const Images& images, const std::array<FillTally, 2>& fill,
                              const blocks::Resources& resources) const;
  /// Notes which cells lie on stable ground. The mask starts where the reference's part does.
  void mark_stable(std::span<Cell> cells, const Raster& mask, Pair first) const;
  /// The motion that resamples the secondary in the coming round, if any.
  [[nodiscard]] std::optional<MotionField> motion_of(const Recipe& recipe, std::span<const Cell> all) const;
  /// Before the first round, gives the cells their gross offsets, if the options ask for that.
  void search_coarsely(const Scene& scene, std::span<Cell> cells, const blocks::Resources& resources) const;
  /// Matches the cells that are due.
  void match(int round, const Scene& scene, std::span<Cell> cells, const blocks::Resources& resources,
             const ProgressCallback& progress) const;
  /// `search_coarsely` and `match` for the whole grid's first round. The cells can be made meanwhile.
  [[nodiscard]] std::vector<Match> match_first(const Scene& scene, const blocks::Resources& resources,
                                               const ProgressCallback& progress) const;
  /// Makes those the cells' latest matches. The first verdict takes each as found, with its gross offset.
  static void take_first(std::span<const Match> matches, std::span<Cell> all, int threads);
  /// Judges a round, and readies the next.
  void conclude(int round, const Images& images, Recipe& recipe, std::span<Cell> all,
                const blocks::Resources& resources) const;
  [[nodiscard]] Field finish(const Recipe& recipe, std::span<const Cell> all, int threads) const;

 private:
  static std::vector<Match> due_of(std::span<const Cell> cells, const Options& options, const Scene& scene);
  [[nodiscard]] Options options_in(int round, bool is_deformed) const;
  [[nodiscard]] Match laid_out(Pair cell) const;
  [[nodiscard]] std::vector<int> pilots() const;
  [[nodiscard]] bool chooses_prefilter() const { return options_.prefilter == Prefilter::automatic; }
  void choose_prefilter_for(const Images& images, Recipe& recipe, std::span<const Cell> all,
                            const blocks::Resources& resources) const;
  void judge_round(int round, bool is_deformed, std::span<Cell> all, int threads) const;

  std::array<Outline, 2> outlines_;
  Options options_;  ///< With what is automatic settled, as far as the outlines can.
  Field layout_;
  /// The whole pixels of the origins' difference, which the cells' gross offsets include.
  Pair whole_shift_;
  bool is_complex_;
  int doublings_ = 0;
};

}  // namespace wavefold::offsets
