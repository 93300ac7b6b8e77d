#pragma once

// Turning regions of an image into the planes that windows are cut from, on one device.

#include "engine/queue.hpp"
#include "offsets/motion.hpp"
#include "offsets/traits.hpp"

namespace wavefold::offsets {

/// The last axes of an array, which must be in the memory of the device that reads them. One layer serves any
/// stack.
Samples samples_of(const ArrayView& view);

/// The array itself if the queue's device can read it, and else a copy in `buffer`.
ArrayView bring_to(const ArrayView& view, engine::Queue& queue, engine::Buffer& buffer);

struct Filter {
  int smoothing = 0;    ///< Passes of [1 2 1] / 4.
  int width = 0;        ///< Of the box whose mean is subtracted, if any.
  int power_width = 0;  ///< Of the box by whose RMS that is divided, if any.

  [[nodiscard]] int reach() const { return smoothing + width / 2 + power_width / 2; }
  friend bool operator==(const Filter&, const Filter&) = default;
};

struct Treatment {
  Traits traits{};
  bool is_complex = false;  ///< Complex samples are matched as such.
  Filter search{};
  Filter fine{};      ///< For refining real samples.
  int antialias = 0;  ///< Passes of smoothing before real samples are moved.

  [[nodiscard]] int reach() const { return std::max(search.reach(), fine.reach()); }
};

class Preparer {
 public:
  explicit Preparer(engine::Queue& queue) : device_(queue.device()), queue_(queue) {}

  /// What it holds for each pixel of a region.
  static double bytes_per_pixel(const Part& part, const Treatment& treatment, bool is_moved);

  /// The patch lasts until the next call. With a motion, the region is on the grid that the motion starts
  /// from.
  Patch prepare(const Part& part, Region region, const Treatment& treatment,
                const MotionField* motion = nullptr);

  /// The same in host memory, with a layer axis, and as float32 or complex64 in the image's own unit.
  Array read(const Part& part, Region region, const Treatment& treatment,
             const MotionField* motion = nullptr);

 private:
  Patch make_patch(engine::Buffer& buffer, Region region, int layers, bool is_complex, int reach,
                   bool has_fine);
  void convert(const Part& part, const Traits& traits, const Patch& patch);
  void warp(const Patch& source, const Patch& target, const MotionField& motion, Carrier carrier);
  void filter(const Patch& patch, Plane values, Filter filter, float power);

  Device device_;
  engine::Queue& queue_;
  engine::Buffer samples_{queue_};
  engine::Buffer mask_{queue_};
  engine::Buffer planes_{queue_};
  engine::Buffer unmoved_{queue_};
  engine::Buffer pooled_{queue_};
  engine::Buffer nodes_{queue_};
  engine::Buffer kernel_{queue_};
};

}  // namespace wavefold::offsets
