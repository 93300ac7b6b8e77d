#include "engine/cuda/teams.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "core/text.hpp"
#include "engine/cuda/gpu_queue.hpp"
#include "engine/stages.hpp"

namespace wavefold::engine::cuda {
namespace {

/// Large primes, and then at least one radix with a butterfly. The least goes last, where the pointwise work
/// is.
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
  std::ranges::reverse_copy(split.list(), std::back_inserter(radices));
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

}  // namespace

Teams::Teams(GpuQueue& queue, double most_bytes) : queue_(queue), most_bytes_(most_bytes), memory_(queue) {}

const Teams::LineTables& Teams::tables_of(const std::vector<int>& lengths) {
  if (const auto known = tables_.find(lengths); known != tables_.end()) return known->second;
  LineTables tables;
  std::vector<float> words;
  for (int i = 0; const int length : lengths) {
    const std::vector<int> radices = choose_radices(length);
    tables.has_large_prime = tables.has_large_prime || radices.front() > kLargestTeamRadix;
    tables.described.line_at[i++] = static_cast<int>(words.size());
    append<float>(words, describe_line(length, radices));
  }
  if (!words.empty()) tables.memory = queue_.upload(words);
  tables.described.tables = tables.memory.get();
  tables.described.table_floats = static_cast<int>(words.size());
  return tables_.emplace(lengths, tables).first->second;
}

void Teams::launch(const ProgramCode& code, const void* program, const Workspace& workspace, int count) {
  constexpr int kStaticSharedBytes = 640;
  constexpr int kMostTeamsSideBySide = 3;
  constexpr int kTileBytes = 99 * 1024;  // a butterfly for each thread; more would only shrink the L1 cache
  constexpr std::int64_t kCacheLine = 32;
  const int room = gpu::shared_memory(queue_.device()) - kStaticSharedBytes;
  const LineTables& tables = tables_of(workspace.lengths());
  const auto bytes_with = [&](std::int64_t floats) {
    return (round_up<std::int64_t>(floats, 4) + tables.described.table_floats) * std::int64_t{sizeof(float)};
  };
  const auto teams_with = [&](std::int64_t bytes) {
    return static_cast<int>(room / (bytes + 2 * kStaticSharedBytes));
  };
  const std::int64_t roomy_bytes = bytes_with(workspace.near_floats());
  const std::int64_t tight_bytes = bytes_with(workspace.tight_floats());
  const bool fits_tightly = code.on_cuda(Near::tight) != nullptr && tight_bytes <= room;
  Near near = Near::roomy;
  if (roomy_bytes > room) {
    near = fits_tightly ? Near::tight : Near::global;
  } else if (fits_tightly && !workspace.transforms_spares() && teams_with(roomy_bytes) < 2 &&
             teams_with(tight_bytes) >= 2) {
    near = Near::tight;  // one team works while the other waits at a barrier
  }
  const bool shared = near != Near::global;
  const std::int64_t near_floats = near == Near::tight ? workspace.tight_floats() : workspace.near_floats();
  const int shared_bytes = shared ? static_cast<int>(bytes_with(near_floats)) : std::min(room, kTileBytes);
  const int side_by_side = std::clamp(teams_with(shared_bytes), 1, kMostTeamsSideBySide);
  const Kernel kernel{.function = code.on_cuda(near),
                      .threads = shared ? kTeamThreads / side_by_side / 32 * 32 : kTeamThreads,
                      .shared_bytes = shared_bytes};

  TeamMemory memory = tables.described;
  const std::int64_t scratch = tables.has_large_prime ? 2 * workspace.largest_transform() : 0;
  memory.scratch_at = round_up(workspace.far_floats(), kCacheLine);
  memory.near_at = memory.scratch_at + round_up(scratch, kCacheLine);
  const std::int64_t outside =
      near == Near::global ? near_floats : (near == Near::tight ? workspace.spare_floats() : 0);
  memory.floats = memory.near_at + round_up(outside, kCacheLine);
  memory.shared_floats = shared_bytes / static_cast<int>(sizeof(float)) - (shared ? memory.table_floats : 0);
  int teams = std::min(count, queue_.blocks_in_a_wave(kernel));
  if (memory.floats > 0) {
    teams = static_cast<int>(std::clamp<double>(most_bytes_ / (4.0 * memory.floats), 1, teams));
    memory.global = memory_.reserve<float>(teams * memory.floats);
  }
  queue_.start(kernel, teams, program, &memory, &count);
}

}  // namespace wavefold::engine::cuda
