#pragma once

// Fourier shell correlation, which for 2D images is ring correlation.

#include <optional>
#include <vector>

#include "wavefold/array.hpp"

namespace wavefold::compare {

/// How the stored half of a spectrum is weighted.
enum class Counting : std::uint8_t {
  full,    ///< As the whole sphere.
  relion,  ///< Each stored coefficient once.
  eman,    ///< EMAN2's weights and frequencies.
};

inline constexpr Choices<Counting, 3> kCountings{
    {{{"full", Counting::full}, {"relion", Counting::relion}, {"eman", Counting::eman}}}};

/// Where a curve falls below a level. Lengths are in voxels, and infinite if the first shell is below.
struct Resolution {
  int shell = 0;                          ///< The last one before the first crossing.
  double at_shell = 0;                    ///< That shell's: RELION's figure.
  double interpolated = 0;                ///< The crossing's, linear in frequency.
  bool crosses = true;                    ///< If not, the curve is limited by the Nyquist frequency.
  std::optional<double> last_crossing{};  ///< If the curve recovers: that of the last shell above the level.
};

struct Curve {
  std::vector<double> frequency;  ///< In cycles per voxel.
  std::vector<double> correlation;
  std::vector<double> count;       ///< The sum of the weights.
  std::vector<double> full_count;  ///< That of the whole sphere.

  [[nodiscard]] Resolution resolution(double level = 0.143) const;
  /// With a level for each shell.
  [[nodiscard]] Resolution resolution(const std::vector<double>& levels) const;
  /// The half-bit levels for a particle with a symmetry of this order, whose diameter is `filling` of the
  /// box.
  [[nodiscard]] std::vector<double> half_bit(int symmetry_order = 1,
                                             std::optional<double> filling = {}) const;
};

struct FscOptions {
  Counting counting = Counting::full;
  double width = 1;  ///< Of a shell, in steps of the shortest axis.
};

void declare(OptionTable& table, FscOptions& options);

/// No mean is removed, and nothing is windowed or padded. A shell without power has the correlation 0.
Curve fsc(const ArrayView& a, const ArrayView& b, const FscOptions& options = {},
          const Execution& execution = {});

}  // namespace wavefold::compare
