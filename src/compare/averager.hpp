#pragma once

// Summing particles in the reference's frame, with the weights that say what each has measured.

#include "compare/volume_processor.hpp"

namespace wavefold::compare {

/// What a particle has measured, on the stored half: the filter without its band, times its own weights.
class MeasuredWeights {
 public:
  MeasuredWeights(const Particles& particles, Filter filter);

  /// Particles with the same weights get the same array.
  const Array& of(std::int64_t index);
  /// Whether the last one's data has been multiplied by its CTF, so that those weights are its square.
  [[nodiscard]] bool is_premultiplied() const { return own_.is_premultiplied; }

 private:
  const Particles& particles_;
  Array common_;
  Particles::Weights own_;
  Array product_;
};

class Averager {
 public:
  struct Sums {
    Scratch<float> data;
    Scratch<float> coverage;  ///< On the stored half of the spectrum.
    double backgrounds = 0;
    int count = 0;
  };

  /// It ignores the filter's band.
  Averager(const Particles& particles, const AverageOptions& options, const Execution& execution);

  [[nodiscard]] Sums empty() const { return {processor_.zeros(one_), processor_.zeros(one_.half())}; }
  void add(Sums& sums, std::int64_t index, const Pose& pose);
  /// A copy without a particle that was added.
  [[nodiscard]] Sums without(const Sums& sums, std::int64_t index, const Pose& pose);
  [[nodiscard]] Array mean(const Sums& sums, Device home) const;

 private:
  static constexpr int kMargin = 6;  // over which a spline's ringing dies away

  void take_weights(std::int64_t index);
  Scratch<float> spline_of(const Resident& particle, const std::string& name, Sums& sums) const;
  [[nodiscard]] Pullback between_spectra(Matrix rotation) const;

  const Particles& particles_;
  std::vector<Matrix> group_;
  /// Weights that fall off are applied once more, as in a Wiener filter: sum W F / sum W^2. A wedge or a
  /// `weight` only divides: sum sign(W) F / sum |W|.
  bool is_wiener_;
  double floor_;
  MeasuredWeights measured_;
  VolumeProcessor processor_;
  Extent size_ = extent_of(particles_.shape);
  Batch one_{1, size_};
  Extent grid_;
  Scratch<float> sphere_;
  Array weights_;            ///< Those that the next two were made from.
  Scratch<float> coverage_;  ///< Centred, and with a border.
  Scratch<float> factors_;   ///< For the particle's spectrum, unless they are 1.
};

}  // namespace wavefold::compare
