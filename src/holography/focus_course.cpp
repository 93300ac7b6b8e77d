#include "holography/focus_course.hpp"

#include "holography/propagator.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

template <class Real>
FocusFinder<Real>::FocusFinder(const Recording<Real>& recording, const ReconstructOptions& options)
    : recording_(recording),
      options_(options),
      range_(range_of(options.interval, options.optics)),
      search_(recording.field_size(), options.optics,
              recording.radius() / std::max(frame_pitch().row, frame_pitch().col), is_in_line()) {}

template <class Real>
RowCol<double> FocusFinder<Real>::frame_pitch() const {
  const auto [rows, columns] = recording_.field_size();
  return {options_.optics.pitch.row * rows / recording_.frame_size().row,
          options_.optics.pitch.col * columns / recording_.frame_size().col};
}

template <class Real>
auto FocusFinder<Real>::start(const PlaneProcessor<Real>& processor, const Fields<Real>& field,
                              const DepthRange& range) const -> Course {
  const Fields<Real> image = search_.reduced(processor, field, is_in_line());
  const Tone tone = search_.tones(processor, image, range)[0];
  const Focus focus = search_.settle(processor, image, tone, range);
  return {from_collimated(focus, options_.optics), focus.depth, tone.focus.depth};
}

template <class Real>
auto FocusFinder<Real>::clues(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const
    -> Clues {
  const Fields<Real> images = search_.reduced(processor, fields, is_in_line());
  return {images, search_.tones(processor, images, range_)};
}

template <class Real>
std::vector<double> FocusFinder<Real>::follow(const PlaneProcessor<Real>& processor, const Clues& clues,
                                              Course& course) const {
  std::vector<double> depths;
  for (const Tone& tone : clues.tones) {
    const bool is_first = course.first.verdict == Verdict::none;
    const double least = tone.focus.depth_of_field / 10;
    // Checking a tone takes many images, so that is done only once it has moved.
    if (is_first || (tone.voters > 0 && std::abs(tone.focus.depth - course.tone) > least)) {
      const Focus focus =
          search_.settle(processor, clues.images.item(static_cast<int>(depths.size())), tone, range_);
      course.tone = tone.focus.depth;
      if (is_first) course.first = from_collimated(focus, options_.optics);
      if (is_first || (focus.verdict == Verdict::found && std::abs(focus.depth - course.depth) > least))
        course.depth = focus.depth;
    }
    depths.push_back(from_collimated(course.depth, options_.optics));
  }
  return depths;
}

template <class Real>
Interval FocusFinder<Real>::usual_interval() const {
  // An in-line hologram is sharp on the sensor too, and the same on both sides of it.
  constexpr double kNearest = 1.0 / 40;
  const Optics& optics = options_.optics;
  const double reach = reach_of({frame_pitch(), optics.wavelength, optics.index}, recording_.frame_size());
  const double farthest = from_collimated(reach, optics);
  return {is_in_line() || optics.source_distance ? kNearest * farthest : -reach, farthest};
}

// In the field's pixels. By default a sideband's is clear of the border.
template <class Real>
std::optional<Box> FocusFinder<Real>::scored_region() const {
  const Pair frame = recording_.frame_size();
  const Pair field = recording_.field_size();
  if (options_.focus.roi) require_region(*options_.focus.roi, frame);
  if (!options_.focus.roi && !recording_.wave()) return {};
  const auto margin =
      std::min<std::int64_t>(std::llround(2 / recording_.radius()), std::min(frame.row, frame.col) / 8);
  Box box =
      options_.focus.roi.value_or(Box{{margin, margin}, {frame.row - 2 * margin, frame.col - 2 * margin}});
  const std::array finer{1.0 * field.row / frame.row, 1.0 * field.col / frame.col};
  for (int axis = 0; axis < 2; ++axis) {
    const auto place = [&](std::int64_t own) { return std::llround(static_cast<double>(own) * finer[axis]); };
    box.shape[axis] = place(box.origin[axis] + box.shape[axis]) - place(box.origin[axis]);
    box.origin[axis] = place(box.origin[axis]);
  }
  return box;
}

template <class Real>
Focus FocusFinder<Real>::scan(const PlaneProcessor<Real>& processor, Fields<Real> field,
                              const WarningCallback& warning, const ProgressCallback& progress) const {
  FocusOptions focus = options_.focus;
  focus.roi = scored_region();
  const bool is_open = !options_.interval;
  Focus found = find_focus(processor, std::move(field), options_.interval.value_or(usual_interval()),
                           options_.optics, focus, is_open && is_in_line(), warning, progress);
  if (is_open && std::abs(found.depth) < (found.depths[1] - found.depths[0]) / 2) {
    found.verdict = Verdict::uncertain;
    warn(warning,
         "the best depth is the sensor's own plane, on which a score can lock; unless the object was in "
         "focus, give a background, another metric, or an interval clear of 0");
  }
  return found;
}

template class FocusFinder<float>;
template class FocusFinder<double>;

}  // namespace wavefold::holography
