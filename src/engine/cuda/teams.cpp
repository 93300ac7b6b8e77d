#include "engine/team_queue.hpp"

#include <algorithm>
#include <climits>
#include <cstring>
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

/// Appends values at a multiple of 16 bytes, and gives their place in bytes.
template <class T>
int append(std::vector<float>& words, std::span<const T> values) {
  const std::size_t first = words.size();
  words.resize(first + round_up<std::size_t>(values.size_bytes(), 16) / sizeof(float));
  std::memcpy(&words[first], values.data(), values.size_bytes());
  return static_cast<int>(first * sizeof(float));
}

/// A `TeamLine` and its tables.
std::vector<float> describe_line(int length, const std::vector<int>& radices) {
  require(radices.size() <= TeamLine::kMostStages, "a transform of {} is too long for a team", length);
  std::vector<float> words(sizeof(TeamLine) / sizeof(float));
  TeamLine line{.length = length, .stage_count = 0, .positions = 0, .stages = {}};
  for (int span = length; const int radix : radices) {
    std::vector<Complex<float>> table;
    append_twiddles(table, span, radix);
    for (int k = 0; radix > kLargestTeamRadix && k < radix; ++k)
      table.push_back(unit_root<float>(1.0 * k / radix));
    span /= radix;
    line.stages[line.stage_count++] = {.radix = radix,
                                       .stride = span,
                                       .reciprocal = UINT_MAX / span + 1,
                                       .twiddles = append<Complex<float>>(words, table)};
  }
  std::vector<int> positions(length);
  for (int k = 0; k < length; ++k) positions[k] = position_of(k, length, radices);
  line.positions = append<int>(words, positions);
  std::memcpy(words.data(), &line, sizeof line);
  return words;
}

/// A program's lines, on the GPU.
struct LineTables {
  Buffer memory;
  TeamMemory described{};  ///< Only what concerns the tables.
  bool has_large_prime = false;

  LineTables(Device device, const std::vector<int>& lengths, TeamQueue& queue) : memory(device) {
    std::vector<float> words;
    for (int i = 0; const int length : lengths) {
      const std::vector<int> radices = choose_radices(length);
      has_large_prime = has_large_prime || radices.front() > kLargestTeamRadix;
      described.line_at[i++] = static_cast<int>(words.size());
      append<float>(words, describe_line(length, radices));
    }
    if (words.empty()) return;
    auto* copy = memory.reserve<float>(std::ssize(words));
    queue.write(copy, ArrayView(words.data(), {std::ssize(words)}));
    described.tables = copy;
    described.table_floats = static_cast<int>(words.size());
  }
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
    const LineTables& tables =
        tables_.try_emplace(workspace.lengths(), device_, workspace.lengths(), *this).first->second;
    const auto near_floats = round_up<std::int64_t>(workspace.near_floats(), 4);
    const std::int64_t near_bytes =
        (near_floats + tables.described.table_floats) * std::int64_t{sizeof(float)};
    const bool shared = near_bytes <= room;
    const void* kernel = code.on_cuda(shared);
    const int shared_bytes = shared ? static_cast<int>(near_bytes) : std::min(room, kTileBytes);
    const int side_by_side =
        std::clamp(room / (shared_bytes + 2 * kStaticSharedBytes), 1, kMostTeamsSideBySide);
    const int threads = shared ? kTeamThreads / side_by_side / 32 * 32 : kTeamThreads;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room),
          "ask for shared memory");
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, shared_bytes),
          "query a kernel");

    TeamMemory memory = lay_out(workspace, tables, shared);
    memory.shared_floats =
        shared ? static_cast<int>(near_floats) : shared_bytes / static_cast<int>(sizeof(float));
    int teams = std::min(count, resident * attribute(cudaDevAttrMultiProcessorCount));
    if (memory.floats > 0) {
      teams = static_cast<int>(std::clamp<double>(most_bytes_ / (4.0 * memory.floats), 1, teams));
      memory.global = memory_.reserve<float>(teams * memory.floats);
    }
    void* arguments[] = {const_cast<void*>(program), &memory, &count};
    check(cudaLaunchKernel(kernel, teams, threads, arguments, shared_bytes, stream_.get()), "start a kernel");
  }

  static TeamMemory lay_out(const Workspace& workspace, const LineTables& tables, bool shared) {
    constexpr std::int64_t kCacheLine = 32;
    TeamMemory memory = tables.described;
    const std::int64_t scratch = tables.has_large_prime ? 2 * workspace.largest_transform() : 0;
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
  std::map<std::vector<int>, LineTables> tables_;
};

}  // namespace

std::unique_ptr<TeamQueue> make_team_queue(Device device, int threads, double most_bytes) {
  const gpu::DeviceScope scope(device.index);
  return std::make_unique<GpuQueue>(device, threads, most_bytes);
}

}  // namespace wavefold::engine::cuda
