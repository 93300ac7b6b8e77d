#pragma once

#include <optional>

#include "deconvolution/kernels/glance.hpp"
#include "engine/volume.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold::deconvolution {

using engine::Extent;

/// A row that is about to be read. The processor's own prefetching stops at each page, and while it computes.
struct RowAhead {
  const std::byte* start = nullptr;
  std::int64_t voxel_bytes = 0;
  int voxels_per_line = 1;  ///< Of the cache.

  void fetch(int begin, int end) const {
    for (int x = begin; x < end; x += voxels_per_line) __builtin_prefetch(start + x * voxel_bytes, 0, 2);
  }
};

/// From here on, a finite value is what some programs write for "no data".
inline constexpr float kFloatLimit = 3e38F;

/// A volume, or a window of one, in host memory. Only its core is counted; the rest is there to be looked at.
struct Piece {
  ArrayView voxels;
  std::optional<ArrayView> mask;  ///< Of the same window.
  Shape whole;                    ///< The volume's shape.
  Extent origin;                  ///< Of the window, in the volume.
  Extent begin;                   ///< Of the core, in the window.
  Extent end;
  RunFunctions vector_code = chosen_run_functions();

  /// `image` and `given_mask` hold the block's window, or else the whole volume.
  Piece(ArrayView image, std::optional<ArrayView> given_mask, Shape volume, const Block& block);
  Piece(const ArrayView& image, const std::optional<ArrayView>& given_mask)
      : Piece(image, given_mask, image.shape, {Box::whole(image.shape), Box::whole(image.shape)}) {}

  [[nodiscard]] Extent extent() const { return extent_; }
  /// Converts a row of the window, whatever the mask says.
  void read(int z, int y, float* row) const;
  /// A row for prefetching. Beyond the plane it is the last one.
  [[nodiscard]] RowAhead ahead(int z, int y) const;

 private:
  Extent extent_ = engine::extent_of(voxels.shape);
};

/// The array, on any device, must outlive it.
Source source_of(const ArrayView& view);

/// A volume and its mask, which are read a window at a time.
struct MaskedSource {
  Source image;
  std::optional<Source> mask{};

  /// Calls `visit` with a block's window.
  void read(const Block& block, const std::function<void(const Piece&)>& visit) const;
};

/// The array in host memory. One on a GPU is copied into `storage` as float32, and only its own elements
/// travel.
ArrayView brought_to_host(const ArrayView& view, Array& storage);

}  // namespace wavefold::deconvolution
