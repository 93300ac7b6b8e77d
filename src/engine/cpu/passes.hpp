#pragma once

// The CPU's passes, as code that is not built for a particular instruction set sees them.
//
// With W lanes to a vector, a volume's plane is stored as strips of 2 W columns, each with all its rows back
// to back. A row of a strip is then one complex vector, its first W columns the real part, and one complex
// transform along y serves 2 W real columns. Their half spectra are transposed so that lanes run along ky:
// the spectrum is [z][band of W values of ky][x] complex vectors, and its passes along x and z are plain.

#include <cstdint>

#include "engine/backend.hpp"
#include "engine/cpu/line_plan.hpp"

namespace wavefold::engine::cpu {

constexpr int lanes_of(Isa isa) { return 4 << static_cast<int>(isa); }

/// The rows of one strip that a step runs on.
struct Strip {
  float* values;  ///< In and out.
  bool filtered;  ///< If not, the step takes zeros.
  int z;
  int x;
  int rows;
  int end;  ///< The region's width.
  Sums sums{};
};

/// Sizes and strides are in complex vectors.
struct Spectrum {
  void* data;
  Line<float> z;
  Line<float> y;
  Line<float> x;
  int bands;
  std::int64_t band_stride;
  std::int64_t plane_stride;
};

/// Inverse along x and y, a step, and forward along y and x.
struct PlanePass {
  StripFunction* apply;
  const void* step;
  Extent region;
  bool inverse;
  bool forward;
};

/// Along z: forward, multiply and inverse; or forward, scale and write `transfer`.
struct DepthPass {
  static constexpr int kColumns = 8;  ///< Gathered at a time.

  void* transfer;  ///< [band][x][z]: the order of use.
  bool capture;
  bool conjugate;
  float scale;
  int inputs;   ///< Later planes count as zero.
  int outputs;  ///< Later planes are not written.
};

/// Each takes a thread's own `scratch`.
struct Passes {
  /// The whole plane pass, while the plane is in cache. It writes the sums of each strip.
  void (*plane)(const Spectrum&, const PlanePass&, int z, Sums* sums, void* scratch);
  /// Its parts, for when threads must share a plane: a band along x, and a strip along y.
  void (*band)(const Spectrum&, bool inverse, int z, int band, void* scratch);
  Sums (*strip)(const Spectrum&, const PlanePass&, int z, int x, void* scratch);
  /// The columns from `first` to `last` of one band.
  void (*depth)(const Spectrum&, const DepthPass&, int band, int first, int last, void* scratch);
};

/// Defined by passes.cpp, which is compiled once for each instruction set.
template <Isa Set>
Passes passes_for();

}  // namespace wavefold::engine::cpu
