// Raw views and their PSFs on the common grid.

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernel.hpp"
#include "deconvolution/resampling.hpp"
#include "engine/queue.hpp"
#include "wavefold/psf.hpp"

namespace wavefold {
namespace {

using namespace deconvolution;

void require_volume(const ArrayView& view, std::string_view name) {
  require(view.shape.size() == 3, "{} has {} axes (shape {}), but it must have 3", name, view.shape.size(),
          shape_text(view.shape));
  checked_extent(view, name);
}

bool overlap(const Box& a, const Box& b) {
  for (int axis = 0; axis < 3; ++axis) {
    if (a.origin[axis] >= b.origin[axis] + b.shape[axis] || b.origin[axis] >= a.origin[axis] + a.shape[axis])
      return false;
  }
  return true;
}

}  // namespace

RegisteredView register_view(const ArrayView& raw, const Affine& affine, const Box& box,
                             const Blending& blending, int threads, const WarningCallback& warning,
                             Device device) {
  require_volume(raw, "the view");
  require(box.origin.size() == 3 && box.shape.size() == 3, "the box must have 3 axes");
  checked_extent(box.shape, "the box");
  require(std::isfinite(blending.border) && std::isfinite(blending.range) && blending.range >= 0,
          "blending needs a finite border and a range from 0 on, not {} and {}", blending.border,
          blending.range);
  const double result_bytes = 8.0 * static_cast<double>(element_count(box.shape));
  const auto queue =
      engine::make_queue(registration_device({.device = device, .warning = warning}, raw, box), threads);
  const engine::Resident source = queue->bring(raw);
  const MappedSource mapped = mapped_source(source, affine, box);
  if (!overlap(affine.bounds(raw.shape), box))
    warn(warning, "the view lies outside the bounding box, so it adds nothing");
  if (raw.dtype >= DType::float16) {
    if (const auto count = queue->reduce(source.batch(), CountNonFinite{source.elements})[0].count; count > 0)
      throw_non_finite(raw, "the view", count);
  }
  require_memory(raw.device, result_bytes, "a view and its weights on " + shape_text(box.shape));
  const StagedResult voxels(*queue, Array(box.shape, DType::float32, raw.device));
  const StagedResult weights(*queue, Array(box.shape, DType::float32, raw.device));
  const auto scale = [&](int axis) { return static_cast<float>(affine.scale(axis)); };
  queue->each({1, engine::extent_of(box.shape)}, RegisterView{.source = mapped,
                                                              .voxels = voxels.voxels(),
                                                              .weights = weights.voxels(),
                                                              .scale = per_axis(scale, Extent{0, 1, 2}),
                                                              .border = static_cast<float>(blending.border),
                                                              .range = static_cast<float>(blending.range)});
  return {voxels.deliver(), weights.deliver()};
}

void fuse_into(const RegisteredView& view, const RegisteredView& other, int threads) {
  const Shape& shape = view.voxels.shape();
  for (const Array& array : {view.voxels, view.weights, other.voxels, other.weights}) {
    require(array.shape() == shape && array.dtype() == DType::float32 && !array.device().is_cuda() &&
                !shape.empty(),
            "views to fuse must be float32 host arrays of one shape");
  }
  const std::int64_t plane = view.voxels.size() / shape[0];
  parallel_for(shape[0], resolve_threads(threads), [&](std::int64_t z, int /*worker*/) {
    for (std::int64_t i = z * plane; i < (z + 1) * plane; ++i) {
      const float added = other.weights.data()[i];
      float& voxel = view.voxels.data()[i];
      const float total = view.weights.data()[i] += added;
      voxel = total > 0 ? voxel + (other.voxels.data()[i] - voxel) * added / total
                        : std::max(voxel, other.voxels.data()[i]);
    }
  });
}

Array psf::transform(const ArrayView& psf, const Affine& affine) {
  require_volume(psf, "the PSF");
  const Kernel given(psf, "the PSF");
  (void)affine.bounds(psf.shape);
  // A border of zeros lets the outermost taps fade out.
  const Extent bordered = per_axis([](int size) { return size + 2; }, given.extent);
  const Shape center = engine::shape_of(per_axis([](int size) { return size / 2; }, bordered), 3);
  Affine centered = affine;
  Box box;
  for (auto& row : centered.rows) {
    double span = 0;
    row[3] = 0;
    for (int axis = 0; axis < 3; ++axis) {
      span += std::abs(row[axis]) * static_cast<double>(psf.shape[axis] - 1);
      row[3] -= row[axis] * static_cast<double>(center[axis]);
    }
    box.shape.push_back((static_cast<std::int64_t>(span + 1e-9) + 1) | 1);
    box.origin.push_back(-(box.shape.back() / 2));
  }
  return unit_psf(resample(given.resized(bordered).to_array(3), centered, box, 0, 1, Device::cpu()))
      .to_array(3);
}

Array psf::from_beads(const ArrayView& image, std::span<const Affine::Point> positions, const Shape& shape,
                      const WarningCallback& warning) {
  require_volume(image, "the image of beads");
  require(shape.size() == 3, "the PSF's shape must have 3 axes, not {}", shape.size());
  const Extent patch = checked_extent(shape, "the PSF");
  const Array sum = Kernel(patch).to_array(3);
  std::size_t used = 0;
  const auto queue = engine::make_queue(Device::cpu(), 1);
  const engine::Resident source = queue->bring(image);
  for (const Affine::Point& bead : positions) {
    CancelScope::poll();
    Affine to_patch;
    bool is_whole = true;
    for (int axis = 0; axis < 3; ++axis) {
      const double first = bead[axis] - static_cast<double>(shape[axis] >> 1);
      to_patch.rows[axis][3] = -first;
      is_whole =
          is_whole && first > -1e-6 && first < static_cast<double>(image.shape[axis] - shape[axis]) + 1e-6;
    }
    if (!is_whole) continue;
    queue->each({1, patch}, Resample{.source = mapped_source(source, to_patch, Box::whole(shape)),
                                     .target = sum.data(),
                                     .adds = true});
    ++used;
  }
  require(used > 0,
          "none of the {} beads has a whole patch of {} inside the image of {}; positions are (z, y, x) in "
          "voxels",
          positions.size(), shape_text(shape), shape_text(image.shape));
  if (used < positions.size()) {
    warn(warning, formatted("{} of {} beads are too near the image's faces, and are left out",
                            positions.size() - used, positions.size()));
  }
  return prepare(sum, {.shape = engine::shape_of(per_axis([](int size) { return size | 1; }, patch), 3)});
}

}  // namespace wavefold
