#include "cli/output_stack.hpp"

#include <algorithm>

#include "core/choices.hpp"

namespace wavefold::cli {

constexpr Choices<DType, 2> kOutputTypes{"the type",
                                         {{{"float32", DType::float32}, {"uint16", DType::uint16}}}};

void OutputStack::declare(Arguments& arguments) {
  arguments.heading("The output");
  arguments.choice("--dtype", "; by default float32", dtype_, kOutputTypes);
  arguments.option("--scale", "FACTOR", "Multiplies the whole series before it is rounded to uint16", scale_,
                   positive_from);
}

void OutputStack::start(io::ImageInfo info) {
  if (scale_ && dtype_ != DType::uint16) throw UsageError("--scale goes with --dtype uint16");
  info_ = std::move(info);
  info_.dtype = dtype_;
  info_.scale = scale_.value_or(1);
  writer_ = std::make_unique<io::Writer>(job_.start_output(info_));
}

void OutputStack::write(io::VolumeIndex volume, const ArrayView& part, const Shape& origin) {
  if (dtype_ == DType::float32) return writer_->write(volume, part, origin);
  // A plane at a time, so that no second copy of a large part is held.
  Box slab = Box::whole(part.shape);
  if (part.shape.size() == 3) slab.shape[0] = 1;
  const Array rounded(slab.shape, dtype_);
  for (Shape at = origin.empty() ? slab.origin : origin; slab.origin[0] < part.shape[0];
       slab.origin[0] += slab.shape[0], ++at[0]) {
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
  Json report{{"output", job_.output.string()}};
  report.update(json_of(info_));
  if (dtype_ == DType::uint16) report.update({{"scale", info_.scale}, {"clipped", clipped_.load()}});
  if (clipped_ > 0)
    job_.warn(concat(clipped_.load(), " voxels lay outside uint16's range and were clipped; see --scale"));
  if (dtype_ == DType::uint16 && !has_levels_)
    job_.warn("every voxel was rounded to less than 16; see --scale");
  report["seconds"] = job_.seconds();
  return report;
}

std::string summary_of(const Job& job, const io::ImageInfo& image, const PlanInfo& plan) {
  const std::vector<double> voxel_size = image.volume_voxel_size();
  std::string workers;
  for (const Device device : plan.workers) workers += concat(workers.empty() ? "" : ", ", device.name());
  return concat(
      "Wrote ", job.output.string(), " (", image.axes, " ", shape_text(image.shape),
      voxel_size.empty() ? "" : concat(", ", voxel_size_text(voxel_size)), ") in ",
      duration_text(job.seconds()), workers.empty() ? "" : concat(" on ", workers, " (", plan.path, ")"),
      plan.blocks > 1 ? concat(" as ", plan.blocks, plan.overlap.empty() ? " blocks" : " tiles") : "");
}

}  // namespace wavefold::cli
