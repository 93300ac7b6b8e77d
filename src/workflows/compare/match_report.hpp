#pragma once

// What a job of matching says and draws.

#include "workflows/compare/pick_table.hpp"
#include "workflows/compare/template_file.hpp"

namespace wavefold::workflows {

/// Adds a row: the picks on the tomogram and on its scores, and the candidates' scores with the cut-off.
void draw_search(Figure& figure, const SearchedTomogram& tomogram, const Source& score, const Maps& maps);

Report report_of_matching(Job& job, std::span<const SearchedTomogram> tomograms, const TemplateFile& particle,
                          std::optional<double> pixel_size);

}  // namespace wavefold::workflows
