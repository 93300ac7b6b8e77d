#include "deconvolution/resampling.hpp"

#include "core/memory.hpp"
#include "core/text.hpp"

namespace wavefold::deconvolution {

MappedSource mapped_source(const engine::Resident& source, const Affine& affine, const Box& box) {
  constexpr double kFarthest = Fixed{1} << (62 - kFractionBits);
  require_real(source.view.dtype);
  Affine from_box;
  for (int axis = 0; axis < 3; ++axis) from_box.rows[axis][3] = static_cast<double>(box.origin[axis]);
  const Affine back = affine.inverse().after(from_box);
  for (const auto& row : back.rows) {
    double reach = std::abs(row[3]);
    for (int axis = 0; axis < 3; ++axis) reach += std::abs(row[axis]) * static_cast<double>(box.shape[axis]);
    require(reach < kFarthest,
            "the affine puts the box {:.3g} voxels from the volume; it must map voxels to voxels", reach);
  }
  const auto column = [&](int index) {
    return per_axis(
        [&](int row) -> Fixed { return std::llround(std::ldexp(back.rows[row][index], kFractionBits)); },
        Extent{0, 1, 2});
  };
  return {.elements = source.elements,
          .last = per_axis([](int size) { return (size - 1) * kFixedOne; }, source.batch().extent),
          .origin = column(3),
          .steps = per_axis(column, Extent{0, 1, 2})};
}

Device resampling_device(const Execution& execution, Device input, double bytes, double parts) {
  constexpr double kSmallBytes = 16e6;
  if (input.is_cuda() || execution.gpu_memory_limit > 0 ||
      (execution.device.kind == Device::Kind::automatic && parts * bytes < kSmallBytes))
    return input;
  const Device device = resolve(execution, input);
  return device.is_cuda() && 2 * bytes < free_memory(device) ? device : input;
}

Device registration_device(const Execution& execution, const ArrayView& raw, const Box& box) {
  return resampling_device(
      execution, raw.device,
      static_cast<double>(8 * element_count(box.shape) + element_count(raw.shape) * size_of(raw.dtype)));
}

Array resample(const ArrayView& source, const Affine& affine, const Box& box, float fill, int threads,
               Device home) {
  const auto queue = engine::make_queue(source.device, threads);
  const engine::Resident resident = queue->bring(source);
  const MappedSource mapped = mapped_source(resident, affine, box);
  const StagedResult result(*queue, make_result(box.shape, home, "resampling"));
  queue->each({1, engine::extent_of(box.shape)}, Resample{mapped, result.voxels(), fill});
  return result.deliver();
}

}  // namespace wavefold::deconvolution
