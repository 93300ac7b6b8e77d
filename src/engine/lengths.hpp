#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "engine/volume.hpp"

namespace wavefold::engine {

/// The lengths with a fused GPU pass. Along x, where two real samples make one complex, each serves twice
/// its length. From 128 on, neighbours are at most 12.5 % apart, and closer just above the powers of two,
/// where camera frames land once padded.
inline constexpr std::array kFusedLengths{
    1,    2,    4,    6,    8,    10,   12,   16,   20,   24,   28,   32,   36,   40,   48,   54,   60,
    64,   72,   80,   90,   96,   100,  108,  120,  128,  140,  144,  160,  168,  180,  192,  200,  216,
    224,  240,  256,  270,  280,  288,  300,  320,  336,  360,  384,  400,  420,  448,  480,  512,  540,
    560,  576,  600,  640,  672,  720,  768,  800,  840,  900,  960,  1024, 1080, 1120, 1152, 1200, 1280,
    1344, 1440, 1536, 1680, 1792, 1920, 2048, 2160, 2304, 2560, 2880, 3072, 3360, 3600, 3840, 4096, 4320};

/// The longest half row with a fused pass.
inline constexpr int kLongestHalfRow = 2304;

/// The half rows that a field's steps have fused passes for. Each takes seconds to compile, so a field that
/// is free to choose its grid may name fewer.
template <class Steps>
inline constexpr std::span<const int> kHalfRowsOf = kFusedLengths;

/// The longest axis of an image or kernel: columns are counted in float32 inside steps.
inline constexpr std::int64_t kLongestAxis = 1 << 22;

/// The shortest complex length from `least` on that transforms quickly.
int fast_length(int least);

/// The smallest grid that holds `least` and transforms quickly. It is the same for every device, because
/// some results depend on it.
Extent fast_grid(Extent least, std::span<const int> half_rows = kFusedLengths);

}  // namespace wavefold::engine
