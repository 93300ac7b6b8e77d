#include "blocks/ends.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace wavefold::blocks {

std::vector<Piece> Input::read(const Box& box) const {
  std::vector<Box> parts{box};
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    std::vector<Box> split;
    for (Box part : parts) {
      for (const auto end = box.origin[axis] + box.shape[axis]; part.origin[axis] < end;
           part.origin[axis] += part.shape[axis]) {
        part.shape[axis] =
            std::min(end - part.origin[axis], shape_[axis] - wrap(part.origin[axis], shape_[axis]));
        split.push_back(part);
      }
    }
    parts = std::move(split);
  }
  std::vector<Piece> pieces;
  for (Box& part : parts) {
    Piece& piece = pieces.emplace_back();
    piece.origin = per_axis(std::minus{}, engine::corner_of(part.origin), engine::corner_of(box.origin));
    std::ranges::transform(part.origin, shape_, part.origin.begin(),
                           [](std::int64_t at, std::int64_t size) { return wrap(at, size); });
    piece.position = part.origin;
    if (source_ != nullptr) piece.storage = source_->read(part);
    piece.voxels = source_ != nullptr ? ArrayView(piece.storage) : array_.part(part);
    require(piece.voxels.shape == part.shape, "the source gave {} voxels for a box of {}",
            shape_text(piece.voxels.shape), shape_text(part.shape));
  }
  return pieces;
}

Box clipped(Box box, const Shape& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t end = std::min(box.origin[axis] + box.shape[axis], shape[axis]);
    box.origin[axis] = std::max<std::int64_t>(box.origin[axis], 0);
    box.shape[axis] = end - box.origin[axis];
  }
  return box;
}

}  // namespace wavefold::blocks
