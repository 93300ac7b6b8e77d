#pragma once

// The sources and targets of a `line_pass`. Real rows are transformed in pairs, as one line Z = L + i R.
//
// For a line each gives a function of a butterfly's first element and of the distance to its others. That
// gives a function which loads or stores its r-th.

#include <bit>

#include "engine/cuda/histogram.cuh"
#include "engine/cuda/line_pass.cuh"
#include "engine/cuda/merge.cuh"

namespace wavefold::engine::cuda {

__device__ __forceinline__ int item_of_block() { return static_cast<int>(blockIdx.x); }

/// The first voxel of a row of this block's item. Rows are counted in C order.
__device__ __forceinline__ Voxel start_of_row(Extent extent, int row) {
  const std::int64_t in_item = std::int64_t{row} * extent.x;
  return {item_of_block(), row / extent.y,
          row % extent.y,  0,
          in_item,         item_of_block() * Batch{1, extent}.voxels_per_item() + in_item};
}

/// An odd last row is paired with itself.
__device__ __forceinline__ int right_row(const LinePass& pass, int line) {
  return min(2 * line + 1, pass.extent.z * pass.extent.y - 1);
}

struct FromLines {
  template <class Body>
  __device__ __forceinline__ static auto of_line(const LinePass& pass, const Body& /*body*/, int line) {
    return [&from = pass.from, start = pass.from.line<const Value>(item_of_block(), line)](int first,
                                                                                           int step) {
      const GlobalRun<const Value> run{start + from.element(first), from.element(step) * int{sizeof(Value)}};
      return [run](int r) { return run[r]; };
    };
  }
};

/// A source from `load(element)`.
template <class Load>
__device__ __forceinline__ auto by_element(Load load) {
  return [load](int first, int step) { return [=](int r) { return load(first + r * step); }; };
}

struct FromHook {
  template <class Load>
  __device__ __forceinline__ static auto of_line(const LinePass& pass, const Load& hook, int line) {
    if constexpr (std::is_same_v<LoadedBy<Load>, Value>) {
      return by_element(
          [&hook, row = start_of_row(pass.extent, line)](int x) { return hook.load(row.moved(x)); });
    } else {
      return by_element([&hook, left = start_of_row(pass.extent, 2 * line),
                         right = start_of_row(pass.extent, right_row(pass, line))](int x) {
        return Value{hook.load(left.moved(x)), hook.load(right.moved(x))};
      });
    }
  }
};

/// What a target does unless it says otherwise: it leaves the values in the tile.
struct InTile {
  static constexpr int kReach = 0;
  static constexpr int kItems = 1;            ///< Whose lines alternate.
  static constexpr bool kTakesTurns = false;  ///< With the other blocks, in place of a run of tiles.
  const LinePass& pass;

  __device__ __forceinline__ void begin_block() const {}
  template <class Body>
  __device__ __forceinline__ auto of_line(const Body& /*body*/, int /*line*/,
                                          WantedElements /*wanted*/) const {
    return [](int /*first*/, int /*step*/, SharedRun places) {
      return [=](int r, Value value) { places[r] = value; };
    };
  }
  template <class Body>
  __device__ __forceinline__ void end_tile(const Body& /*body*/, TileLine /*tile*/, int /*line*/,
                                           int /*in_block*/) const {}
  __device__ __forceinline__ void end_block() const {}
};

struct ToLines : InTile {
  template <class Body>
  __device__ __forceinline__ auto of_line(const Body& /*body*/, int line, WantedElements wanted) const {
    return [stride = pass.to.stride, start = pass.to.line<Value>(item_of_block(), line), wanted](
               int first, int step, SharedRun /*places*/) {
      const GlobalRun<Value> run{start + first * stride, step * stride * int{sizeof(Value)}};
      return [=](int r, Value value) {
        Value& place = run[r];
        if (wanted.has(first + r * step)) place = value;
      };
    };
  }
};

/// The lines are the columns of planes.
struct ToHook : InTile {
  template <class Store>
  __device__ __forceinline__ auto of_line(const Stored<Store>& body, int line, WantedElements wanted) const {
    const Pair size = pass.end - pass.first;
    const std::int64_t start = std::int64_t{item_of_block()} * size.row * size.col;
    return [=, &body, top = pass.first.row, x = line - pass.first.col](int first, int step,
                                                                       SharedRun /*places*/) {
      return [=, &body](int r, Value value) {
        const int y = first + r * step - top;
        const int in_item = y * size.col + x;
        if (y >= 0 && wanted.has(y + top))
          body.hook.store({item_of_block(), 0, y, x, in_item, start + in_item}, value);
      };
    };
  }
};

/// L(k) = (Z(k) + conj Z(-k)) / 2, and R(k) = (Z(k) - conj Z(-k)) / 2i.
struct ToHalves : InTile {
  template <class Body>
  __device__ __forceinline__ void end_tile(const Body& /*body*/, TileLine tile, int line,
                                           int /*in_block*/) const {
    __syncthreads();
    auto* const left = pass.to.line<Value>(item_of_block(), 2 * line);
    auto* const right = pass.to.line<Value>(item_of_block(), right_row(pass, line));
    tile.share(line < pass.end.col ? pass.line.length / 2 + 1 : 0, [&](int k) {
      const Value a = scaled(tile[k], 0.5F);
      const Value b = scaled(tile[opposite_index(k, pass.line.length)], 0.5F);
      right[k] = {a.im + b.im, b.re - a.re};
      left[k] = {a.re + b.re, a.im - b.im};
    });
  }
};

/// Neighbours in shared memory, which are loaded and stored two at a time.
template <int Count>
struct alignas(Count == 1 ? sizeof(Value) : 2 * sizeof(Value)) Values {
  Value of[Count];
};

/// The lines are the columns of planes, two or four to a tile. Its last ones are kept behind it, to be the
/// next tile's left neighbours.
template <class Stencil>
struct ToStencil : InTile {
  static constexpr int kReach = Stencil::kReach;
  typename Stencil::State state{};

  /// Each thread walks down some rows of all lines, with the last few in registers.
  template <int Lines>
  __device__ __forceinline__ void walk(const Stencil& stencil, int line, int in_block) {
    struct Row {
      Values<kReach> left;
      Values<Lines> own;

      [[nodiscard]] __device__ Value at(int x) const { return x < kReach ? left.of[x] : own.of[x - kReach]; }
    };
    auto* const kept = reinterpret_cast<Values<kReach>*>(shared_tile() + pass.tile_values());
    const auto read = [&](int y) {
      return Row{kept[y], *reinterpret_cast<Values<Lines>*>(place_of(pass, y))};
    };
    const auto keep = [&](const Row& row, int y) {
      Values<kReach> last;
      unroll<kReach>([&](auto x) { last.of[x] = row.at(Lines + x); });
      kept[y] = last;
    };
    const int end = pass.end.row - kReach;
    const int top = min(pass.first.row + static_cast<int>(threadIdx.x) * pass.rows_each, end);
    Row rows[kReach + 1];
    unroll<kReach>([&](auto i) { rows[i] = read(top + i); });
    __syncthreads();  // the thread above replaces what is kept of those
    if (threadIdx.x == 0) unroll<kReach>([&](auto i) { keep(rows[i], top + i); });
    typename Stencil::Part parts[Lines]{};
#pragma unroll(kReach + 1)
    for (int y = top + kReach; y < min(top + pass.rows_each, end) + kReach; ++y) {
      rows[kReach] = read(y);
      keep(rows[kReach], y);
      unroll<Lines>(
          [&](auto x) { stencil.add(parts[x], rows[0].at(x), rows[kReach].at(x), rows[0].own.of[x]); });
      unroll<kReach>([&](auto i) { rows[i] = rows[i + 1]; });
    }
    __syncwarp();  // see `share_out`
    unroll<Lines>([&](auto x) {
      if (in_block + x >= kReach && line + x < pass.end.col) state.merge(parts[x]);
    });
  }

  __device__ __forceinline__ void end_tile(const Reduced<Stencil>& body, TileLine tile, int line,
                                           int in_block) {
    __syncthreads();
    if (pass.tile_bits == 1) return walk<2>(body.hook, line - tile.index, in_block - tile.index);
    walk<4>(body.hook, line - tile.index, in_block - tile.index);
  }

  __device__ __forceinline__ void end_block() {
    merge_across_block<std::bit_ceil(unsigned{kLineThreads})>(state);
    if (threadIdx.x == 0)
      static_cast<decltype(state)*>(pass.states)[blockIdx.x * gridDim.y + blockIdx.y] = state;
  }
};

/// The lines run along z, with each column of the first spectrum beside that of the second. A warp takes such
/// a pair at a time. Its sums lie behind the tile, and are short enough for float32.
template <class Binning>
struct ToBins : InTile {
  static constexpr int kItems = 2;
  static constexpr bool kTakesTurns = true;

  [[nodiscard]] __device__ WarpSums<float, Binning::kTerms> sums() const {
    return {reinterpret_cast<float*>(shared_tile() + pass.tile_values()), 1 << pass.tile_bits >> 1,
            pass.parts.bins};
  }
  __device__ __forceinline__ void begin_block() const { sums().clear(); }

  __device__ __forceinline__ void end_tile(const Binned<Binning>& body, TileLine tile, int line,
                                           int /*in_block*/) const {
    __syncthreads();
    const int first = line - tile.index;
    const int length = pass.line.length;
    const int own = threadIdx.x / 32 * 2;
    if (own >= min(1 << pass.tile_bits, pass.end.col - first)) return;
    const int y = (first + own) / 2 / pass.band_columns;
    const int x = (first + own) / 2 % pass.band_columns;
    const auto terms = [&](int z) {
      const auto both = *reinterpret_cast<const Values<2>*>(place_of(pass, z) + own);
      return body.hook.terms({0, z, y, x, 0, 0}, both.of[0], both.of[1]);
    };
    sums().add_line(
        length / 2 + 1, [&](int z) { return body.bin({0, z, min(y, pass.extent.y - y), x, 0, 0}); },
        [&](int z) { return of_both_signs<Binning::kTerms>(z, length, terms); });
  }

  __device__ __forceinline__ void end_block() const { sums().store(pass.parts, 0, 0); }
};

/// The pass in which a loop's body is a hook, or null. Only float32 has passes.
template <class Body>
const void* hooked_pass(std::type_identity<Body> /*body*/) {
  if constexpr (LoadHook<Body>) {
    if constexpr (std::is_same_v<LoadedBy<Body>, Value>)
      return reinterpret_cast<const void*>(line_pass<FromHook, ToLines, Body>);
    if constexpr (std::is_same_v<LoadedBy<Body>, float>)
      return reinterpret_cast<const void*>(line_pass<FromHook, ToHalves, Body>);
  }
  return nullptr;
}
template <class Store>
  requires std::is_same_v<typename Store::Value, Value>
const void* hooked_pass(std::type_identity<Stored<Store>> /*body*/) {
  return reinterpret_cast<const void*>(line_pass<FromLines, ToHook, Stored<Store>>);
}
template <class Stencil>
  requires std::is_same_v<typename Stencil::Value, Value>
const void* hooked_pass(std::type_identity<Reduced<Stencil>> /*body*/) {
  return reinterpret_cast<const void*>(line_pass<FromLines, ToStencil<Stencil>, Reduced<Stencil>>);
}
template <class Binning>
const void* hooked_pass(std::type_identity<Binned<Binning>> /*body*/) {
  return reinterpret_cast<const void*>(line_pass<FromLines, ToBins<Binning>, Binned<Binning>>);
}

}  // namespace wavefold::engine::cuda
