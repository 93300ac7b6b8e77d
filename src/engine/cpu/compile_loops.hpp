#pragma once

// Builds loops (see "engine/loop.hpp") for one instruction set. A field's loops.cpp, which the build compiles
// once for each, includes this and says WAVEFOLD_COMPILE_LOOP(name) for each body.

#include "engine/cpu/simd.hpp"
#include "engine/queue.hpp"

namespace wavefold::engine::cpu {
namespace {

template <bool AreIndependent = true, int Step = 1, class Visit>
WAVEFOLD_INLINE void for_voxels(const Rows& rows, const Visit& visit) {
  const Extent extent = rows.batch.extent;
  const int item = rows.item;
  const std::int64_t item_start = item * rows.batch.voxels_per_item();
  for (std::int64_t row = rows.first, end = rows.first + rows.count; row < end; ++row) {
    const auto z = static_cast<int>(row / extent.y);
    const auto y = static_cast<int>(row % extent.y);
    const std::int64_t start = row * extent.x;
    const auto voxel = [&](int x) { return Voxel{item, z, y, x, start + x, item_start + start + x}; };
    if constexpr (AreIndependent) {
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (int x = 0; x < extent.x; ++x) visit(voxel(x));
    } else {
      for (int x = 0; x < extent.x; x += Step) visit(voxel(x));
    }
  }
}

template <class Map>
void map_packs(const Map& map, const Rows& rows) {
  for_voxels<false, kLanes>(rows, [&](Voxel at) {
    if (at.x + kLanes <= rows.batch.extent.x) return map.template run<Vector>(at);
    for (int lane = 0; at.x + lane < rows.batch.extent.x; ++lane) map(at.moved(lane));
  });
}

template <class Histogram, int Count = Histogram::kTerms>
void add_to_bins(const Histogram& histogram, const Rows& rows, BinParts parts) {
  for (int bin = 0; bin < parts.bins; ++bin) parts.at<Count>(rows.item, bin, rows.part) = {};
  int bin = 0;
  for_voxels<false>(rows, [&](Voxel at) {
    if (at.x == 0 || bin < parts.bins) bin = histogram.bin(at);  // bins do not fall along a row
    if (bin >= parts.bins) return;
    const Terms<Count> terms = histogram.terms(at);
    Totals<Count>& totals = parts.at<Count>(rows.item, bin, rows.part);
    unroll<Count>([&](auto i) { totals.sum[i] += terms.value[i]; });
  });
}

}  // namespace

template <Isa Set, class Body>
[[gnu::flatten]] void run_rows(const void* body, const Rows& rows, [[maybe_unused]] void* state) {
  const Body own = *static_cast<const Body*>(body);  // a copy, so that no store can change it
  if constexpr (requires { typename Body::State; }) {
    typename Body::State total{};
    for_voxels(rows, [&](Voxel at) { own.add(total, at); });
    *static_cast<typename Body::State*>(state) = total;
  } else if constexpr (requires { Body::kTerms; }) {
    add_to_bins(own, rows, *static_cast<const BinParts*>(state));
  } else if constexpr (LoadHook<Body>) {
    auto* const values = static_cast<LoadedBy<Body>*>(state);
    const std::int64_t first = rows.first * rows.batch.extent.x;
    for_voxels(rows, [&](Voxel at) { values[at.in_item - first] = own.load(at); });
  } else if constexpr (requires { own.template run<Vector>(Voxel{}); }) {
    map_packs(own, rows);
  } else {
    for_voxels(rows, own);
  }
}

}  // namespace wavefold::engine::cpu

#define WAVEFOLD_COMPILE_LOOP(Body)                                                 \
  template void wavefold::engine::cpu::run_rows<wavefold::Isa::WAVEFOLD_ISA, Body>( \
      const void*, const wavefold::engine::cpu::Rows&, void*)
