#pragma once

#include "compare/volume_processor.hpp"

namespace wavefold::compare {

/// The mean power spectrum of some boxes of the data, under a window that keeps their faces out of it.
class PowerSpectrum {
 public:
  PowerSpectrum(const Shape& box, int threads, Device device = Device::cpu());

  /// A part that is smaller than the box is padded.
  void add(const ArrayView& part, std::string_view name = "the volume");
  void clear();

  /// Over the frequencies above the band's lower limit and up to its upper one.
  [[nodiscard]] double mean_in(Band band) const;

  /// Warns if the power lies where the opposite tilts, or tilts about another axis, would have put it.
  void check(TiltRange range, const WarningCallback& warning) const;

  /// 1 / the root of the radial power over what was measured, on the stored half, and 0 at its centre. Data
  /// of this variance, once divided by its root and so filtered, has a variance of about 1.
  [[nodiscard]] Array whitening(const std::optional<TiltRange>& range, double variance) const;

 private:
  /// Lower frequencies leak across a wedge's edges.
  static constexpr double kLowest = 0.15;

  /// Over the bins for which `holds(index, frequency)`, short of the Nyquist limit. NaN if there are none.
  template <class Test>
  [[nodiscard]] double mean_where(const Test& holds) const;
  [[nodiscard]] bool has_other_axes(TiltRange range, const WarningCallback& warning) const;
  void check_sign(TiltRange range, const WarningCallback& warning) const;

  Shape shape_;
  Batch batch_;
  VolumeProcessor processor_;
  Scratch<float> window_;
  std::vector<double> power_;  ///< Summed over the boxes, per unit of the window's power.
  int boxes_ = 0;
};

/// Up to `most` boxes along each axis, spread evenly over a region and cut down to it.
std::vector<Box> spread_boxes(const Box& region, const Shape& shape, int most);

/// Only such a range has a sign that can be wrong.
inline bool is_lopsided(const std::optional<TiltRange>& range) {
  return range && std::abs(range->low + range->high) > 3;
}

/// Checks the range of tilts against the first particles.
void check_tilts(const Particles& particles, const Filter& filter, const Execution& execution);

}  // namespace wavefold::compare
