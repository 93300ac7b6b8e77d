#include "wavefold/workflows/input.hpp"

#include "core/text.hpp"
#include "wavefold/options.hpp"

namespace wavefold::workflows {

Input::Input(std::shared_ptr<const io::Reader> reader) : Input(io::ExternalImage::of(reader)) {
  reader_ = std::move(reader);
}

Input::Input(io::ExternalImage image)
    : name_(image.name), image_(std::make_shared<io::ExternalImage>(std::move(image))) {}

std::shared_ptr<const io::Reader> Input::open(const io::OpenOptions& options) const {
  if (!image_) return io::open(name_, options);
  require_usage(
      !options.series && options.dataset.empty() && !options.unsigned_bytes,
      "{} is an array or is open already, so `series`, `dataset` and `bytes` cannot change how it is read",
      name_);
  return reader_ && options.axes.empty() ? reader_ : io::open(*image_, options);
}

void declare(OptionTable& table, ImageOptions& options) {
  table.heading("The image");
  table.add("voxel_size", options.voxel_size, kinds::kPositiveLength.list("Z,Y,X", 2, 3),
            "The voxel size in place of the file's own, such as 300nm,130nm,130nm");
  table.include(options.open);
}

}  // namespace wavefold::workflows
