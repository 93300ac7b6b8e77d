#include "workflows/deconvolution/output_stack.hpp"

#include <algorithm>
#include <bit>

#include "core/devices.hpp"
#include "core/elements.hpp"
#include "core/parallel.hpp"

namespace wavefold::workflows {
namespace {

/// Returns how many of the finite values were clipped, and all levels' bits. It has no branch, so that it
/// vectorises.
std::pair<int, int> round_to_levels(std::span<const float> values, float scale, std::uint16_t* levels) {
  int clipped = 0;
  int bits = 0;
  for (const float value : values) {
    const float raised = value * scale + 0.5F;
    // Floats from 0 on are in the order of their bits, and negative ones are negative integers.
    const int inside = std::clamp(std::bit_cast<int>(raised), 0, std::bit_cast<int>(65535.0F));
    const auto level = static_cast<int>(std::bit_cast<float>(inside));
    clipped += static_cast<int>(raised < 0) + static_cast<int>(raised >= 65536);
    bits |= level;
    *levels++ = static_cast<std::uint16_t>(level);
  }
  return {clipped, bits};
}

}  // namespace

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
  const std::string name = job_.output_text();
  const int threads = resolve_threads(job_.execution.threads);
  // In slabs, so that no second copy of a large part is held.
  constexpr std::int64_t kSlabVoxels = 1 << 21;
  const std::int64_t step =
      std::max<std::int64_t>(1, kSlabVoxels / (element_count(part.shape) / part.shape[0]));
  constexpr std::int64_t kRun = 1 << 16;
  Box slab = Box::whole(part.shape);
  slab.shape[0] = std::min(step, part.shape[0]);
  const Array rounded(slab.shape, dtype_);
  for (Shape at = origin.empty() ? slab.origin : origin; slab.origin[0] < part.shape[0];
       slab.origin[0] += step, at[0] += step) {
    slab.shape[0] = std::min(step, part.shape[0] - slab.origin[0]);
    const std::span values(static_cast<const float*>(part.part(slab).data), element_count(slab.shape));
    parallel_runs(std::ssize(values), kRun, threads, [&](std::int64_t first, std::int64_t count) {
      const auto run = values.subspan(first, count);
      require_finite_result({run.data(), {std::ssize(run)}}, name);
      const auto [clipped, bits] =
          round_to_levels(run, static_cast<float>(info_.scale), rounded.data<std::uint16_t>() + first);
      clipped_ += clipped;
      if (bits >= 16) has_levels_ = true;
    });
    writer_->write(volume, {rounded.data<std::uint16_t>(), dtype_, slab.shape}, at);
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
