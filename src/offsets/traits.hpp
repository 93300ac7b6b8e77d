#pragma once

// What is measured once of an image, on a fixed sample of it.

#include "offsets/kernels/chip.hpp"
#include "offsets/part.hpp"

namespace wavefold::offsets {

struct Traits {
  FillValues fill{};
  float scale = 1;  ///< A power of two that brings the median magnitude near 1.
  float level = 0;  ///< The median, after that.
  float power = 0;  ///< The mean square of the detail, which is the image less its mean over 11 by 11.
  Carrier carrier{};
  bool is_sparse = false;   ///< It has bright points on a dark ground, whose noise equalising would raise.
  bool is_aliased = false;  ///< It has amplitudes that were detected without oversampling.

  /// What is measured besides the scale.
  struct Needs {
    bool carrier = false;
    bool detail = false;
    bool stray_fill = false;  ///< Fill in lone samples or thin lines, unless the image is known to have none.
  };

  /// Up to 4 by 4 regions of at most 128 by 128, spread over the image.
  static std::vector<Region> sample_of(Pair size);
  static Traits of(const PartFinder& find, Pair size, const FillValues& fill, Needs needs, int threads);
};

}  // namespace wavefold::offsets
