#pragma once

// Matching a list of windows in two images, a batch at a time on any mix of workers.

#include <span>

#include "blocks/resources.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

struct Scene {
  const Image& reference;
  const Image& secondary;
  bool is_complex;  ///< Complex samples are matched as such.
};

/// How far the matching of a window goes.
enum class Depth : std::uint8_t { whole_pixels, full };

inline const Shape& shape_of(const Raster& raster) {
  return std::visit([](const auto& one) -> const Shape& { return one.shape; }, raster);
}
inline DType dtype_of(const Raster& raster) {
  return std::visit([](const auto& one) { return one.dtype; }, raster);
}
inline Pair size_of(const Image& image) {
  const Shape& shape = shape_of(image.samples);
  return {static_cast<int>(shape[0]), static_cast<int>(shape[1])};
}

/// How far beyond a window and its search range samples are read.
int rim_of(const Options& options);

/// Fills in the estimates of windows that have the size in `options`.
void match_windows(const Scene& scene, const Options& options, Depth depth,
                   const blocks::Resources& resources, std::span<Match> matches,
                   const ProgressCallback& progress);

}  // namespace wavefold::offsets
