#pragma once

// The caller's arrays, as loops (see "engine/loop.hpp") read them.

#include <memory>

#include "core/elements.hpp"
#include "engine/loop.hpp"

namespace wavefold::engine {

/// An array of any type and strides. Without `data` it is absent.
struct Elements {
  const void* data = nullptr;
  DType dtype = DType::float32;
  PerAxis<std::int64_t> strides{};  ///< In real numbers: a complex element is two.
  std::int64_t item_stride = 0;

  /// `part` 1 is the imaginary one.
  WAVEFOLD_INLINE double operator()(Voxel at, int part = 0) const {
    const std::int64_t offset =
        at.item * item_stride + at.z * strides.z + at.y * strides.y + at.x * strides.x + part;
    double value = 0;
    with_real_type(dtype, [&]<class T>(std::type_identity<T>) {
      using Wide = std::conditional_t<std::is_arithmetic_v<T>, double, float>;
      value = static_cast<Wide>(static_cast<const T*>(data)[offset]);
    });
    return value;
  }
  [[nodiscard]] WAVEFOLD_INLINE Complex<double> complex(Voxel at) const {
    return {(*this)(at), is_complex(dtype) ? (*this)(at, 1) : 0};
  }
};

/// An array of up to three axes on a queue's device.
struct Resident {
  ArrayView view;
  Elements elements;
  std::shared_ptr<void> storage;

  [[nodiscard]] Batch batch() const { return {1, extent_of(view.shape)}; }
  /// Null unless it is contiguous float32, aligned for any load.
  [[nodiscard]] const float* floats() const;
};

}  // namespace wavefold::engine
