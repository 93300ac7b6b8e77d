#pragma once

#include "deconvolution/inspection/outliers.hpp"
#include "deconvolution/inspection/piece.hpp"
#include "deconvolution/inspection/voxel_set.hpp"

namespace wavefold::deconvolution {

/// Five rows of a piece's plane about a current one, mirrored at its edges. NaN is where there is no data.
class RowWindow {
 public:
  /// With `drops_limits`, values at float32's limits are taken as fill, as some programs write them.
  RowWindow(const Piece& piece, bool drops_limits, const VoxelSet* fill);

  /// The row `offset` from y. It has two more values before its start and after its end.
  const float* row(int z, int y, int offset = 0);
  /// Only the rows within `reach` are filled in.
  Patch patch(int z, int y, int x, int reach = kReach);
  /// Whether the mask leaves out a voxel of a row that is in the window.
  [[nodiscard]] bool is_masked(int y, int x) const {
    return piece_.mask && rows_.at(y % rows_.size()).mask[x] == 0;
  }
  /// Whether a row is among those that hold about 260 000 of the volume's voxels, wherever the piece lies.
  [[nodiscard]] bool is_sampled(int z, int y) const;

  bool has_non_finite = false;  ///< Among the voxels so far that are not masked.

 private:
  static constexpr int kReach = 2;
  struct Row {
    int z = -1;
    int y = -1;
    float* values = nullptr;
    std::vector<float> mask{};
  };

  void load(Row& row, int z, int y);

  const Piece& piece_;
  Extent extent_ = piece_.extent();
  Extent whole_ = engine::extent_of(piece_.whole);
  std::int64_t rows_per_sampled_;
  bool drops_limits_;
  const VoxelSet* fill_;
  Array storage_;  ///< Of the rows, which start on cache lines.
  std::array<Row, 2 * kReach + 1> rows_{};
};

}  // namespace wavefold::deconvolution
