#include "engine/team_queue.hpp"

#include <algorithm>
#include <map>

#include "core/cuda_support.hpp"
#include "core/text.hpp"
#include "engine/cuda/team_memory.hpp"
#include "engine/cuda/transfers.hpp"
#include "engine/stages.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::check;

/// Large primes, and then at least one radix with a butterfly.
std::vector<int> choose_radices(int length) {
  std::vector<int> radices;
  int smooth = 1;
  for (int factor = 2; length > 1; ++factor) {
    for (; length % factor == 0; length /= factor) {
      if (factor > kLargestTeamRadix) radices.push_back(factor);
      smooth *= factor > kLargestTeamRadix ? 1 : factor;
    }
  }
  const Radices split = fewest_stages(smooth, kLargestTeamRadix);
  std::ranges::copy(split.list(), std::back_inserter(radices));
  return radices;
}

/// A `TeamLine` with its tables, on the GPU.
class LineTables {
 public:
  LineTables(Device device, int length, TeamQueue& queue) : memory_(device) {
    const std::vector<int> radices = choose_radices(length);
    require(radices.size() <= TeamLine::kMostStages, "a transform of ", length, " is too long for a team");
    has_large_prime_ = radices.front() > kLargestTeamRadix;
    // Each stage has at most `length` twiddles and as many roots.
    const std::int64_t entries = 2 * std::ssize(radices) * length;
    auto* memory = memory_.reserve<std::uint8_t>(sizeof(TeamLine) + 8 * entries + 4 * std::int64_t{length});
    line_ = reinterpret_cast<TeamLine*>(memory);
    auto* table_at = reinterpret_cast<Complex<float>*>(line_ + 1);
    auto* position_at = reinterpret_cast<int*>(table_at + entries);

    TeamLine line{.length = length, .stage_count = 0, .stages = {}, .position = position_at};
    std::vector<Complex<float>> table;
    for (int span = length; const int radix : radices) {
      TeamLine::Stage& stage = line.stages[line.stage_count++];
      stage = {.radix = radix, .stride = span / radix, .twiddles = table_at + table.size(), .roots = nullptr};
      append_twiddles(table, span, radix);
      stage.roots = table_at + table.size();
      for (int k = 0; k < radix; ++k) table.push_back(unit_root<float>(1.0 * k / radix));
      span /= radix;
    }
    table.resize(entries);
    std::vector<std::uint8_t> bytes;
    const auto append = [&](const auto* first, std::int64_t count) {
      const auto* start = reinterpret_cast<const std::uint8_t*>(first);
      bytes.insert(bytes.end(), start, start + count * sizeof *first);
    };
    append(&line, 1);
    append(table.data(), entries);
    for (int k = 0; k < length; ++k) {
      const int position = position_of(k, length, radices);
      append(&position, 1);
    }
    queue.write(memory, ArrayView(bytes.data(), {std::ssize(bytes)}));
  }

  [[nodiscard]] const TeamLine* line() const { return line_; }
  [[nodiscard]] bool has_large_prime() const { return has_large_prime_; }

 private:
  Buffer memory_;
  TeamLine* line_;
  bool has_large_prime_;
};

class GpuQueue final : public TeamQueue {
 public:
  GpuQueue(Device device, int threads, double most_bytes)
      : device_(device), threads_(threads), most_bytes_(most_bytes), memory_(device) {
    check(cudaStreamSynchronize(cudaStreamLegacy), "wait for the default stream");  // for the caller's arrays
  }

  void write(void* to, const ArrayView& from) override { upload_bytes(device_, threads_, to, from); }

  void read(void* to, const void* from, std::int64_t bytes) override {
    const gpu::DeviceScope scope(device_.index);
    // A copy to pageable memory that had to wait would hold up the other queues' calls.
    check(cudaStreamSynchronize(stream_.get()), "run a kernel");
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_.get()), "copy from the GPU");
    check(cudaStreamSynchronize(stream_.get()), "copy from the GPU");
  }

 private:
  [[nodiscard]] int attribute(cudaDeviceAttr which) const {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_.index), "query the GPU");
    return value;
  }

  void launch(const ProgramCode& code, const void* program, const Workspace& workspace, int count) override {
    constexpr int kStaticSharedBytes = 1024;
    constexpr int kMostTeamsSideBySide = 3;
    constexpr int kTileBytes = 99 * 1024;  // a butterfly for each thread; more would only shrink the L1 cache
    const gpu::DeviceScope scope(device_.index);
    const int room = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - kStaticSharedBytes;
    const std::int64_t near_bytes = workspace.near_floats() * std::int64_t{sizeof(float)};
    const bool shared = near_bytes <= room;
    const void* kernel = code.on_cuda(shared);
    const int shared_bytes = shared ? static_cast<int>(near_bytes) : std::min(room, kTileBytes);
    const int side_by_side =
        std::clamp(room / (shared_bytes + 2 * kStaticSharedBytes), 1, kMostTeamsSideBySide);
    const int threads = shared ? kTeamThreads / side_by_side : kTeamThreads;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room),
          "ask for shared memory");
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, shared_bytes),
          "query a kernel");

    TeamMemory memory = lay_out(workspace, shared);
    memory.tile_floats = shared_bytes / static_cast<int>(sizeof(float));
    int teams = count;
    if (memory.floats > 0) {
      const int most = std::min(count, resident * attribute(cudaDevAttrMultiProcessorCount));
      teams = static_cast<int>(std::clamp<double>(most_bytes_ / (4.0 * memory.floats), 1, most));
      memory.global = memory_.reserve<float>(teams * memory.floats);
    }
    void* arguments[] = {const_cast<void*>(program), &memory, &count};
    check(cudaLaunchKernel(kernel, teams, threads, arguments, shared_bytes, stream_.get()), "start a kernel");
  }

  TeamMemory lay_out(const Workspace& workspace, bool shared) {
    constexpr std::int64_t kCacheLine = 32;
    TeamMemory memory{};
    std::int64_t scratch = 0;
    for (int i = 0; const int length : workspace.lengths()) {
      const LineTables& tables = lines_.try_emplace(length, device_, length, *this).first->second;
      memory.lines[i++] = tables.line();
      if (tables.has_large_prime()) scratch = 2 * workspace.largest_transform();
    }
    memory.scratch_at = round_up(workspace.far_floats(), kCacheLine);
    memory.near_at = memory.scratch_at + round_up(scratch, kCacheLine);
    memory.floats = memory.near_at + (shared ? 0 : round_up(workspace.near_floats(), kCacheLine));
    return memory;
  }

  Device device_;
  int threads_;
  double most_bytes_;
  gpu::Stream stream_ = gpu::make_stream();
  Buffer memory_;
  std::map<int, LineTables> lines_;
};

}  // namespace

std::unique_ptr<TeamQueue> make_team_queue(Device device, int threads, double most_bytes) {
  const gpu::DeviceScope scope(device.index);
  return std::make_unique<GpuQueue>(device, threads, most_bytes);
}

}  // namespace wavefold::engine::cuda
