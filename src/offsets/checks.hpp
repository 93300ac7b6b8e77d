#pragma once

// Checks of the images, and of what was found in them.

#include "wavefold/offsets.hpp"

namespace wavefold::offsets {

/// Throws unless it is an image, and warns if it seems to have fill that nobody has declared.
void check_image(const Image& image, std::string_view role, const WarningCallback& warning);

/// Whether complex samples are matched as such. It warns where magnitudes take their place at a cost.
bool stays_complex(const Image& reference, const Image& secondary, const Options& options,
                   const WarningCallback& warning);

/// Warns of windows whose classic variance is 0.
void warn_of_equal_windows(const Field& field, const WarningCallback& warning);

}  // namespace wavefold::offsets
