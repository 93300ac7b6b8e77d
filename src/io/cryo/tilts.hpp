#pragma once

// The readers behind `read_tilts`.

#include "io/file.hpp"
#include "wavefold/cryo_files.hpp"

namespace wavefold::io {

/// RELION's list of tomograms, one series' file, or STOPGAP's wedge list.
TiltFile read_star_tilts(const Path& path, const std::string& series);

/// Throws unless the text is a number. `what` is for the message.
double tilt_number(std::string_view text, std::string_view what, const Path& path);

}  // namespace wavefold::io
