#pragma once

// Builds a field's steps into vector code. The field's steps.cpp, which the build compiles once for each
// instruction set, includes this and says:
//
//   namespace wavefold::engine::cpu { template void apply_to_strip<kIsa, field::Step>(const void*, Strip&); }

#include "engine/cpu/pack.hpp"

namespace wavefold::engine::cpu {
namespace {

/// What a step sees on the CPU (see "engine/step.hpp"): half a row of a strip.
struct Site {
  static constexpr int kWidth = kLanes;
  int z;
  int y;
  int x;
  int end;
  Vector (&sums)[kSumSlots];

  WAVEFOLD_INLINE static float* at(VolumeRef volume, int z, std::ptrdiff_t y, unsigned x) {
    return volume.data + z * volume.plane_stride + x / kStripWidth * volume.line_stride + x % kStripWidth +
           y * kStripWidth;
  }
  [[nodiscard]] WAVEFOLD_INLINE Pack columns() const { return lane_numbers() + static_cast<float>(x); }
  [[nodiscard]] WAVEFOLD_INLINE Pack load(VolumeRef volume, int at_z, int at_y) const {
    constexpr int kRowsAhead = 32;  // a step's own loads are too few to keep the memory busy
    __builtin_prefetch(at(volume, at_z, at_y + kRowsAhead, x), 0, 2);
    return *reinterpret_cast<const Vector*>(at(volume, at_z, at_y, x));
  }
  [[nodiscard]] WAVEFOLD_INLINE Pack load(VolumeRef volume) const { return load(volume, z, y); }
  [[nodiscard]] WAVEFOLD_INLINE Pack load_beside(VolumeRef volume, int at_z, int at_y, int side,
                                                 int width) const {
    const Pack own = load(volume, at_z, at_y);
    if (side < 0)
      return shuffle<Slide<kLanes - 1>>(Pack(*at(volume, at_z, at_y, (x > 0 ? x : width) - 1)).lanes,
                                        own.lanes);
    const Pack next = *at(volume, at_z, at_y, x + kLanes < width ? x + kLanes : 0);
    return if_less(columns(), static_cast<float>(width - 1), shuffle<Slide<1>>(own.lanes, next.lanes), next);
  }
  [[nodiscard]] WAVEFOLD_INLINE static Pack at_left(Pack /*own*/, Pack left) { return left; }
  WAVEFOLD_INLINE void prefetch(VolumeRef /*volume*/, int /*z*/, int /*y*/) const {}  // `load` does
  WAVEFOLD_INLINE void store(VolumeRef volume, Pack value) const {
    *reinterpret_cast<Vector*>(at(volume, z, y, x)) = value.lanes;
  }
  WAVEFOLD_INLINE void store_if_less(VolumeRef volume, Pack a, Pack b, Pack value) const {
    store(volume, if_less(a, b, value, load(volume)));
  }
  template <class Source>
  [[nodiscard]] WAVEFOLD_INLINE Pack gather(VolumeRef volume, int at_z, int at_y, const Source& source,
                                            float fill) const {
    Vector gathered{};
    for (int i = 0; i < kLanes; ++i) {
      const int column = source(x + i);
      gathered[i] = column < 0 ? fill : *at(volume, at_z, at_y, column);
    }
    return gathered;
  }
  WAVEFOLD_INLINE void add(int slot, Pack value) const { sums[slot] += inside(value).lanes; }
  /// Zero beyond the region.
  [[nodiscard]] WAVEFOLD_INLINE Pack inside(Pack value) const {
    return if_less(columns(), static_cast<float>(end), value, 0.0F);
  }
};

/// The step is taken by value, so that the compiler knows that no store changes it.
template <class Step>
[[gnu::noinline, gnu::flatten]] void apply_rows(const Step step, Strip& strip) {
  constexpr int kRowsPerSum = 128;  // float32 sums stay short, and are added up in float64
  const Strip rows = strip;
  const int first_x = rows.x / kStripWidth * kStripWidth;  // it is so already; this tells the compiler
  auto* values = reinterpret_cast<Vector*>(rows.values);
  for (int first = 0; first < rows.rows; first += kRowsPerSum) {
    Vector sums[kSumSlots] = {};
    const int last = first + kRowsPerSum < rows.rows ? first + kRowsPerSum : rows.rows;
    for (int y = first; y < last; ++y) {
      unroll<2>([&](auto half) {
        const Site site{rows.z, y, first_x + half * kLanes, rows.end, sums};
        Vector& value = values[2 * y + half];
        const Pack given = rows.filtered ? Pack(value) : Pack(0.0F);
        value = half == 0 || site.x < rows.end ? site.inside(run_step(step, site, given)).lanes : Vector{};
      });
    }
    for (int slot = 0; slot < kSumSlots; ++slot) {
      for (int i = 0; i < kLanes; ++i) strip.sums[slot] += sums[slot][i];
    }
  }
}

}  // namespace

template <Isa Set, class Steps>
void apply_to_strip(const void* step, Strip& strip) {
  visit_step<StepUse::map_only>(*static_cast<const Steps*>(step),
                                [&](const auto& one) { apply_rows(one, strip); });
}

}  // namespace wavefold::engine::cpu
