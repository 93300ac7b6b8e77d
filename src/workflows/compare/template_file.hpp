#pragma once

#include "workflows/compare/maps.hpp"

namespace wavefold::workflows {

/// The template of a search and its mask, at the tomograms' pixel size.
struct TemplateFile {
  Array particle;
  Array mask;          ///< If there is one.
  std::string origin;  ///< How it was made, unless it is used as it came.

  /// From a map or an atomic model. The tomograms must have been opened through `maps`.
  TemplateFile(Job& job, Maps& maps, const MatchOptions& options);
};

}  // namespace wavefold::workflows
