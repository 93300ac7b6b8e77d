// Raw views and their PSFs on the common grid.

#include <numbers>

#include "core/devices.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernel.hpp"
#include "deconvolution/kernels/multiview_steps.hpp"
#include "deconvolution/kernels/sampling.hpp"
#include "wavefold/psf.hpp"

namespace wavefold {
namespace {

using namespace deconvolution;
using engine::Extent;

/// A volume with three axes, on the host.
ArrayView checked_volume(const ArrayView& view, std::string_view name, Array& storage) {
  require(view.shape.size() == 3, "{} has {} axes (shape {}), but it must have 3", name, view.shape.size(),
          shape_text(view.shape));
  checked_extent(view, name);
  return view_on_host(view, storage);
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
                             const Blending& blending, int threads, const WarningCallback& warning) {
  Array storage;
  const ArrayView source = checked_volume(raw, "the view", storage);
  require(box.origin.size() == 3 && box.shape.size() == 3, "the box must have 3 axes");
  checked_extent(box.shape, "the box");
  require(std::isfinite(blending.border) && std::isfinite(blending.range) && blending.range >= 0,
          "blending needs a finite border and a range from 0 on, not {} and {}", blending.border,
          blending.range);
  const Affine back = affine.inverse();
  if (!overlap(affine.bounds(source.shape), box))
    warn(warning, "the view lies outside the bounding box, so it adds nothing");
  require_memory(Device::cpu(), 8.0 * static_cast<double>(element_count(box.shape)),
                 "a view and its weights on " + shape_text(box.shape));
  RegisteredView view{.voxels = Array(box.shape), .weights = Array(box.shape)};

  // Per axis the weight is sin^2(pi t / 2), where t = (distance from the nearer face - border) / range,
  // within 0 to 1.
  const Point scale{affine.scale(0), affine.scale(1), affine.scale(2)};
  const auto weight_at = [&](const Point& point) {
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double inside =
          scale[axis] * std::min(point[axis], static_cast<double>(source.shape[axis] - 1) - point[axis]) -
          blending.border;
      if (inside < blending.range)
        weight *= inside > 0 ? std::pow(std::sin(std::numbers::pi / 2 * inside / blending.range), 2) : 0;
    }
    return static_cast<float>(weight);
  };
  if (source.dtype >= DType::float16) inspect_on_host(source, "the view", {});
  with_element_type(source.dtype, [&]<class T>(std::type_identity<T>) {
    const Sampler<T> sampler(source);
    for_mapped_voxels(box, back, resolve_threads(threads), [&](std::int64_t index, const Point& point) {
      const bool inside = sampler.holds(point);
      const float sample = inside ? sampler(point) : 0;
      view.voxels.data()[index] = inside && sample == 0 ? multiview::kNoLight : sample;
      view.weights.data()[index] = inside ? weight_at(point) : 0;
    });
  });
  return view;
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
  Array storage;
  const Kernel given(checked_volume(psf, "the PSF", storage), "the PSF");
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
  return unit_psf(resample(given.resized(bordered).to_array(3), centered, box, 0, 1)).to_array(3);
}

Array psf::from_beads(const ArrayView& image, std::span<const Affine::Point> positions, const Shape& shape,
                      const WarningCallback& warning) {
  Array storage;
  const ArrayView source = checked_volume(image, "the image of beads", storage);
  require(shape.size() == 3, "the PSF's shape must have 3 axes, not {}", shape.size());
  Kernel sum(checked_extent(shape, "the PSF"));
  std::size_t used = 0;
  with_element_type(source.dtype, [&]<class T>(std::type_identity<T>) {
    const Sampler<T> sampler(source);
    const Extent center = per_axis([](int size) { return size / 2; }, sum.extent);
    for (const Point& bead : positions) {
      CancelScope::poll();
      const auto at = [&](int z, int y, int x) {
        return Point{bead[0] + (z - center.z), bead[1] + (y - center.y), bead[2] + (x - center.x)};
      };
      if (!sampler.holds(at(0, 0, 0)) ||
          !sampler.holds(at(sum.extent.z - 1, sum.extent.y - 1, sum.extent.x - 1)))
        continue;
      for_each_index(sum.extent, [&](int z, int y, int x) { sum(z, y, x) += sampler(at(z, y, x)); });
      ++used;
    }
  });
  require(used > 0,
          "none of the {} beads has a whole patch of {} inside the image of {}; positions are (z, y, x) in "
          "voxels",
          positions.size(), shape_text(shape), shape_text(image.shape));
  if (used < positions.size()) {
    warn(warning, formatted("{} of {} beads are too near the image's faces, and are left out",
                            positions.size() - used, positions.size()));
  }
  return prepare(sum.to_array(3),
                 {.shape = engine::shape_of(per_axis([](int size) { return size | 1; }, sum.extent), 3)});
}

}  // namespace wavefold
