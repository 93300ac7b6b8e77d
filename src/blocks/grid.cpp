#include <algorithm>

#include "core/portable.hpp"
#include "core/text.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold {
namespace {

Shape each_size(Shape sizes, std::int64_t factor, std::int64_t offset) {
  for (std::int64_t& size : sizes) size = factor * size + offset;
  return sizes;
}

}  // namespace

BlockGrid::BlockGrid(const Shape& shape, const Shape& block, const Shape& kernel)
    : BlockGrid(shape, block, each_size(kernel, 1, -1), false) {}

BlockGrid BlockGrid::tiles(const Shape& shape, const Shape& tile, const Shape& overlap) {
  return {shape, tile, each_size(overlap, 2, 0), true};
}

BlockGrid BlockGrid::even_tiles(const Shape& shape, const Shape& tile, const Shape& overlap) {
  BlockGrid grid = tiles(shape, tile, overlap);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    auto& cuts = grid.cuts_[axis];
    if (cuts.size() == 1) continue;
    // Only a tile between two others needs the overlap on both sides.
    const std::int64_t size = shape[axis];
    const std::int64_t count = cuts.size() == 2 ? 2 : ceil_div(size, tile[axis] - 2 * overlap[axis]);
    const std::int64_t core = ceil_div(size, count);
    const std::int64_t window = core + (count == 2 ? 1 : 2) * overlap[axis];
    cuts.clear();
    for (std::int64_t begin = 0; begin < size; begin += core) {
      const std::int64_t first = std::clamp<std::int64_t>(begin - overlap[axis], 0, size - window);
      cuts.push_back({begin, std::min(begin + core, size), first, first + window});
    }
  }
  return grid;
}

BlockGrid::BlockGrid(const Shape& shape, const Shape& block, const Shape& halo, bool inward) : shape_(shape) {
  require(block.size() == shape.size() && halo.size() == shape.size(),
          "the block ({}) and its halo ({}) need the {} axes of the volume", shape_text(block),
          shape_text(halo), shape.size());
  require(element_count(shape) > 0 && std::ranges::min(halo) >= 0,
          "a volume of {} cannot be cut with a halo of {}", shape_text(shape), shape_text(halo));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t size = shape[axis];
    const std::int64_t both = halo[axis];
    auto& cuts = cuts_.emplace_back();
    if (inward && block[axis] >= size) {
      cuts.push_back({0, size, 0, size});
      continue;
    }
    require(block[axis] > both,
            "a block of {} has no room inside its halo of {}; it must be larger on every axis",
            shape_text(block), shape_text(halo));
    const std::int64_t count = ceil_div(inward ? size - both : size, std::min(block[axis] - both, size));
    const std::int64_t tile = ceil_div(size + (count - 1) * both, count);
    const auto tile_at = [&](std::int64_t i) { return i * (size - tile) / (count - 1); };
    const auto border = [&](std::int64_t i) {
      if (inward && i > 0 && i < count) return (tile_at(i - 1) + tile + tile_at(i)) / 2;
      return std::min(i * ceil_div(size, count), size);
    };
    for (std::int64_t i = 0; i < count; ++i) {
      cuts.push_back({.core_begin = border(i),
                      .core_end = border(i + 1),
                      .window_begin = inward ? tile_at(i) : border(i) - both / 2,
                      .window_end = inward ? tile_at(i) + tile : border(i + 1) + (both + 1) / 2});
    }
  }
}

std::int64_t BlockGrid::size() const {
  std::int64_t count = 1;
  for (const auto& cuts : cuts_) count *= std::ssize(cuts);
  return count;
}

Block BlockGrid::operator[](std::int64_t index) const {
  require(index >= 0 && index < size(), "there is no block {} among {}", index, size());
  Block block{.core = Box::whole(shape_), .window = Box::whole(shape_)};
  for (auto axis = std::ssize(cuts_) - 1; axis >= 0; index /= std::ssize(cuts_[axis--])) {
    const Cut& cut = cuts_[axis][index % std::ssize(cuts_[axis])];
    block.core.origin[axis] = cut.core_begin;
    block.core.shape[axis] = cut.core_end - cut.core_begin;
    block.window.origin[axis] = cut.window_begin;
    block.window.shape[axis] = cut.window_end - cut.window_begin;
  }
  return block;
}

Shape BlockGrid::largest_core() const {
  Shape largest(shape_.size(), 0);
  for (std::size_t axis = 0; axis < cuts_.size(); ++axis) {
    for (const Cut& cut : cuts_[axis]) largest[axis] = std::max(largest[axis], cut.core_end - cut.core_begin);
  }
  return largest;
}

Shape BlockGrid::largest_window() const {
  Shape largest(shape_.size(), 0);
  for (std::size_t axis = 0; axis < cuts_.size(); ++axis) {
    for (const Cut& cut : cuts_[axis])
      largest[axis] = std::max(largest[axis], cut.window_end - cut.window_begin);
  }
  return largest;
}

}  // namespace wavefold
