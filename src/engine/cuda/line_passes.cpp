#include "engine/cuda/line_passes.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <numeric>

#include "engine/cuda/gpu_queue.hpp"

namespace wavefold::engine::cuda {
namespace {

constexpr int kRowBits = 2;     // four rows, or a stencil's four columns, fill a sector
constexpr int kColumnBits = 4;  // neighbouring columns fill a cache line
constexpr int kStaticSharedBytes = 1024;

int bytes_of(int values) { return values * int{sizeof(Value)}; }

/// The run of lines for each block with which a stencil ends soonest. Its blocks overlap, so they are few.
int stencil_run(int lines, int reach, int tile, int items, int wave) {
  const auto run = [&](int waves) {
    return round_up(ceil_div(lines, std::max(1, waves * wave / items)) + reach, tile);
  };
  return run(std::ranges::min({1, 2, 3, 4}, {}, [&](int waves) {
    return run(waves) * ceil_div(items * ceil_div(lines, run(waves) - reach), wave);
  }));
}

LineLayout rows_in(void* data, Extent extent) {
  return {.data = data,
          .item_stride = voxel_count(extent),
          .group = 1,
          .group_stride = extent.x,
          .line_stride = 0,
          .stride = 1};
}

/// The columns of blocks that have `length` rows of `width` values.
LineLayout columns_in(void* data, Extent extent, int length, int width) {
  return {.data = data,
          .item_stride = voxel_count(extent),
          .group = width,
          .group_stride = length * width,
          .line_stride = 1,
          .stride = width};
}

}  // namespace

bool LinePasses::suit(Extent extent, int more_lines) const {
  const int room = gpu::shared_memory(queue_.device()) - kStaticSharedBytes;
  const auto suits = [&](int length) {
    int rest = length;
    for (int factor = 2; factor <= kLargestLineRadix; ++factor) {
      while (rest % factor == 0) rest /= factor;
    }
    return rest == 1 && length < room && bytes_of((length + kLargestLineRadix) * (2 + more_lines)) <= room;
  };
  return voxel_count(extent) <= INT_MAX / int{sizeof(Value)} && suits(extent.z) && suits(extent.y) &&
         suits(extent.x);
}

const LineStages& LinePasses::stages_of(int length) {
  constexpr std::size_t kMostLengths = 32;
  if (const auto known = tables_.find(length); known != tables_.end()) return known->second.line;
  if (tables_.size() == kMostLengths) tables_.clear();
  const Radices split = fewest_stages(length, kLargestLineRadix);
  std::vector radices(split.list().begin(), split.list().end());
  if (radices.size() == 1) radices.insert(radices.begin(), 1);
  LineStages line{length, static_cast<int>(radices.size()), {}, nullptr};

  std::vector<Value> twiddles;
  std::vector<std::size_t> offsets;
  for (int i = 0, span = length; i < line.count; span /= radices[i++]) {
    const int stride = span / radices[i];
    line.stages[i] = {radices[i], stride, UINT_MAX / stride + 1, nullptr};
    offsets.push_back(twiddles.size());
    append_paired_twiddles(twiddles, span, radices[i]);
  }
  std::vector<int> starts(length / radices.back());
  for (int k = 0; k < std::ssize(starts); ++k) starts[k] = position_of(k, length, radices);
  Tables& tables = tables_[length] = {line, queue_.upload(twiddles), queue_.upload(starts)};
  tables.line.starts = tables.starts.get();
  for (int i = 0; i < line.count; ++i) tables.line.stages[i].twiddles = tables.twiddles.get() + offsets[i];
  return tables.line;
}

LinePass LinePasses::pass_along(int length, int lines, int most_bits, Extent extent, int more_lines) {
  constexpr int kRoomyTile = 66 << 10;
  const int room = gpu::shared_memory(queue_.device()) - kStaticSharedBytes;
  LinePass pass{.line = stages_of(length), .tile_bits = most_bits, .extent = extent, .end = {length, lines}};
  const auto bytes = [&](int more) {
    return bytes_of(((length + pass.line.stages[0].radix) << pass.tile_bits) + length * more);
  };
  while (more_lines == 0 && pass.line.loads() << pass.tile_bits < 32) ++pass.tile_bits;  // to fill a warp
  while ((pass.tile_bits > kRowBits && bytes(0) > kRoomyTile) || bytes(more_lines) > room) --pass.tile_bits;
  const int side_by_side =
      std::clamp((room + kStaticSharedBytes) / (bytes(more_lines) + kStaticSharedBytes), 1, 3);
  const int tile = 1 << pass.tile_bits;
  const int rounds = ceil_div(pass.line.loads() * tile, kLineThreads / side_by_side);
  pass.threads = round_up(ceil_div(pass.line.loads(), rounds) * tile, 32);
  pass.pitch = tile;
  pass.pad = pass.line.stages[0].stride % 2 == 0 ? tile : 0;
  return pass;
}

LinePass LinePasses::pass_along_rows(int lines, int most_bits, Extent extent) {
  constexpr int kBanks = 16;  // of values
  LinePass pass = pass_along(extent.x, lines, most_bits, extent);
  pass.load_run_bits = std::min(5, std::countr_zero<unsigned>(pass.threads >> pass.tile_bits));
  const int lines_at_once = std::max(1, kBanks >> pass.load_run_bits);
  if (lines_at_once < 1 << pass.tile_bits) pass.pad = lines_at_once;
  return pass;
}

Parts LinePasses::start(LinePass pass, int items, const AnyLoop& hook, int reach, std::int64_t state_bytes) {
  constexpr int kMostBlocks = 65535;
  constexpr NoHook kNoHook;
  const int tile = 1 << pass.tile_bits;
  const Kernel kernel{.function = hook ? hook.code.on_cuda(true) : plain_line_kernel(),
                      .threads = pass.threads,
                      .shared_bytes = bytes_of(pass.tile_values() + pass.line.length * reach),
                      .starts_early = true};
  const int lines = pass.end.col - pass.first.col - reach;
  // Blocks of one tile share cache lines with their neighbours.
  pass.lines_per_block = reach > 0 ? stencil_run(lines, reach, tile, items, queue_.blocks_in_a_wave(kernel))
                                   : round_up(ceil_div(lines, kMostBlocks), tile);
  pass.rows_each = ceil_div(pass.end.row - pass.first.row - reach, pass.threads) | 1;
  const int blocks = ceil_div(lines, pass.lines_per_block - reach);
  if (reach > 0) pass.states = queue_.pinned(state_bytes * items * blocks);
  queue_.start(kernel, dim3(items, blocks), &pass, hook ? hook.body : &kNoHook);
  if (reach > 0) queue_.wait();
  return {.states = pass.states, .per_item = blocks};
}

// Between the two passes groups of rows are interleaved, so that both move whole cache lines.
Parts LinePasses::transform(const PlaneTransform& job) {
  const Extent extent = job.batch.extent;
  const float sign = job.sign == Sign::forward ? -1 : 1;
  const Pair end = job.hooks.first + job.wanted();
  const int group = std::gcd(1 << kRowBits, stages_of(extent.y).loads());
  const std::int64_t item_stride = voxel_count(extent);
  const Scratch<Value> between = queue_.allocate<Value>(job.batch.items * item_stride);
  LinePass rows = pass_along_rows(extent.y, kRowBits, extent);
  rows.from = rows_in(job.planes, extent);
  rows.to = {between.get(), item_stride, group, group * extent.x, 1, group};
  rows.sign_in = sign;
  rows.end.row = end.col;
  rows.band = static_cast<float>(job.hooks.band);
  start(rows, job.batch.items, job.hooks.load);

  LinePass columns =
      pass_along(extent.y, extent.x, job.reach > 0 ? kRowBits : kColumnBits, extent, job.reach);
  columns.from = {between.get(),         item_stride, 1, group, 0, 1, std::countr_zero<unsigned>(group),
                  group * (extent.x - 1)};
  columns.to = columns_in(job.planes, extent, extent.y, extent.x);
  columns.sign_out = sign;
  columns.first = job.hooks.first;
  columns.end = end;
  columns.band = rows.band;
  columns.band_columns = extent.x;
  columns.band_steps = {0, 1 / static_cast<float>(extent.x)};
  return start(columns, job.batch.items, job.finish, job.reach, job.state_bytes);
}

bool LinePasses::start_binning(LinePass pass, const RealTransform& job) {
  const int tile = 1 << pass.tile_bits;
  if (pass.tile_bits < kColumnBits) return false;        // too few pairs of columns to keep the warps busy
  pass.threads = std::max(pass.threads, 32 * tile / 2);  // a warp for each pair
  pass.pitch = tile + 2;  // so that the elements of one line lie in different banks
  const int sums = tile / 2 * job.terms * job.parts->bins;
  const Kernel kernel{job.binned.code.on_cuda(true), pass.threads,
                      bytes_of(pass.tile_values()) + sums * int{sizeof(float)}, true};
  if (kernel.shared_bytes > gpu::shared_memory(queue_.device()) - kStaticSharedBytes) return false;
  pass.from = {job.spectra, 0, 2, 1, static_cast<int>(pass.from.item_stride), pass.from.stride};
  pass.end.col *= 2;
  pass.lines_per_block = tile;
  job.parts->parts =
      std::min({job.parts->parts, queue_.blocks_in_a_wave(kernel), ceil_div(pass.end.col, tile)});
  pass.parts = *job.parts;
  queue_.start(kernel, dim3(1, pass.parts.parts), &pass, job.binned.body);
  return true;
}

bool LinePasses::forward(const RealTransform& job) {
  const Batch batch = job.batch;
  Value* const spectra = job.spectra;
  const Extent extent = batch.extent;
  const Extent half = batch.half().extent;
  LinePass rows = pass_along_rows(ceil_div(extent.z * extent.y, 2), kRowBits - 1, extent);  // two to a line
  rows.to = rows_in(spectra, half);
  rows.sign_in = rows.sign_out = -1;
  start(rows, batch.items, job.load);
  for (const bool is_z : {false, true}) {
    const int length = is_z ? half.z : half.y;
    if (length == 1) continue;
    LinePass columns = pass_along(length, (is_z ? half.y : half.z) * half.x, kColumnBits, extent);
    columns.runs_backward = !is_z;
    columns.from = columns.to = columns_in(spectra, half, length, is_z ? half.y * half.x : half.x);
    columns.sign_in = columns.sign_out = -1;
    columns.band = static_cast<float>(job.band);
    columns.band_columns = half.x;
    columns.band_steps = {is_z ? 1 / static_cast<float>(half.y) : 0, 1 / static_cast<float>(extent.x)};
    if (is_z && job.binned && start_binning(columns, job)) return true;
    start(columns, batch.items, {});
  }
  return false;
}

}  // namespace wavefold::engine::cuda
