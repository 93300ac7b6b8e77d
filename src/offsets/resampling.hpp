#pragma once

// Images on another grid, as streams.

#include "offsets/motion.hpp"

namespace wavefold::offsets {

/// Gives a motion that covers a region of the new grid. Any thread may call it.
using MotionFinder = std::function<std::shared_ptr<const MotionField>(Region region)>;

/// From the reference's grid to the secondary's. Throws unless the field is regular and has a valid window.
std::shared_ptr<const MotionField> motion_of(const Field& field);

/// The image's value at p + motion(p) for each pixel p of a grid of `size`, and NaN where it has no data.
/// `stretch` is the image's pixels to one of the new grid's; real images that are finer are smoothed first.
/// If it `keeps_phase`, an image whose phase cannot be known is refused.
Source resampled(const Image& image, Pair size, MotionFinder find_motion, double stretch, bool keeps_phase,
                 const Execution& execution);

}  // namespace wavefold::offsets
