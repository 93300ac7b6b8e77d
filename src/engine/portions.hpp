#pragma once

// How much work at a time suits a device. A GPU needs enough to hide its launches and to fill its processors.
// On the CPU each thread's share should stay in its cache.

#include <algorithm>
#include <cstdint>

#include "wavefold/device.hpp"

namespace wavefold::engine {

struct Portions {
  std::int64_t voxels;           ///< Of a batch of real volumes.
  std::int64_t pixels;           ///< Of a batch of complex planes.
  std::int64_t streamed_pixels;  ///< Of a batch that is copied in and out while others compute.
  double strip_bytes;            ///< Of the input that gives all teams work.
  int parts_of_sum;              ///< Of a long sum of which there are few.
  int sums_together;             ///< The factor on the sums that share a loop.
  int pieces_of_first_strip;     ///< A GPU idles until a whole one has arrived.
  bool plans_each_count;         ///< Whether another count of items needs a new plan of its transforms.

  static Portions of(Device device, std::int64_t threads = 1) {
    if (device.is_cuda()) return {1 << 24, 1 << 25, 1 << 22, 220e6, 8, 4, 4, true};
    return {threads << 17, threads << 16, 1 << 16, 80e6, 1, 1, 1, false};
  }
};

/// How many lanes, each a thread with its own queue, share a job. A GPU's lanes copy while others compute.
struct LaneCounts {
  static constexpr int kForStrips = 3;  ///< Of a scene. They keep a GPU's bus and its cores busy.

  int for_batches;     ///< Of streamed pixels.
  int fewest_batches;  ///< With fewer, one lane that has all threads is quicker.
  int for_volumes;     ///< Of a series of small ones.

  static LaneCounts of(Device device, int threads) {
    if (device.is_cuda()) return {std::clamp(threads, 2, 14), 2, std::min(threads, 16)};
    return {threads, 2 * threads, threads};
  }
};

}  // namespace wavefold::engine
