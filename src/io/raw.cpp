#include "io/raw.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/parallel.hpp"
#include "io/axes.hpp"

namespace wavefold::io {
namespace {

/// A box as runs along the axis that is fastest in the file. Offsets and strides are in bytes.
class Runs {
 public:
  struct Axis {
    std::int64_t count;
    std::int64_t in_file;
    std::int64_t in_memory;
  };

  Runs(const ImageInfo& info, const RawLayout& layout, VolumeIndex volume, const Box& box)
      : element_(size_of(info.dtype)) {
    const auto stride = [&](char axis) { return element_ * stride_of(axis, info.axes, layout.strides); };
    const Shape packed = contiguous_strides(box.shape);
    first_ = layout.offset + volume.time * stride('T') + volume.channel * stride('C');
    for (int i = 0; i < 3; ++i) {
      axes_[i] = {.count = box.shape[i], .in_file = stride("ZYX"[i]), .in_memory = element_ * packed[i]};
      first_ += box.origin[i] * axes_[i].in_file;
    }
    std::ranges::sort(axes_, std::greater{},
                      [](const Axis& axis) { return axis.count > 1 ? axis.in_file : INT64_MAX; });
    auto& [outer, middle, inner] = axes_;
    if (middle.in_file == inner.count * inner.in_file && middle.in_memory == inner.count * inner.in_memory) {
      inner.count *= std::exchange(middle.count, 1);
    }
  }

  [[nodiscard]] std::int64_t groups() const { return axes_[0].count; }
  [[nodiscard]] bool is_dense() const { return run().in_file == element_ && run().in_memory == element_; }
  [[nodiscard]] const Axis& run() const { return axes_[2]; }
  /// The bytes of the file from a run's first voxel to its last.
  [[nodiscard]] std::int64_t span() const { return (run().count - 1) * run().in_file + element_; }

  /// Calls `visit(file offset, memory offset)` for each run of a group.
  template <class Visit>
  void for_each(std::int64_t group, const Visit& visit) const {
    for (std::int64_t i = 0; i < axes_[1].count; ++i) {
      visit(first_ + group * axes_[0].in_file + i * axes_[1].in_file,
            group * axes_[0].in_memory + i * axes_[1].in_memory);
    }
  }

  void copy_run(const std::byte* from, std::int64_t from_stride, std::byte* to,
                std::int64_t to_stride) const {
    for (std::int64_t i = 0; i < run().count; ++i)
      std::memcpy(to + i * to_stride, from + i * from_stride, element_);
  }

 private:
  std::int64_t element_;
  std::int64_t first_ = 0;
  std::array<Axis, 3> axes_{};
};

template <int Size>
void swap_bytes(std::byte* first, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) std::reverse(first + i * Size, first + (i + 1) * Size);
}

class RawReader final : public Reader {
 public:
  RawReader(std::unique_ptr<File> file, const ImageInfo& image, RawLayout layout)
      : Reader(image, {file->path()}), file_(std::move(file)), layout_(std::move(layout)) {
    file_->require_size(layout_.offset + element_count(image.shape) * size_of(image.dtype));
  }

 private:
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const override {
    const Runs runs(info(), layout_, volume, box);
    parallel_for(runs.groups(), threads, [&](std::int64_t group, int /*worker*/) {
      std::vector<std::byte> span(runs.is_dense() ? 0 : runs.span());
      runs.for_each(group, [&](std::int64_t offset, std::int64_t at) {
        file_->read(offset, runs.is_dense() ? out + at : span.data(), runs.span());
        if (!runs.is_dense()) runs.copy_run(span.data(), runs.run().in_file, out + at, runs.run().in_memory);
      });
    });
    if (!layout_.swapped) return;
    const int parts = is_complex(info().dtype) ? 2 : 1;
    const std::int64_t size = size_of(info().dtype) / parts;
    const std::int64_t plane = box.shape[1] * box.shape[2] * parts;
    parallel_for(box.shape[0], threads, [&](std::int64_t z, int /*worker*/) {
      if (size == 2) swap_bytes<2>(out + z * plane * size, plane);
      if (size == 4) swap_bytes<4>(out + z * plane * size, plane);
      if (size == 8) swap_bytes<8>(out + z * plane * size, plane);
    });
  }

  std::unique_ptr<File> file_;
  RawLayout layout_;
};

}  // namespace

std::unique_ptr<Reader> open_raw(const Path& path, const ImageInfo& info, const RawLayout& layout) {
  return open_raw(std::make_unique<File>(path), info, layout);
}

std::unique_ptr<Reader> open_raw(std::unique_ptr<File> file, const ImageInfo& info, const RawLayout& layout) {
  return std::make_unique<RawReader>(std::move(file), info, layout);
}

void write_raw(const File& file, const ImageInfo& info, const RawLayout& layout, VolumeIndex volume,
               const Box& box, const std::byte* voxels) {
  const Runs runs(info, layout, volume, box);
  std::vector<std::byte> span(runs.is_dense() ? 0 : runs.span());
  for (std::int64_t group = 0; group < runs.groups(); ++group) {
    runs.for_each(group, [&](std::int64_t offset, std::int64_t at) {
      if (!runs.is_dense()) {
        file.read(offset, span.data(), runs.span());
        runs.copy_run(voxels + at, runs.run().in_memory, span.data(), runs.run().in_file);
      }
      file.write(offset, runs.is_dense() ? voxels + at : span.data(), runs.span());
    });
  }
}

}  // namespace wavefold::io
