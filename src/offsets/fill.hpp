#pragma once

// Finding the values that stand for no data without being declared. Zero, the minimum and the maximum each do
// if a block of 3 by 3 holds only that value, and over half of the other samples have none of it within 9
// by 9. That spares the black ground between particles.

#include "offsets/kernels/prepare.hpp"
#include "offsets/part.hpp"

namespace wavefold::offsets {

struct FillTally {
  /// An image is tallied in squares of this side, so that any cut along them gives the same sum.
  static constexpr int kSquare = 96;
  static constexpr int kOverlap = 2;  ///< Each is read with so many more rows and columns.

  struct Candidate {
    float value;
    std::int64_t same = 0;  ///< Samples that have it, in squares where it may form a block.
    std::int64_t near = 0;  ///< Those and the samples near them.
    bool has_block = false;
  };

  Candidate zero{0};
  Candidate lowest{INFINITY};
  Candidate highest{-INFINITY};
  std::int64_t samples = 0;

  /// The part must hold the region with its overlap, where the image has that.
  static FillTally of(const Part& part, Region region);
  /// Of all that the part holds, read in pieces within `most_bytes`; or of every `nth` row of squares and
  /// the last.
  static FillTally of_whole(const Part& part, int threads, double most_bytes, int nth = 1);

  void add(const FillTally& other);
  [[nodiscard]] std::vector<float> found() const;
};

/// The image's declared value. With a `tally`, also what that found, and all that is not finite.
FillValues fill_of(const Image& image, const std::optional<FillTally>& tally);

}  // namespace wavefold::offsets
