#include "compare/score_noise.hpp"

#include <numeric>

#include "compare/filter.hpp"
#include "compare/kernels/steps.hpp"
#include "core/statistics.hpp"

namespace wavefold::compare {
namespace {

constexpr int kEnoughBricks = 24;
constexpr int kRotationsPerBrick = 8;

/// A host copy of a part of an array on any device.
std::vector<float> values_in(const VolumeProcessor& processor, const blocks::Input& input, const Box& box,
                             Scaling scaling = {}) {
  return processor.queue().download(
      processor.floats(processor.bring(input.read(box).front().voxels), scaling).get(),
      element_count(box.shape));
}

/// The voxels of a box that count: the mask has them, and their neighbours are not all equal.
std::vector<int> usable_voxels(const VolumeProcessor& processor, const Tomogram& tomogram, Scaling scaling,
                               const Box& box) {
  const std::vector<float> mask =
      tomogram.mask ? values_in(processor, *tomogram.mask, box) : std::vector<float>();
  if (tomogram.mask && std::ranges::max(mask) <= 0.5F) return {};
  const Box around = grown_within(box, {1, 1, 1}, tomogram.shape());
  const std::vector<float> values = values_in(processor, tomogram.voxels, around, scaling);
  const Extent size = extent_of(around.shape);
  const Extent first =
      per_axis(std::minus{}, engine::corner_of(box.origin), engine::corner_of(around.origin));
  std::vector<int> usable;
  for_each_voxel(extent_of(box.shape), [&](std::int64_t index, int z, int y, int x) {
    if (tomogram.mask && !(mask[index] > 0.5F)) return;
    const auto neighbor = [&](int i) {
      const Extent at =
          per_axis([](int own, int start, int length) { return std::clamp(own + start - 1, 0, length - 1); },
                   Extent{z + i / 9, y + i / 3 % 3, x + i % 3}, first, size);
      return values[(std::int64_t{at.z} * size.y + at.y) * size.x + at.x];
    };
    int same = 1;
    while (same < 27 && neighbor(same) == neighbor(0)) ++same;
    if (same < 27) usable.push_back(static_cast<int>(index));
  });
  return usable;
}

/// Adds the magnitudes of the scores at some voxels of a box.
void add_scores(const Brick& brick, const Box& box, std::span<const int> voxels,
                std::span<const Matrix> rotations, const Pattern& pattern, MatchKernels& kernels,
                std::vector<float>& magnitudes) {
  const VolumeProcessor& processor = kernels.processor();
  const Brick squares{processor.volumes({1, brick.size}), brick.size, brick.origin};
  processor.queue().each({1, brick.size},
                         Multiply{squares.voxels.get(), brick.voxels.get(), brick.voxels.get()});
  const BrickFilter of_values(processor, brick, box, pattern.size());
  const BrickFilter of_squares(processor, squares, box, pattern.size());
  const auto on_host = [&](const BrickFilter& filter, const ArrayView& kernel) {
    return processor.queue().download(filter(kernel.data).get(), element_count(box.shape));
  };
  std::vector<float> variances;
  for (const Matrix& rotation : rotations) {
    kernels.prepare({&rotation, 1});
    if (variances.empty() || pattern.rotates_mask) {
      const ArrayView mask = kernels.masks();
      variances = on_host(of_squares, mask);
      std::ranges::transform(variances, on_host(of_values, mask), variances.begin(),
                             [](float square, float mean) { return square - mean * mean; });
    }
    const std::vector<float> products = on_host(of_values, kernels.templates());
    // Neighbours tell little more, so a few thousand voxels of each are enough.
    for (std::size_t i = 0; i < voxels.size(); i += (voxels.size() >> 12U) | 1U) {
      if (variances[voxels[i]] > LocalWeight::kLeastVariance)
        magnitudes.push_back(std::abs(products[voxels[i]]) / std::sqrt(variances[voxels[i]]));
    }
  }
}

}  // namespace

ScoreNoise ScoreNoise::of(const Tomogram& tomogram, const Pattern& pattern, MatchKernels& kernels) {
  const Shape& shape = tomogram.shape();
  const int side = extent_of(shape).z > 1 ? 40 : 256;
  const BlockGrid boxes(shape, Shape(shape.size(), side), Shape(shape.size(), 1));
  // Steps of the golden ratio visit all boxes, and spread the first ones.
  auto stride = std::llround(static_cast<double>(boxes.size()) / std::numbers::phi);
  while (std::gcd<std::int64_t>(stride, boxes.size()) > 1) ++stride;

  const std::vector<Matrix> rotations = spread_rotations(pattern.size());
  const std::size_t each = boxes.size() >= kRotationsPerBrick ? kRotationsPerBrick : rotations.size();
  std::vector<float> magnitudes;
  double seen = 0;
  double usable = 0;
  for (std::int64_t visited = 0, used = 0; visited < boxes.size() && used < kEnoughBricks; ++visited) {
    CancelScope::poll();
    const Box box = boxes[visited * stride % boxes.size()].core;
    const std::vector<int> voxels = usable_voxels(kernels.processor(), tomogram, pattern.tomogram, box);
    seen += static_cast<double>(element_count(box.shape));
    usable += static_cast<double>(voxels.size());
    if (voxels.empty()) continue;
    std::vector<Matrix> some;
    for (std::size_t i = used++ % (rotations.size() / each); i < rotations.size();
         i += rotations.size() / each)
      some.push_back(rotations[i]);
    add_scores(read_brick(kernels.processor(), tomogram, pattern, box), box, voxels, some, pattern, kernels,
               magnitudes);
  }
  require(!magnitudes.empty(), "the tomogram is flat wherever it is searched");
  return {.deviation = std::max(1.4826 * median(std::move(magnitudes)), 1e-6),
          .voxels = usable / seen * static_cast<double>(element_count(shape))};
}

}  // namespace wavefold::compare
