#include "compare/bricks.hpp"

#include "engine/lengths.hpp"

namespace wavefold::compare {

Box grown_within(Box box, Extent margin, const Shape& tomogram) {
  const Shape margins = engine::shape_of(margin, tomogram.size());
  for (std::size_t axis = 0; axis < margins.size(); ++axis) {
    box.origin[axis] -= margins[axis];
    box.shape[axis] += 2 * margins[axis];
  }
  return blocks::clipped(box, tomogram);
}

BrickFilter::BrickFilter(const VolumeProcessor& processor, const Brick& brick, const Box& part, Extent kernel)
    : processor_(processor),
      part_(extent_of(part.shape)),
      kernel_(kernel),
      grid_{1, per_axis([](int length, int taps) { return engine::fast_length(length + taps - 1); }, part_,
                        kernel)} {
  const Extent corner = per_axis([](int first, int origin, int taps) { return first - origin - taps / 2; },
                                 engine::corner_of(part.origin), brick.origin, kernel);
  const Scratch<float> padded = processor.cut(brick.voxels.get(), brick.size, corner, grid_.extent);
  spectrum_ = processor.spectrum(processor.of(padded.get(), grid_.extent));
}

Scratch<float> BrickFilter::operator()(const void* kernel) const {
  const Scratch<float> volume = processor_.cut(static_cast<const float*>(kernel), kernel_, {}, grid_.extent);
  const Scratch<Bin> product = processor_.spectrum(processor_.of(volume.get(), grid_.extent));
  processor_.queue().each(
      grid_.half(), MultiplySpectra{product.get(), spectrum_.get(), 1 / static_cast<float>(grid_.voxels())});
  processor_.queue().inverse(grid_, product.get(), volume.get());
  return processor_.cut(volume.get(), grid_.extent, per_axis([](int taps) { return taps - 1; }, kernel_),
                        part_);
}

Brick read_brick(const VolumeProcessor& processor, const Tomogram& tomogram, const Pattern& pattern,
                 const Box& box) {
  const Extent margin = per_axis([](int length) { return length / 2 + 1; }, pattern.size());
  const Box wanted = grown_within(box, margin, tomogram.shape());
  const bool whitens = pattern.whitening.size() > 0;
  const Box read = whitens ? grown_within(wanted, margin, tomogram.shape()) : wanted;
  Brick brick{processor.floats(processor.bring(tomogram.voxels.read(read).front().voxels), pattern.tomogram),
              extent_of(read.shape), engine::corner_of(read.origin)};
  if (!whitens) return brick;
  return {BrickFilter(processor, brick, wanted, pattern.size())(processor.floats(pattern.whitening).get()),
          extent_of(wanted.shape), engine::corner_of(wanted.origin)};
}

}  // namespace wavefold::compare
