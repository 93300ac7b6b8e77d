#include "workflows/deconvolution/output_stack.hpp"

#include <algorithm>

#include "core/elements.hpp"

namespace wavefold::workflows {

OutputStack::OutputStack(Job& job, const Storage& storage)
    : job_(job), dtype_(storage.dtype), scale_(storage.scale), zarr_(storage.zarr) {
  require_usage(dtype_ == DType::float32 || dtype_ == DType::uint16,
                "`dtype` must be float32 or uint16, not {}", name_of(dtype_));
  require_usage(!scale_ || dtype_ == DType::uint16, "`scale` goes with `dtype=\"uint16\"`");
}

void OutputStack::start(io::ImageInfo info) {
  info_ = std::move(info);
  info_.dtype = dtype_;
  info_.scale = scale_.value_or(1);
  writer_ = std::make_unique<io::Writer>(job_.start_output(info_, zarr_));
}

void OutputStack::write(io::VolumeIndex volume, const ArrayView& part, const Shape& origin) {
  if (dtype_ == DType::float32) return writer_->write(volume, part, origin);
  require_finite_result(part, job_.output_text());
  // In slabs, so that no second copy of a large part is held.
  constexpr std::int64_t kSlabVoxels = 1 << 21;
  const std::int64_t step =
      std::max<std::int64_t>(1, kSlabVoxels / (element_count(part.shape) / part.shape[0]));
  Box slab = Box::whole(part.shape);
  for (Shape at = origin.empty() ? slab.origin : origin; slab.origin[0] < part.shape[0];
       slab.origin[0] += step, at[0] += step) {
    slab.shape[0] = std::min(step, part.shape[0] - slab.origin[0]);
    const Array rounded(slab.shape, dtype_);
    const auto* first = static_cast<const float*>(part.part(slab).data);
    std::int64_t clipped = 0;
    int bits = 0;
    std::transform(first, first + rounded.size(), rounded.data<std::uint16_t>(),
                   [&, scale = static_cast<float>(info_.scale)](float value) {
                     const float raised = value * scale + 0.5F;
                     const auto level = static_cast<std::uint16_t>(std::clamp(raised, 0.0F, 65535.0F));
                     clipped += static_cast<int>(raised < 0 || raised >= 65536);
                     bits |= level;
                     return level;
                   });
    clipped_ += clipped;
    if (bits >= 16) has_levels_ = true;
    writer_->write(volume, rounded, at);
  }
}

Json OutputStack::commit() {
  writer_->commit();
  Json report{{"output", json_of(job_.output)}};
  report.update(json_of(info_));
  if (dtype_ == DType::uint16) report.update({{"scale", info_.scale}, {"clipped", clipped_.load()}});
  if (clipped_ > 0)
    job_.warn(
        formatted("{} voxels lay outside uint16's range and were clipped; see `scale`", clipped_.load()));
  if (dtype_ == DType::uint16 && !has_levels_)
    job_.warn("every voxel was rounded to less than 16; see `scale`");
  report["seconds"] = job_.seconds();
  return report;
}

std::string summary_of(const Job& job, const io::ImageInfo& image, const PlanInfo& plan) {
  const std::vector<double> voxel_size = image.volume_voxel_size();
  std::string text =
      formatted("Wrote {} ({} {}{}) in {}", job.output_text(), image.axes, shape_text(image.shape),
                voxel_size.empty() ? "" : ", " + voxel_size_text(voxel_size), duration_text(job.seconds()));
  std::string workers;
  for (const Device device : plan.workers) workers += (workers.empty() ? "" : ", ") + device.name();
  if (!workers.empty()) text += formatted(" on {} ({})", workers, plan.path);
  if (plan.blocks > 1) text += formatted(" as {} {}", plan.blocks, plan.overlap.empty() ? "blocks" : "tiles");
  return text;
}

}  // namespace wavefold::workflows
