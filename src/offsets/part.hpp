#pragma once

// Rectangles of an image, and reading them.

#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

constexpr int kFarthest = 1 << 28;  // sums of a few positions then fit an int

/// A rectangle, from `first` to before `end`.
struct Region {
  Pair first;
  Pair end;

  [[nodiscard]] Pair size() const { return end - first; }
  [[nodiscard]] std::int64_t area() const { return std::int64_t{size().row} * size().col; }
  [[nodiscard]] Region grown(Pair by) const { return {first - by, end + by}; }
  [[nodiscard]] Region grown(int by) const { return grown({by, by}); }
  [[nodiscard]] Region moved(Pair by) const { return {first + by, end + by}; }
  [[nodiscard]] Region joined(Region other) const { return {min(first, other.first), max(end, other.end)}; }
  [[nodiscard]] bool holds(Region other) const { return joined(other).size() == size(); }
  /// What it shares with `bounds`; if that is nothing, the nearest pixel of those.
  [[nodiscard]] Region within(Region bounds) const {
    const Pair start = min(max(first, bounds.first), bounds.end - 1);
    return {start, max(min(end, bounds.end), start + 1)};
  }
  [[nodiscard]] Box box() const { return {{first.row, first.col}, {size().row, size().col}}; }
  /// Of a box's last two axes.
  static Region of(const Box& box);
  /// It in pieces of at most this size, row by row.
  [[nodiscard]] std::vector<Region> cut(Pair piece) const;
};

inline Region window_of(const Match& match) { return {match.corner, match.corner + match.window}; }

inline const Shape& shape_of(const Raster& raster) {
  return std::visit([](const auto& one) -> const Shape& { return one.shape; }, raster);
}
/// Where an array lies. What a source reads lies on the host.
inline Device device_of(const Raster& raster) {
  const auto* array = std::get_if<ArrayView>(&raster);
  return array != nullptr ? array->device : Device::cpu();
}
inline DType dtype_of(const Raster& raster) {
  return std::visit([](const auto& one) { return one.dtype; }, raster);
}
/// Of the last two axes.
inline Pair plane_size(const Shape& shape) { return Region::of(Box::whole(shape)).end; }
inline int layers_of(const Shape& shape) { return shape.size() == 3 ? static_cast<int>(shape[0]) : 1; }

/// Samples with a layer axis, in any memory, and what keeps them.
struct Held {
  ArrayView view;
  Array storage{};

  /// Every `nth` row, in host memory.
  [[nodiscard]] Held on_host(int nth = 1) const;
};

/// All layers of a region, which counts from the raster's own corner.
Held read(const Raster& raster, Region region);

/// An image, or as much of one as a task holds.
struct Part {
  Image image;
  Pair first{};  ///< Its corner in the whole.

  [[nodiscard]] Region held() const { return {first, first + plane_size(shape_of(image.samples))}; }
  [[nodiscard]] int layers() const { return layers_of(shape_of(image.samples)); }
  [[nodiscard]] bool is_complex() const { return wavefold::is_complex(dtype_of(image.samples)); }
  [[nodiscard]] Held samples(Region region) const {
    return read(image.samples, region.moved(Pair{} - first));
  }
  /// Without data if there is none.
  [[nodiscard]] Held mask(Region region) const {
    return image.mask ? read(*image.mask, region.moved(Pair{} - first)) : Held{};
  }
};

/// Gives a part of an image that holds a region. Any thread may call it.
using PartFinder = std::function<const Part&(Region region)>;

}  // namespace wavefold::offsets
