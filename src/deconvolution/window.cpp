#include "deconvolution/window.hpp"

#include <algorithm>

#include "blocks/ends.hpp"

namespace wavefold::deconvolution {

using engine::AxisMap;
using engine::corner_of;
using engine::Extent;
using engine::extent_of;

Placement::Placement(const Block& block, const Shape& image, Extent grid, Boundary boundary)
    : source(blocks::clipped(block.window, image)) {
  const Box& window = block.window;
  for (std::size_t axis = 0; axis < image.size(); ++axis) {
    if (boundary == Boundary::circular && block.core.shape[axis] < image[axis]) {
      source.origin[axis] = window.origin[axis];
      source.shape[axis] = window.shape[axis];
    }
    // With an even kernel, the last voxel's mirrored halo reaches one further back than its own.
    const std::int64_t overshoot = window.origin[axis] + window.shape[axis] - image[axis];
    if (boundary == Boundary::mirror && source.origin[axis] > 0 && overshoot >= source.shape[axis]) {
      --source.origin[axis];
      ++source.shape[axis];
    }
  }
  core = per_axis(std::minus{}, corner_of(block.core.origin), corner_of(source.origin));
  end = per_axis(std::plus{}, core, extent_of(block.core.shape));
  const bool constant = boundary == Boundary::zero || boundary == Boundary::one;
  const auto outside = boundary == Boundary::mirror ? AxisMap::Outside::mirror : AxisMap::Outside::periodic;
  map = per_axis(
      [&](int size, int length, int first, int wanted_first, int wanted_size) {
        if (constant) return AxisMap{.size = size, .grid = length, .before = 0};
        // If the padding is less than the window wants, each end has half.
        const int padding = length - size;
        const int after = std::min(wanted_first + wanted_size - first - size, padding / 2);
        return AxisMap{.size = size,
                       .grid = length,
                       .before = std::clamp(first - wanted_first, 0, padding - after),
                       .outside = outside};
      },
      extent_of(source.shape), grid, corner_of(source.origin), corner_of(window.origin),
      extent_of(window.shape));
}

PlanInfo info_of(const blocks::Layout& layout, const engine::Backend& backend) {
  PlanInfo info{.device = backend.device(),
                .path = std::string(backend.path()),
                .padded_shape = engine::shape_of(layout.sizes.grid, layout.blocks.shape().size()),
                .blocks = layout.blocks.size(),
                .block = layout.blocks.size() > 1 ? layout.blocks.largest_window() : Shape{}};
  for (const blocks::WorkerConfig& config : layout.configs) info.workers.push_back(config.device);
  return info;
}

}  // namespace wavefold::deconvolution
