#include "engine/cpu/host_backend.hpp"

#include <algorithm>
#include <span>

#include "core/elements.hpp"
#include "core/memory.hpp"

namespace wavefold::engine::cpu {
namespace {

// A strip is an odd number of rows long: powers of two would meet in the same cache sets.
VolumeRef layout_of(Extent extent, int width) {
  const std::int64_t strip = std::int64_t{extent.y | 1} * width;
  return {.data = nullptr, .plane_stride = strip * ceil_div(extent.x, width), .line_stride = strip};
}

}  // namespace

HostBackend::HostBackend(int threads, const StepCode& steps)
    : apply_(steps.on(isa_)), most_threads_(threads) {}

double HostBackend::volume_bytes(const std::vector<Extent>& volumes) {
  const int width = 2 * lanes_of(chosen_isa());
  double bytes = 0;
  for (const Extent extent : volumes)
    bytes += 4.0 * extent.z * static_cast<double>(layout_of(extent, width).plane_stride);
  return bytes;
}

Volume HostBackend::make_volume(Extent extent) {
  VolumeRef ref = layout_of(extent, width_);
  auto memory = allocate(device(), extent.z * ref.plane_stride * size_of(DType::float32));
  ref.data = static_cast<float*>(memory.get());
  return {.memory = std::move(memory), .ref = ref};
}

int HostBackend::threads_for(Extent extent) const {
  return static_cast<int>(std::clamp<std::int64_t>(voxel_count(extent) >> 15, 1, most_threads_));
}

void HostBackend::reserve_scratch(int threads, std::int64_t bytes) {
  if (bytes <= scratch_bytes_ && threads <= std::ssize(scratch_)) return;
  scratch_bytes_ = std::max(bytes, scratch_bytes_);
  scratch_.resize(std::max<std::size_t>(threads, scratch_.size()));
  for (auto& memory : scratch_) memory = allocate(device(), scratch_bytes_);
}

void HostBackend::add_up_strips(AnyStep step) {
  if (!step.wants_sums) return;
  if (!step.adds_to_sums) sums_ = {};
  for (const Sums& part : strip_sums_) std::ranges::transform(sums_, part, sums_.begin(), std::plus{});
}

void HostBackend::map_rows(AnyStep step, Extent region, VolumeRef in, VolumeRef out) {
  const int threads = threads_for(region);
  const int strips = ceil_div(region.x, width_);
  const int together = region.z < 4 * threads ? 1 : strips;
  reserve_scratch(threads, 4 * voxel_count({1, region.y, width_}));
  strip_sums_.resize(std::int64_t{region.z} * strips);
  for_pairs(threads, region.z, strips / together, [&](int z, int group, void* scratch) {
    for (int index = group * together; index < (group + 1) * together; ++index) {
      Strip strip{.values = static_cast<float*>(scratch),
                  .filtered = static_cast<bool>(in),
                  .z = z,
                  .x = index * width_,
                  .rows = region.y,
                  .end = region.x};
      const int count = std::min(width_, region.x - strip.x);
      const auto at = [&](VolumeRef rows, int y) {
        return rows.data + z * rows.plane_stride + y * rows.line_stride + strip.x;
      };
      for (int y = 0; in && y < region.y; ++y) std::copy_n(at(in, y), count, strip.values + y * width_);
      apply_(step.step, strip);
      for (int y = 0; out && y < region.y; ++y) std::copy_n(strip.values + y * width_, count, at(out, y));
      strip_sums_[std::int64_t{z} * strips + index] = strip.sums;
    }
  });
  add_up_strips(step);
}

/// Calls `visit(row, pieces, line)` for each row of a box, where `pieces(copy)` calls `copy(voxels, x,
/// count)` for the row's part in each strip, and `line` has room for a row.
template <class Visit>
void HostBackend::for_rows(VolumeRef volume, Extent origin, Extent extent, const Visit& visit) {
  constexpr int kRowsPerTask = 64;
  const int threads = threads_for(extent);
  reserve_scratch(threads, std::int64_t{4} * extent.x);
  for_pairs(threads, extent.z, ceil_div(extent.y, kRowsPerTask), [&](int z, int group, void* scratch) {
    for (int y = group * kRowsPerTask; y < std::min(extent.y, (group + 1) * kRowsPerTask); ++y) {
      const auto pieces = [&](const auto& copy) {
        float* strip = volume.data + (origin.z + z) * volume.plane_stride +
                       origin.x / width_ * volume.line_stride + std::int64_t{origin.y + y} * width_;
        for (int x = 0, skipped = origin.x % width_; x < extent.x; skipped = 0, strip += volume.line_stride) {
          const int count = std::min(width_ - skipped, extent.x - x);
          copy(std::span(strip + skipped, strip + width_), x, count);
          x += count;
        }
      };
      visit(std::int64_t{z} * extent.y + y, pieces, static_cast<float*>(scratch));
    }
  });
}

void HostBackend::write_reachable(const Volume& target, const ArrayView& source, Extent origin) {
  for_rows(target.ref, origin, extent_of(source.shape),
           [&](std::int64_t row, const auto& pieces, float* line) {
             read_row(source, row, line);
             pieces([&](std::span<float> voxels, int x, int count) {
               std::fill(std::copy_n(line + x, count, voxels.begin()), voxels.end(), 0.0F);
             });
           });
}

void HostBackend::read_reachable(const Volume& source, const Destination& target, Extent origin) {
  for_rows(source.ref, origin, target.extent, [&](std::int64_t row, const auto& pieces, float* /*line*/) {
    float* out = target.row(row);
    pieces([&](std::span<float> voxels, int x, int count) { std::copy_n(voxels.begin(), count, out + x); });
  });
}

float HostBackend::largest(const Volume& source, Extent region) {
  std::vector<float> by_row(std::int64_t{region.z} * region.y);
  for_rows(source.ref, {}, region, [&](std::int64_t row, const auto& pieces, float* /*line*/) {
    pieces([&](std::span<float> voxels, int /*x*/, int count) {
      by_row[row] = std::max(by_row[row], std::ranges::max(voxels.first(count)));
    });
  });
  return std::ranges::max(by_row);
}

}  // namespace wavefold::engine::cpu
