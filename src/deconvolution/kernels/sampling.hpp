#pragma once

// Trilinear sampling of host arrays.

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold::deconvolution {

using Point = Affine::Point;

template <class T>
class Sampler {
 public:
  /// The array is on the host, and has three axes.
  explicit Sampler(const ArrayView& view) : data_(static_cast<const T*>(view.data)) {
    std::ranges::copy(view.shape, shape_.begin());
    std::ranges::copy(view.strides, strides_.begin());
  }

  /// Whether the point lies among the voxel centres, but for rounding.
  [[nodiscard]] bool holds(const Point& point) const {
    const auto within = [&](int axis) {
      return point[axis] > -1e-6 && point[axis] < static_cast<double>(shape_[axis] - 1) + 1e-6;
    };
    return within(0) && within(1) && within(2);
  }

  /// At a point that it holds.
  float operator()(const Point& point) const {
    const T* corner = data_;
    std::array<std::int64_t, 3> step{};
    std::array<float, 3> fraction{};
    for (int axis = 0; axis < 3; ++axis) {
      const auto index = static_cast<std::int64_t>(point[axis]);
      corner += index * strides_[axis];
      step[axis] = index + 1 < shape_[axis] ? strides_[axis] : 0;
      fraction[axis] = static_cast<float>(point[axis] - static_cast<double>(index));
    }
    const auto mix = [&](int axis, float low, float high) { return low + fraction[axis] * (high - low); };
    const auto along_x = [&](const T* at) {
      return mix(2, static_cast<float>(*at), static_cast<float>(at[step[2]]));
    };
    const auto along_y = [&](const T* at) { return mix(1, along_x(at), along_x(at + step[1])); };
    return mix(0, along_y(corner), along_y(corner + step[0]));
  }

 private:
  const T* data_;
  std::array<std::int64_t, 3> shape_{};
  std::array<std::int64_t, 3> strides_{};
};

/// Calls `visit(index, point)` for each voxel of `box`, with its index in C order and its position mapped by
/// `back`.
template <class Visit>
void for_mapped_voxels(const Box& box, const Affine& back, int threads, const Visit& visit) {
  parallel_for(box.shape[0] * box.shape[1], threads, [&](std::int64_t row, int /*worker*/) {
    const std::int64_t z = box.origin[0] + row / box.shape[1];
    const std::int64_t y = box.origin[1] + row % box.shape[1];
    const Point first =
        back({static_cast<double>(z), static_cast<double>(y), static_cast<double>(box.origin[2])});
    for (std::int64_t x = 0; x < box.shape[2]; ++x) {
      const auto along = [&](int axis) { return first[axis] + back.rows[axis][2] * static_cast<double>(x); };
      visit(row * box.shape[2] + x, Point{along(0), along(1), along(2)});
    }
  });
}

/// A float32 host array on `box` of the grid to which `affine` maps its voxels, with `fill` outside.
inline Array resample(const ArrayView& source, const Affine& affine, const Box& box, float fill,
                      int threads) {
  Array result = make_result(box.shape, Device::cpu(), "resampling");
  const Sampler<float> sampler(source);
  for_mapped_voxels(box, affine.inverse(), threads,
                    [&, out = result.data()](std::int64_t index, const Point& point) {
                      out[index] = sampler.holds(point) ? sampler(point) : fill;
                    });
  return result;
}

}  // namespace wavefold::deconvolution
