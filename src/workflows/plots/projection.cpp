#include "workflows/plots/projection.hpp"

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"

namespace wavefold::workflows {
namespace {

constexpr int kMostPixels = 800;

Picture blank(int height, int width) {
  return {.height = height,
          .width = width,
          .values = std::vector(static_cast<std::size_t>(height) * width, -INFINITY)};
}

}  // namespace

Projection::Projection(const Shape& shape)
    : extent_(engine::extent_of(shape)),
      bin_(per_axis([](int size) { return ceil_div(size, kMostPixels); }, extent_)),
      top_(blank(ceil_div(extent_.y, bin_.y), ceil_div(extent_.x, bin_.x))),
      side_(blank(ceil_div(extent_.z, bin_.z), top_.width)) {}

Projection::Projection(const ArrayView& volume) : Projection(volume.shape) { add(volume); }

Projection Projection::sections(const ArrayView& volume) {
  if (volume.shape.size() < 3) return Projection(volume);
  const auto section = [&](int axis) {
    Box box = Box::whole(volume.shape);
    box.origin[axis] = volume.shape[axis] / 2;
    box.shape[axis] = 1;
    Projection one(volume.shape);
    one.add(volume.part(box), box.origin);
    return one;
  };
  Projection both = section(0);
  both.side_ = section(1).side_;
  return both;
}

void Projection::add(const ArrayView& part, const Shape& origin) {
  Shape first(3 - origin.size(), 0);
  first.insert(first.end(), origin.begin(), origin.end());
  const engine::Extent size = engine::extent_of(part.shape);
  std::vector<float> line(size.x);
  for (std::int64_t row = 0; row < std::int64_t{size.z} * size.y; ++row) {
    read_row(part, row, line.data());
    float* top = &top_.values[(first[1] + row % size.y) / bin_.y * top_.width];
    float* side = &side_.values[(first[0] + row / size.y) / bin_.z * side_.width];
    std::int64_t column = first[2] / bin_.x;
    for (std::int64_t x = 0; x < size.x; ++column) {
      float largest = -INFINITY;
      for (const auto end = std::min<std::int64_t>(size.x, (column + 1) * bin_.x - first[2]); x < end; ++x) {
        largest = std::max(largest, line[x]);
      }
      top[column] = std::max(top[column], largest);
      side[column] = std::max(side[column], largest);
    }
  }
}

}  // namespace wavefold::workflows
