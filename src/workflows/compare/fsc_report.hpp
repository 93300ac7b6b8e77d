#pragma once

// A shell correlation as people and programs read it.

#include "workflows/compare/maps.hpp"

namespace wavefold::workflows {

struct FscReport {
  compare::Postprocessed result{};  ///< A plain curve is both `unmasked` and `corrected`.
  std::optional<double> pixel_size{};
  std::array<Path, 2> halves{};
  std::string mask_name{};
  std::string symmetry = "C1";
  std::optional<double> filling{};  ///< The particle's diameter over the box's.
  bool has_rings = false;

  [[nodiscard]] Json json() const;
  /// With tabs between the columns, and their names in the first line.
  [[nodiscard]] std::string table() const;
  [[nodiscard]] std::string summary() const;
  /// As `relion_postprocess` writes it.
  [[nodiscard]] std::string star() const;
  /// For deposition at the EMDB.
  [[nodiscard]] std::string xml() const;
  /// `truth` is drawn too if there is one.
  [[nodiscard]] std::string svg(const std::vector<double>& truth = {}) const;

 private:
  [[nodiscard]] bool is_masked() const { return result.mask.size() > 0; }
  [[nodiscard]] std::vector<double> half_bit() const;
  [[nodiscard]] std::vector<double> frequencies() const;
  [[nodiscard]] std::string length_text(double voxels) const;
  [[nodiscard]] std::vector<std::pair<std::string, compare::Resolution>> resolutions(
      const compare::Curve& curve) const;
};

}  // namespace wavefold::workflows
