#pragma once

// Builds programs (see "engine/team.hpp") into vector code. A field's programs.cpp, which the build compiles
// once for each instruction set, includes this and says WAVEFOLD_COMPILE_PROGRAM(name) for each.

#include <cstring>

#include "engine/cpu/line_fft.hpp"
#include "engine/cpu/pack.hpp"
#include "engine/cpu/teams.hpp"
#include "engine/queue.hpp"

namespace wavefold::engine::cpu {
namespace {

WAVEFOLD_INLINE Vector load_unaligned(const float* first) {
  Vector values;
  std::memcpy(&values, first, sizeof values);
  return values;
}

/// The first `count` lanes of `wanted`, and the others of `rest`.
WAVEFOLD_INLINE Vector first_lanes(int count, Vector wanted, Vector rest) {
  return count >= kLanes ? wanted : (lane_numbers() < static_cast<float>(count) ? wanted : rest);
}

/// `count` floats, `step` apart, and then zeros.
WAVEFOLD_INLINE Vector load_lanes(const float* first, std::ptrdiff_t step, int count) {
  if (step == 1) return first_lanes(count, load_unaligned(first), Vector{});
  Vector values{};
  unroll<kLanes>([&](auto i) { values[int{i}] = i < count ? first[i * step] : 0; });
  return values;
}

WAVEFOLD_INLINE void store_lanes(float* first, std::ptrdiff_t step, int count, Vector values) {
  if (step == 1) {
    if (count < kLanes) values = first_lanes(count, values, load_unaligned(first));
    std::memcpy(first, &values, sizeof values);
    return;
  }
  unroll<kLanes>([&](auto i) {
    if (i < count) first[i * step] = values[int{i}];
  });
}

struct TeamSite : SiteBase<TeamSite, Pack> {
  int count;  ///< Of the lanes in use.
  Vector* sums;

  WAVEFOLD_INLINE TeamSite(int row, int column, int lanes, Vector* totals)
      : SiteBase(row, column), count(lanes), sums(totals) {}
  WAVEFOLD_INLINE Pack columns() const { return lane_numbers() + static_cast<float>(x); }
  WAVEFOLD_INLINE Pack load(Plane plane, int row) const {
    return load_lanes(&plane(row, x), plane.step, count);
  }
  WAVEFOLD_INLINE void store(Plane plane, int row, Pack value) const {
    store_lanes(&plane(row, x), plane.step, count, value.lanes);
  }
  WAVEFOLD_INLINE Complex<Pack> load(ComplexPlane plane, int row) const {
    return {load(plane.re, row), load(plane.im, row)};
  }
  WAVEFOLD_INLINE void store(ComplexPlane plane, int row, Complex<Pack> value) const {
    store(plane.re, row, value.re);
    store(plane.im, row, value.im);
  }
  WAVEFOLD_INLINE void add(int slot, Pack value) const {
    sums[slot] += first_lanes(count, value.lanes, Vector{});
  }
};

/// Brings `lanes` columns of a plane into `line`, whose elements are two vectors apart, or takes them back.
template <bool Back>
[[gnu::noinline, gnu::flatten]] void move_lines(Plane plane, int length, int lanes, Vector* line) {
  if (plane.step == 1) {
    for (int i = 0; i < length; ++i) {
      if (Back) store_lanes(&plane(i, 0), 1, lanes, line[2 * i]);
      if (!Back) line[2 * i] = load_lanes(&plane(i, 0), 1, lanes);
    }
    return;
  }
  for (int first = 0; first < length; first += kLanes, line += 2 * kLanes) {
    Vector square[kLanes];
    unroll<kLanes>([&](auto i) {
      square[i] = Back ? line[2 * i] : load_lanes(&plane(first, i < lanes ? i : 0), 1, kLanes);
    });
    transpose(square);
    unroll<kLanes>([&](auto i) {
      if (!Back) line[2 * i] = square[i];
      if (Back && i < lanes) store_lanes(&plane(first, i), 1, length - first, square[i]);
    });
  }
}

class Team {
 public:
  explicit Team(const TeamMemory& memory) : memory_(memory) {}

  WAVEFOLD_INLINE Plane operator[](Slot slot) const { return {memory_.near + slot.offset, slot.pitch}; }
  WAVEFOLD_INLINE Plane operator[](FarSlot slot) const { return {memory_.far + slot.offset, slot.pitch}; }
  WAVEFOLD_INLINE ComplexPlane operator[](ComplexSlot slot) const {
    return {(*this)[slot.re], (*this)[Slot{slot.re.offset + slot.to_im, slot.re.pitch}]};
  }
  template <class NearSlot>
  WAVEFOLD_INLINE auto operator[](Spare<NearSlot> slot) const {
    return (*this)[slot.place];
  }
  WAVEFOLD_INLINE const Line<float>& operator[](LineSlot slot) const { return *memory_.lines[slot.index]; }
  [[nodiscard]] static constexpr bool leads() { return true; }

  template <class Body>
  WAVEFOLD_INLINE void each(Pair size, const Body& body) const {
    for (int y = 0; y < size.row; ++y) along_row(y, size.col, nullptr, body);
  }

  template <int Count, class Body>
  WAVEFOLD_INLINE std::array<float, Count> sum(Pair size, const Body& body) const {
    constexpr int kRowsPerSum = 8;  // short sums lose less
    Vector totals[Count] = {};
    for (int first = 0; first < size.row; first += kRowsPerSum) {
      Vector sums[Count] = {};
      for (int y = first; y < first + kRowsPerSum && y < size.row; ++y) along_row(y, size.col, sums, body);
      unroll<Count>([&](auto slot) { totals[slot] += sums[slot]; });
    }
    std::array<float, Count> result{};
    unroll<Count>([&](auto slot) {
      double total = 0;
      for (int i = 0; i < kLanes; ++i) total += totals[slot][i];
      result[slot] = static_cast<float>(total);
    });
    return result;
  }

  template <class Body>
  WAVEFOLD_INLINE void each_index(int count, const Body& body) const {
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class AnyPlane>
  WAVEFOLD_INLINE void fetch(AnyPlane to, AnyPlane from, Pair size) const {
    each(size, [&](const TeamSite& site) { site.set(to, site(from)); });
  }
  WAVEFOLD_INLINE void start_fetch(Plane to, Plane from, Pair size) const { fetch(to, from, size); }

  [[gnu::noinline, gnu::flatten]] Largest argmax(Plane plane, Pair size) const {
    const Vector nothing = Pack(-INFINITY).lanes;
    Vector best = nothing;
    IntVector starts{};
    each(size, [&](const TeamSite& site) {
      const Vector values = first_lanes(site.count, site(plane).lanes, nothing);
      starts = values > best ? IntVector{} + (site.y * size.col + site.x) : starts;
      best = values > best ? values : best;
    });
    int lane = 0;
    for (int i = 1; i < kLanes; ++i) {
      if (best[i] > best[lane] || (best[i] == best[lane] && starts[i] + i < starts[lane] + lane)) lane = i;
    }
    const int index = starts[lane] + lane;
    return {.value = best[lane], .at = {index / size.col, index % size.col}};
  }

  [[gnu::noinline]] void transform(const Transform& pass) const {
    const Line<float>& line = (*this)[pass.line];
    auto* values = static_cast<Complex<Vector>*>(memory_.scratch);
    auto* parts = static_cast<Vector*>(memory_.scratch);
    Prefetch nothing;
    const LineFft<Vector, float> fft(line, values + round_up(line.length, kLanes), nothing);
    for (int first = 0; first < pass.count; first += kLanes) {
      const int lanes = pass.count - first;
      move_lines<false>(pass.from.re.from({0, first}), line.length, lanes, parts);
      move_lines<false>(pass.from.im.from({0, first}), line.length, lanes, parts + 1);
      if (pass.forward) fft.forward(values);
      for (int i = 0; pass.square && i < line.length; ++i) values[i] = multiply(values[i], values[i]);
      for (int i = 0; pass.factors.re.data != nullptr && i < line.length; ++i)
        values[i] = multiply(values[i], pass.factors(0, i));
      if (pass.inverse) fft.inverse(values);
      move_lines<true>(pass.to.re.from({0, first}), line.length, lanes, parts);
      move_lines<true>(pass.to.im.from({0, first}), line.length, lanes, parts + 1);
    }
  }

 private:
  template <class Body>
  WAVEFOLD_INLINE static void along_row(int y, int width, Vector* sums, const Body& body) {
    int x = 0;
    for (; x + kLanes <= width; x += kLanes) body(TeamSite(y, x, kLanes, sums));
    if (x < width) body(TeamSite(y, x, width - x, sums));
  }

  TeamMemory memory_;
};

}  // namespace

template <Isa Set, class Program>
[[gnu::flatten]] void run_program(const void* program, const TeamMemory& memory, int index) {
  const Program own = *static_cast<const Program*>(program);  // a copy, so that no store can change it
  own.run(Team(memory), index);
}

}  // namespace wavefold::engine::cpu

#define WAVEFOLD_COMPILE_PROGRAM(Program)                                                 \
  template void wavefold::engine::cpu::run_program<wavefold::engine::cpu::kIsa, Program>( \
      const void*, const wavefold::engine::cpu::TeamMemory&, int)
