#pragma once

#include "workflows/compare/maps.hpp"

namespace wavefold::workflows {

/// The template of a search and its mask, at the tomograms' pixel size.
struct TemplateFile {
  Array particle;
  Array mask;          ///< If there is one.
  std::string origin;  ///< How it was made, unless it is used as it came.

  /// From a map or an atomic model. A tomogram, if there is one, must have been opened through `maps`.
  TemplateFile(Job& job, Maps& maps, const MapFile* tomogram, const Input& input, const Input& mask_input,
               std::optional<ArrayView> given_mask);
};

}  // namespace wavefold::workflows
