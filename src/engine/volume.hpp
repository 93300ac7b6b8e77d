#pragma once

#include <cstdint>
#include <memory>

#include "core/portable.hpp"
#include "wavefold/array.hpp"

namespace wavefold::engine {

/// One value per axis. A 2D image is a volume of one plane.
template <class T>
struct PerAxis {
  T z;
  T y;
  T x;

  friend bool operator==(const PerAxis&, const PerAxis&) = default;
};

/// `make(a.z, b.z, ...)`, `make(a.y, b.y, ...)` and `make(a.x, b.x, ...)`.
template <class Make, class... T>
auto per_axis(const Make& make, const PerAxis<T>&... values) {
  return PerAxis<decltype(make(values.z...))>{make(values.z...), make(values.y...), make(values.x...)};
}

/// The size of a volume, or of a region that starts at its first voxel.
using Extent = PerAxis<int>;

inline std::int64_t voxel_count(Extent extent) { return element_count({extent.z, extent.y, extent.x}); }

/// A shape of up to three axes, with ones in front.
inline Extent extent_of(const Shape& shape) {
  const auto from_end = [&](std::size_t n) {
    return n <= shape.size() ? static_cast<int>(*(shape.end() - n)) : 1;
  };
  return {.z = from_end(3), .y = from_end(2), .x = from_end(1)};
}

/// A position on up to three axes, with zeros in front.
inline Extent corner_of(const Shape& position) {
  Shape all(3 - position.size(), 0);
  all.insert(all.end(), position.begin(), position.end());
  return extent_of(all);
}

/// The last `axes` sizes.
inline Shape shape_of(Extent extent, std::size_t axes) {
  const Shape all{extent.z, extent.y, extent.x};
  return {all.end() - static_cast<std::ptrdiff_t>(axes), all.end()};
}

/// How a step refers to a volume. Only the back end that made it knows what the strides mean.
struct VolumeRef {
  float* data = nullptr;
  std::int64_t plane_stride = 0;
  std::int64_t line_stride = 0;

  WAVEFOLD_INLINE explicit operator bool() const { return data != nullptr; }
};

/// Where `Backend::read` puts voxels: all of an array, or a box of one on the host.
struct Destination {
  VolumeRef rows;  ///< In C order.
  Extent extent;
  Device device;

  Destination(const OutputView& array, const Box& box) : extent(extent_of(box.shape)), device(array.device) {
    const Extent whole = extent_of(array.shape);
    const Extent first = corner_of(box.origin);
    rows = {.data = array.data, .plane_stride = std::int64_t{whole.y} * whole.x, .line_stride = whole.x};
    rows.data += first.z * rows.plane_stride + first.y * rows.line_stride + first.x;
  }
  Destination(const OutputView& array) : Destination(array, Box::whole(array.shape)) {}

  /// Rows are counted in C order.
  [[nodiscard]] float* row(std::int64_t index) const {
    return rows.data + index / extent.y * rows.plane_stride + index % extent.y * rows.line_stride;
  }
};

/// Converts a host array into a destination of its shape on the host.
void copy_into(const Destination& target, const ArrayView& source);

/// Float32 voxels on a back end's device, in its own layout. A default one is absent.
struct Volume {
  std::shared_ptr<void> memory;
  VolumeRef ref;
  bool is_across_bus = false;  ///< It is a GPU's, but lies in the host's memory.
};

/// A kernel's spectrum, in the private order and scale of the back end that made it.
struct TransferFunction {
  std::shared_ptr<void> memory;
};

}  // namespace wavefold::engine
