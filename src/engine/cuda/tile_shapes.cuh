#pragma once

// The tile for each length. The rules come from timing tiles of 28 lengths on an H200: few stages beat
// small radices, a spilled register costs more than a lost block, and tiles that fill the shared memory
// leave too little L1 cache for the loads in flight.

#include <algorithm>

#include "engine/cuda/tile.cuh"

namespace wavefold::engine::cuda {

struct TileShape {
  int lines;
  int workers;
  int registers;
  int radix[3];
};

constexpr TileShape with_radices(int length) {
  Radices split = fewest_stages(length, length <= 16 ? 16 : std::min(32, length - 1));
  // An odd radix goes last, where it needs no padding in shared memory.
  for (int stage = 0; stage + 1 < split.count; ++stage) {
    if (split.radix[stage] % 2 == 1 && split.radix[stage + 1] % 2 == 0) {
      std::swap(split.radix[stage], split.radix[stage + 1]);
    }
  }
  TileShape shape{.lines = 0, .workers = 0, .registers = 0, .radix = {1, 1, 1}};
  std::copy_n(split.radix, split.count, shape.radix);
  return shape;
}

constexpr int largest_radix(const TileShape& shape) {
  return *std::max_element(shape.radix, shape.radix + 3);
}

/// The threads per line that finish all stages soonest for their number, up to `most`.
constexpr int best_workers(int length, const TileShape& shape, int most) {
  int best = most;
  int least_cost = 1 << 30;
  for (int workers = std::min(most, length); workers * largest_radix(shape) >= length; --workers) {
    int rounds = 0;
    for (const int radix : shape.radix) rounds += radix > 1 ? ceil_div(length / radix, workers) * radix : 0;
    if (const int cost = rounds * round_up(workers * shape.lines, 32); cost < least_cost) {
      best = workers;
      least_cost = cost;
    }
  }
  return best;
}

/// A multiple of 8 up to `wanted` that lets `blocks` blocks share a multiprocessor's four register files.
constexpr int registers_for(const TileShape& shape, int wanted, int blocks) {
  const int warps_per_file = ceil_div(ceil_div(shape.lines * shape.workers, 32) * blocks, 4);
  return std::min(wanted, 512 / warps_per_file / 8 * 8);
}

/// With a `Divisor` of 2 it has half the lines, for a GPU with little shared memory.
template <int Divisor>
constexpr TileShape column_shape(int length) {
  const Radices two = split_evenly(length, 2, 40);
  const auto [small, large] = std::pair(two.radix[0], two.radix[1]);
  // Two stages of one round each. The smaller radix goes last, where a filter needs registers of its own.
  if (length >= 128 && two.count == 2 && (large < 32 || length > 640)) {
    TileShape shape{(large <= 18 ? 16 : 8) / Divisor, large, 0, {large, small, 1}};
    shape.registers = registers_for(shape, large < 32 ? std::max(56, round_up(2 * large + 18, 8)) : 128, 2);
    return shape;
  }
  TileShape shape = with_radices(length);
  shape.lines = (length < 128 ? 32 : (length <= 640 ? 8 : 4)) / Divisor;
  shape.workers = best_workers(length, shape, (largest_radix(shape) > 20 ? 320 : 512) / shape.lines);
  shape.registers = registers_for(shape, 128, 2);
  return shape;
}

template <int Divisor>
constexpr TileShape row_shape(int half) {
  TileShape shape = with_radices(half);
  const int radix = largest_radix(shape);
  shape.lines = shape.radix[2] == 1 ? 8 / Divisor : 4;
  // Where few blocks fit, enough threads to run a step in two rounds, unless most of them would then idle.
  const int for_stages = best_workers(half, shape, 320 / shape.lines);
  const int for_step = shape.radix[2] > 1 || radix > 27 ? ceil_div(half / 2, shape.lines) : 0;
  shape.workers = 2 * for_step <= 3 * for_stages ? std::max(for_stages, for_step) : for_stages;
  const int wanted = radix <= 18 && radix != 16 ? 56 : (radix <= 20 ? 64 : (radix <= 27 ? 72 : 96));
  shape.registers = registers_for(shape, wanted, 1);
  return shape;
}

template <TileShape (*Choose)(int), int Length>
struct ChosenTile {
  static constexpr TileShape kShape = Choose(Length);
  using type =
      Tile<kShape.lines, kShape.workers, kShape.registers, kShape.radix[0], kShape.radix[1], kShape.radix[2]>;
};

template <int Length, int Divisor = 1>
using ColumnTileFor = typename ChosenTile<column_shape<Divisor>, Length>::type;
template <int Half, int Divisor = 1>
using RowTileFor = typename ChosenTile<row_shape<Divisor>, Half>::type;

}  // namespace wavefold::engine::cuda
