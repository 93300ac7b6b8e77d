#pragma once

// The passes of exact-size transforms in NumPy's order, as code for any instruction set sees them. Each
// takes as many lines at a time as a vector has lanes, in a thread's own `scratch`.

#include "core/devices.hpp"
#include "engine/cpu/line_plan.hpp"

namespace wavefold::engine::cpu {

/// The complex vectors of scratch that a pass along `line` needs.
template <class Real>
std::int64_t natural_scratch(const Line<Real>& line) {
  return 2 * line.length + line.scratch + 64;
}

/// In place, along `count` lines that are `line_stride` apart. Defined by double_lines.cpp.
template <Isa Set>
void transform_lines(const Line<double>& plan, bool inverse, Complex<double>* first, std::int64_t stride,
                     std::int64_t line_stride, int count, void* scratch);

struct NaturalPasses {
  /// Between `count` real rows and their stored halves.
  void (*rows_forward)(const Line<float>& line, const float* rows, Complex<float>* halves, int count,
                       void* scratch);
  void (*rows_inverse)(const Line<float>& line, const Complex<float>* halves, float* rows, int count,
                       void* scratch);
  /// In place, down `count` adjacent columns whose elements are `stride` apart.
  void (*columns)(const Line<float>& line, bool inverse, Complex<float>* first, std::int64_t stride,
                  int count, void* scratch);
  /// In place, along `count` complex rows.
  void (*rows)(const Line<float>& line, bool inverse, Complex<float>* first, int count, void* scratch);
  decltype(&transform_lines<Isa::baseline>) double_lines;
};

/// Defined by natural_passes.cpp, which is compiled once for each instruction set.
template <Isa Set>
NaturalPasses natural_passes_for();

}  // namespace wavefold::engine::cpu
