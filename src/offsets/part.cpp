#include "offsets/part.hpp"

#include "blocks/ends.hpp"
#include "core/portable.hpp"

namespace wavefold::offsets {

Region Region::of(const Box& box) {
  const auto last_two = [](const Shape& all) {
    return RowCol<std::int64_t>{all.end()[-2], all.back()}.as<int>();
  };
  return {last_two(box.origin), last_two(box.origin) + last_two(box.shape)};
}

std::vector<Region> Region::cut(Pair piece) const {
  std::vector<Region> pieces;
  for (int y = first.row; y < end.row; y += piece.row) {
    for (int x = first.col; x < end.col; x += piece.col)
      pieces.push_back({{y, x}, min(Pair{y, x} + piece, end)});
  }
  return pieces;
}

Held Held::on_host(int nth) const {
  if (view.data == nullptr) return {};
  Held rows = *this;
  rows.view.shape[1] = ceil_div<std::int64_t>(view.shape[1], nth);
  rows.view.strides[1] *= nth;
  if (view.device.is_cuda()) rows.view = rows.storage = copy_to(rows.view, Device::cpu());
  return rows;
}

Held read(const Raster& raster, Region region) {
  const Shape& shape = shape_of(raster);
  Box box = region.box();
  if (shape.size() == 3) box = {{0, box.origin[0], box.origin[1]}, {shape[0], box.shape[0], box.shape[1]}};
  const blocks::Piece piece =
      std::visit([&](const auto& one) { return blocks::Input(one).read(box).front(); }, raster);
  Held held{piece.voxels, piece.storage};
  if (shape.size() == 2) {
    held.view.shape.insert(held.view.shape.begin(), 1);
    held.view.strides.insert(held.view.strides.begin(), 0);
  }
  return held;
}

}  // namespace wavefold::offsets
