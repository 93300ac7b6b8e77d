#pragma once

// The depth of a reconstruction: how it is found in the first frame, and how it follows a series.

#include "holography/recording.hpp"
#include "holography/surround.hpp"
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
    Focus first{.verdict = Verdict::none};  ///< In the optics' own depths.
    double depth = 0;
    std::optional<double> tone{};     ///< The last that was looked into.
    bool is_rival = false;            ///< That tone was not its frame's winner.
    Verdict verdict = Verdict::none;  ///< On that frame.
  };
  /// What can be found out about frames before their turn.
  struct Clues {
    Fields<Real> images;
    std::vector<Tone> tones;
  };

  [[nodiscard]] const DepthRange& range() const { return range_; }
  /// By the tone, within `range`. This field settles how the later ones are searched.
  [[nodiscard]] Course start(const PlaneProcessor<Real>& processor, const Fields<Real>& field,
                             const DepthRange& range);
  /// By a named metric. The field is spent.
  [[nodiscard]] Focus scan(const PlaneProcessor<Real>& processor, Fields<Real> field,
                           const WarningCallback& warning, const ProgressCallback& progress) const;
  [[nodiscard]] Clues clues(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const;
  /// Takes the next frames, and gives their depths and verdicts. It moves only to a focus that is found over
  /// a tenth of the depth of field away.
  void follow(const PlaneProcessor<Real>& processor, const Clues& clues, Course& course,
              std::span<double> depths, std::span<Verdict> verdicts) const;

 private:
  [[nodiscard]] bool is_in_line() const { return recording_.geometry() == Geometry::in_line; }
  [[nodiscard]] ToneSearch<Real> make_search(bool is_in_line) const;
  [[nodiscard]] Fields<Real> images_of(const PlaneProcessor<Real>& processor,
                                       const Fields<Real>& fields) const;
  /// Judges one image's tone, and moves the course by it.
  void look_into(const PlaneProcessor<Real>& processor, const Fields<Real>& image, const Tone& tone,
                 const DepthRange& range, Course& course) const;
  [[nodiscard]] RowCol<double> frame_pitch() const;
  [[nodiscard]] Interval usual_interval() const;
  [[nodiscard]] std::optional<Box> scored_region() const;

  const Recording<Real>& recording_;
  const ReconstructOptions& options_;
  DepthRange range_;
  ToneSearch<Real> search_;
  Surround<Real> surround_;
};

extern template class FocusFinder<float>;
extern template class FocusFinder<double>;

}  // namespace wavefold::holography
