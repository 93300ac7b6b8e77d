#pragma once

#include <string>

#include "workflows/offsets/result.hpp"

namespace wavefold::workflows {

/// Arrows over the reference, and beside them maps of both components and of their quality, as SVG.
std::string offsets_figure(const std::string& title, const OffsetResult& result, const Source& reference);

}  // namespace wavefold::workflows
