#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "wavefold/array.hpp"

namespace wavefold::io {

inline constexpr double kAngstromsPerMicrometer = 1e4;

/// The first 1024 bytes of an MRC2014 file. Triples are (x, y, z), but for those in the file's own order.
struct MrcHeader {
  static constexpr std::int32_t kImodStamp = 1146047817;
  static constexpr std::int32_t kStackOfVolumes = 401;
  static constexpr std::int32_t kPackedNibbles = 101;

  std::array<std::int32_t, 3> sizes;  ///< Columns, rows and sections.
  std::int32_t mode;
  std::array<std::int32_t, 3> starts;  ///< In the same order.
  std::array<std::int32_t, 3> sampling;
  std::array<float, 3> cell;
  std::array<float, 3> cell_angles;
  std::array<std::int32_t, 3> axes;  ///< Of columns, rows and sections; 1 is x.
  float least;
  float most;
  float mean;
  std::int32_t space_group;
  std::int32_t extended_bytes;
  std::array<char, 12> spare_before_version;
  std::int32_t version;
  std::array<char, 40> spare_before_imod;
  std::int32_t imod_stamp;
  std::int32_t imod_flags;
  std::array<char, 36> spare_before_origin;
  std::array<float, 3> origin;
  std::array<char, 4> magic;
  std::array<std::uint8_t, 4> machine_stamp;
  float deviation;
  std::int32_t label_count;
  std::array<char, 800> labels;
};
static_assert(sizeof(MrcHeader) == 1024);

struct MrcMode {
  std::int32_t mode;
  DType dtype;
};
inline constexpr std::array<MrcMode, 7> kMrcModes{{{0, DType::int8},
                                                   {1, DType::int16},
                                                   {2, DType::float32},
                                                   {4, DType::complex64},
                                                   {6, DType::uint16},
                                                   {12, DType::float16},
                                                   {MrcHeader::kPackedNibbles, DType::uint8}}};

}  // namespace wavefold::io
