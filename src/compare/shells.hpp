#pragma once

#include <span>

#include "compare/volume_processor.hpp"

namespace wavefold::compare {

struct ShellSums {
  double ab;
  double aa;
  double bb;
  double count;
  double full_count;
};

/// The shells of one grid.
class Shells {
 public:
  Shells(Extent size, const FscOptions& options);

  [[nodiscard]] int count() const { return count_; }
  /// The sums of each item's shells, item after item.
  [[nodiscard]] std::vector<ShellSums> sums(const VolumeProcessor& processor, const Bin* a, const Bin* b,
                                            int items = 1, bool wants_amplitude = false) const;
  /// The same from two maps, in float32. A level would cost their transforms digits, so it is left out of
  /// those.
  [[nodiscard]] std::vector<ShellSums> sums_of_maps(const VolumeProcessor& processor, const Resident& a,
                                                    const Resident& b) const;
  [[nodiscard]] std::vector<double> mean_amplitudes(const VolumeProcessor& processor,
                                                    const Bin* spectrum) const;
  [[nodiscard]] Curve curve(std::span<const ShellSums> sums) const;

 private:
  Counting counting_;
  int count_;
  double step_;  ///< In cycles per voxel.
  Frequencies in_shells_;
};

/// Randomises the phases of two volumes from a shell on. Their spectra are destroyed.
void randomize(const VolumeProcessor& processor, Batch halves, Bin* spectra, float* volumes, int from,
               std::uint64_t seed);

/// (masked - randomized) / (1 - randomized), from two shells after the first that was randomised.
std::vector<double> corrected_for_mask(std::vector<double> masked, const std::vector<double>& randomized,
                                       int from);

/// sqrt(2 C / (1 + C)) for each shell, and 0 from the first without signal.
std::vector<float> fsc_weights(const std::vector<double>& correlation);

/// `sharpen` for a map on the workbench whose values are in this unit. It leaves the result in its place.
Sharpened sharpen_in_place(const VolumeProcessor& processor, float* map, Extent size, double unit,
                           const std::vector<double>& correlation, double pixel_size,
                           const SharpenOptions& options, const WarningCallback& warning);

}  // namespace wavefold::compare
