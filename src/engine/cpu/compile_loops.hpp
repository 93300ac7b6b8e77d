#pragma once

// Builds loops (see "engine/loop.hpp") for one instruction set. A field's loops.cpp, which the build compiles
// once for each, includes this and says WAVEFOLD_COMPILE_LOOP(name) for each body.

#include "engine/loop_queue.hpp"

namespace wavefold::engine::cpu {
namespace {

template <class Visit>
WAVEFOLD_INLINE void for_voxels(const Rows& rows, const Visit& visit) {
  const Extent extent = rows.batch.extent;
  const int item = rows.item;
  const std::int64_t item_start = item * rows.batch.voxels_per_item();
  for (std::int64_t row = rows.first, end = rows.first + rows.count; row < end; ++row) {
    const auto z = static_cast<int>(row / extent.y);
    const auto y = static_cast<int>(row % extent.y);
    const std::int64_t start = row * extent.x;
#pragma GCC ivdep
    for (int x = 0; x < extent.x; ++x) visit(Voxel{item, z, y, x, start + x, item_start + start + x});
  }
}

}  // namespace

template <Isa Set, class Body>
[[gnu::flatten]] void run_rows(const void* body, const Rows& rows, [[maybe_unused]] void* state) {
  const Body own = *static_cast<const Body*>(body);  // a copy, so that no store can change it
  if constexpr (requires { typename Body::State; }) {
    typename Body::State total{};
    for_voxels(rows, [&](Voxel at) { own.add(total, at); });
    *static_cast<typename Body::State*>(state) = total;
  } else {
    for_voxels(rows, own);
  }
}

}  // namespace wavefold::engine::cpu

#define WAVEFOLD_COMPILE_LOOP(Body)                                                 \
  template void wavefold::engine::cpu::run_rows<wavefold::Isa::WAVEFOLD_ISA, Body>( \
      const void*, const wavefold::engine::cpu::Rows&, void*)
