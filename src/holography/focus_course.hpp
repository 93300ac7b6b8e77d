#pragma once

// The depth of a reconstruction: how it is found in the first frame, and how it follows a series.

#include "holography/recording.hpp"
#include "holography/tone_search.hpp"

namespace wavefold::holography {

/// The search for the focus in the fields of one recording, on any processor. It holds both of its arguments.
template <class Real>
class FocusFinder {
 public:
  /// The options' pitch is the field's.
  FocusFinder(const Recording<Real>& recording, const ReconstructOptions& options);

  /// Where a series stands. Its depths are those of a collimated beam.
  struct Course {
    Focus first{};  ///< In the optics' own depths.
    double depth = 0;
    double tone = 0;  ///< The last that was looked into.
  };
  /// What can be found out about frames before their turn.
  struct Clues {
    Fields<Real> images;
    std::vector<Tone> tones;
  };

  [[nodiscard]] const DepthRange& range() const { return range_; }
  /// By the tone, within `range`.
  [[nodiscard]] Course start(const PlaneProcessor<Real>& processor, const Fields<Real>& field,
                             const DepthRange& range) const;
  /// By a named metric. The field is spent.
  [[nodiscard]] Focus scan(const PlaneProcessor<Real>& processor, Fields<Real> field,
                           const WarningCallback& warning, const ProgressCallback& progress) const;
  [[nodiscard]] Clues clues(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const;
  /// Takes the next frames, and gives their depths. It moves only to a focus that is found over a tenth of
  /// the depth of field away.
  std::vector<double> follow(const PlaneProcessor<Real>& processor, const Clues& clues, Course& course) const;

 private:
  [[nodiscard]] bool is_in_line() const { return recording_.geometry() == Geometry::in_line; }
  [[nodiscard]] RowCol<double> frame_pitch() const;
  [[nodiscard]] Interval usual_interval() const;
  [[nodiscard]] std::optional<Box> scored_region() const;

  const Recording<Real>& recording_;
  const ReconstructOptions& options_;
  DepthRange range_;
  ToneSearch<Real> search_;
};

extern template class FocusFinder<float>;
extern template class FocusFinder<double>;

}  // namespace wavefold::holography
