#include "engine/cuda/transfers.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <optional>

#include "core/cuda_support.hpp"
#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "engine/cuda/utility_kernels.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::check;

constexpr std::int64_t kChunkBytes = 2 << 20;
// Eight fill PCIe 5 on an idle host. A download gains from more on a busy one, but an upload shares the cores
// with the look at the data.
constexpr int kMostLanesUp = 8;
constexpr int kMostLanesDown = 16;

/// One thread's way across the bus.
struct Lane {
  Device device;
  std::int64_t chunk_bytes;
  gpu::Stream stream = gpu::make_stream();
  std::array<gpu::Event, 2> done{gpu::make_event(), gpu::make_event()};
  std::shared_ptr<void> on_device = allocate(device, chunk_bytes);
  std::shared_ptr<void> pinned = [this] {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, 2 * chunk_bytes), "allocate pinned memory");
    return std::shared_ptr<void>(memory, cudaFreeHost);
  }();

  [[nodiscard]] std::byte* chunk(int turn) const {
    return static_cast<std::byte*>(pinned.get()) + turn * chunk_bytes;
  }
  void mark(int turn) const { check(cudaEventRecord(done[turn].get(), stream.get()), "record an event"); }
  void wait(int turn) const { check(cudaEventSynchronize(done[turn].get()), "copy to or from the GPU"); }
};

/// Pinning memory takes longer than using it, so lanes are kept for later transfers.
class BorrowedLane {
 public:
  BorrowedLane(Device device, std::int64_t chunk_bytes) {
    std::unique_lock lock(pool().mutex);
    auto& idle = pool().idle;
    const auto found = std::ranges::find_if(
        idle, [&](const Lane& lane) { return lane.device == device && lane.chunk_bytes >= chunk_bytes; });
    if (found != idle.end()) held_.splice(held_.end(), idle, found);
    lock.unlock();
    if (held_.empty()) held_.push_back(Lane{.device = device, .chunk_bytes = chunk_bytes});
  }
  ~BorrowedLane() {
    const std::scoped_lock lock(pool().mutex);
    pool().idle.splice(pool().idle.begin(), held_);
  }
  BorrowedLane(const BorrowedLane&) = delete;
  BorrowedLane& operator=(const BorrowedLane&) = delete;

  const Lane& operator*() const { return held_.front(); }

 private:
  struct Pool {
    std::mutex mutex;
    std::list<Lane> idle;
  };
  static Pool& pool() {
    static auto* kept = new Pool;  // never destroyed: CUDA may be gone by then
    return *kept;
  }

  std::list<Lane> held_;
};

/// Hands out a corner's rows, a chunk at a time.
class Chunks {
 public:
  Chunks(Extent corner, DType dtype)
      : corner_(corner),
        rows_(std::int64_t{corner_.z} * corner_.y),
        row_bytes_(corner_.x * size_of(dtype)),
        rows_per_chunk_(std::max<std::int64_t>(1, kChunkBytes / row_bytes_)) {}

  [[nodiscard]] std::int64_t row_bytes() const { return row_bytes_; }

  std::optional<RowRange> take() {
    const std::int64_t first = next_.fetch_add(rows_per_chunk_);
    if (first >= rows_) return std::nullopt;
    return RowRange{.corner = corner_, .first = first, .count = std::min(rows_per_chunk_, rows_ - first)};
  }

  /// Runs `work(lane)` on as many lanes as pay, and waits for their streams.
  template <class Work>
  void run(Device device, int threads, const Work& work) const {
    const auto lanes = std::min<std::int64_t>(threads, ceil_div(rows_, 2 * rows_per_chunk_));
    parallel_for(lanes, threads, [&](std::int64_t /*index*/, int /*worker*/) {
      const gpu::DeviceScope scope(device.index);
      const BorrowedLane lane(device, std::max(kChunkBytes, row_bytes_));
      work(*lane);
      check(cudaStreamSynchronize((*lane).stream.get()), "copy to or from the GPU");
    });
  }

 private:
  Extent corner_;
  std::int64_t rows_;
  std::int64_t row_bytes_;
  std::int64_t rows_per_chunk_;
  std::atomic<std::int64_t> next_ = 0;
};

/// Sends each chunk to `target(lane, rows)` on the GPU, and then calls `sent(lane, rows)`.
template <class Target, class Sent>
void send(Device device, int threads, const ArrayView& source, const Target& target, const Sent& sent) {
  Chunks chunks(extent_of(source.shape), source.dtype);
  chunks.run(device, std::min(threads, kMostLanesUp), [&](const Lane& lane) {
    for (int turn = 0; const auto rows = chunks.take(); turn = 1 - turn) {
      lane.wait(turn);
      copy_rows(source, rows->first, rows->count, lane.chunk(turn));
      check(cudaMemcpyAsync(target(lane, *rows), lane.chunk(turn), rows->count * chunks.row_bytes(),
                            cudaMemcpyHostToDevice, lane.stream.get()),
            "copy to the GPU");
      lane.mark(turn);
      sent(lane, *rows);
    }
  });
}

}  // namespace

void upload(Device device, int threads, VolumeRef target, const ArrayView& source) {
  const auto staging = [](const Lane& lane, const RowRange& /*rows*/) { return lane.on_device.get(); };
  send(device, threads, source, staging, [&](const Lane& lane, const RowRange& rows) {
    const std::int64_t width = rows.corner.x;
    convert_rows(target, rows, lane.on_device.get(), source.dtype, {width * rows.corner.y, width, 1},
                 rows.first * width, lane.stream.get());
  });
}

void upload_bytes(Device device, int threads, void* target, const ArrayView& source) {
  const auto place = [&](const Lane& /*lane*/, const RowRange& rows) {
    return static_cast<std::byte*>(target) + rows.first * rows.corner.x * size_of(source.dtype);
  };
  send(device, threads, source, place, [](const Lane& /*lane*/, const RowRange& /*rows*/) {});
}

void download(Device device, int threads, VolumeRef source, const Destination& target) {
  Chunks chunks(target.extent, DType::float32);
  const bool is_dense =
      source.line_stride == target.extent.x && source.plane_stride == source.line_stride * target.extent.y;
  chunks.run(device, std::min(threads, kMostLanesDown), [&](const Lane& lane) {
    const auto request = [&](int turn) {
      const auto rows = chunks.take();
      if (!rows) return rows;
      auto* packed = static_cast<float*>(lane.on_device.get());
      if (is_dense) {
        packed = source.data + rows->first * source.line_stride;
      } else {
        pack_rows(source, *rows, packed, lane.stream.get());
      }
      check(cudaMemcpyAsync(lane.chunk(turn), packed, rows->count * chunks.row_bytes(), cudaMemcpyDefault,
                            lane.stream.get()),
            "copy from the GPU");
      lane.mark(turn);
      return rows;
    };
    auto arriving = request(0);
    for (int turn = 0; arriving; turn = 1 - turn) {
      const RowRange rows = *arriving;
      arriving = request(1 - turn);
      lane.wait(turn);
      const bool is_one_run = target.row(rows.first + rows.count - 1) ==
                              target.row(rows.first) + (rows.count - 1) * rows.corner.x;
      const std::int64_t run = is_one_run ? rows.count : 1;
      for (std::int64_t row = 0; row < rows.count; row += run) {
        std::memcpy(target.row(rows.first + row), lane.chunk(turn) + row * chunks.row_bytes(),
                    run * chunks.row_bytes());
      }
    }
  });
}

}  // namespace wavefold::engine::cuda
