#pragma once

// The zeros that deskewing, stitching or drift correction leave where there is no data. They reach a face of
// the volume, and the data ends at them in a cliff, which no blur can make.

#include <array>

#include "deconvolution/inspection/piece.hpp"
#include "deconvolution/inspection/voxel_set.hpp"

namespace wavefold::deconvolution {

/// A quick look, which clears most volumes.
bool may_have_fill(const Piece& piece, int threads);

struct Zeros {
  VoxelSet others;
  VoxelSet regions;  ///< Large ones, which reach a face.

  Zeros(const Piece& piece, int threads);
};

/// What lies around the large regions of zeros, where the mask leaves it. That of several pieces adds up.
struct FillEvidence {
  struct Layer {
    double voxels = 0;
    double non_zero = 0;
    double magnitude = 0;

    [[nodiscard]] double brightness() const { return magnitude / voxels; }
    void add(const Layer& other);
  };

  bool is_exposed = false;  ///< Whether the mask leaves a voxel of those regions.
  Layer rim{};              ///< One step from those regions.
  Layer near{};             ///< Two or three steps.
  Layer far{};              ///< Four or five steps.
  Layer elsewhere{};        ///< All outside them, with no magnitude.

  static FillEvidence of(const Piece& piece, const Zeros& zeros, int threads);
  void add(const FillEvidence& other);
};

/// Which zeros of a volume are fill.
struct FillRule {
  bool has_fill = false;
  bool takes_tips = false;  ///< True zeros are too few to join up, so all that adjoin the fill belong to it.
  bool takes_rim = false;   ///< The first layer was blended with the fill.

  /// Where fill `is_expected`, as around a registered view, a gentle slope with few zeros does for a
  /// cliff.
  static FillRule of(const FillEvidence& evidence, bool is_expected = false);
  /// Only if there is fill.
  [[nodiscard]] VoxelSet fill_among(Zeros zeros) const;
};

}  // namespace wavefold::deconvolution
