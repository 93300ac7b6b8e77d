#include "holography/focus_course.hpp"

#include "holography/propagator.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

template <class Real>
FocusFinder<Real>::FocusFinder(const Recording<Real>& recording, const ReconstructOptions& options)
    : recording_(recording),
      options_(options),
      range_(range_of(options.interval, options.optics)),
      search_(make_search(is_in_line())) {}

template <class Real>
ToneSearch<Real> FocusFinder<Real>::make_search(bool is_in_line) const {
  return {recording_.field_size(), options_.optics,
          recording_.radius() / std::max(frame_pitch().row, frame_pitch().col), is_in_line};
}

template <class Real>
RowCol<double> FocusFinder<Real>::frame_pitch() const {
  const auto [rows, columns] = recording_.field_size();
  return {options_.optics.pitch.row * rows / recording_.frame_size().row,
          options_.optics.pitch.col * columns / recording_.frame_size().col};
}

template <class Real>
Fields<Real> FocusFinder<Real>::images_of(const PlaneProcessor<Real>& processor,
                                          const Fields<Real>& fields) const {
  Fields<Real> images = search_.reduced(processor, fields, search_.is_in_line());
  surround_.fade(processor, images);
  return images;
}

template <class Real>
auto FocusFinder<Real>::start(const PlaneProcessor<Real>& processor, const Fields<Real>& field,
                              const DepthRange& range) -> Course {
  const auto search = [&] {
    const Fields<Real> image = images_of(processor, field);
    Course course;
    look_into(processor, image, search_.tones(processor, image, range)[0], range, course);
    return course;
  };
  if (recording_.geometry() == Geometry::field) {
    // A field with no phase at all is the root of an in-line frame, unless it is an object in focus.
    if (const Summary own = processor.summarize(field); own.re == own.amplitude) {
      search_ = make_search(true);
      if (Course course = search(); course.verdict == Verdict::found) return course;
    }
    if (search_.is_in_line()) search_ = make_search(false);
  } else if (!is_in_line()) {
    surround_ = {processor, search_.reduced(processor, field, false)};
    if (surround_) {
      if (Course course = search(); course.verdict == Verdict::found) return course;
    }
    surround_ = {};
  }
  return search();
}

template <class Real>
auto FocusFinder<Real>::clues(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const
    -> Clues {
  const Fields<Real> images = images_of(processor, fields);
  return {images, search_.tones(processor, images, range_)};
}

template <class Real>
void FocusFinder<Real>::look_into(const PlaneProcessor<Real>& processor, const Fields<Real>& image,
                                  const Tone& tone, const DepthRange& range, Course& course) const {
  const Focus focus = search_.settle(processor, image, tone, range);
  const auto distance = [&](const Focus& other) { return std::abs(other.depth - focus.depth); };
  const auto rival = std::ranges::min_element(tone.rivals, {}, distance);
  course.is_rival = rival != tone.rivals.end() && distance(*rival) < distance(tone.focus);
  course.tone.reset();
  if (tone.voters > 0) course.tone = course.is_rival ? rival->depth : tone.focus.depth;
  course.verdict = focus.verdict;
  const bool is_first = course.first.verdict == Verdict::none;
  if (is_first) course.first = from_collimated(focus, options_.optics);
  if (is_first ||
      (focus.verdict == Verdict::found && std::abs(focus.depth - course.depth) > focus.depth_of_field / 10))
    course.depth = focus.depth;
}

template <class Real>
void FocusFinder<Real>::follow(const PlaneProcessor<Real>& processor, const Clues& clues, Course& course,
                               std::span<double> depths, std::span<Verdict> verdicts) const {
  const auto stays = [&](const Focus& own) {
    return course.tone && std::abs(own.depth - *course.tone) <= own.depth_of_field / 10;
  };
  for (int item = 0; item < clues.images.items; ++item) {
    const Tone& tone = clues.tones[item];
    // Judging a tone takes many images. That is done once it has moved, and in a series that has no tones.
    const bool is_empty = tone.voters == 0 && course.tone;
    const bool is_known = tone.voters > 0 &&
                          (stays(tone.focus) || (course.is_rival && std::ranges::any_of(tone.rivals, stays)));
    if (!is_empty && !is_known) look_into(processor, clues.images.item(item), tone, range_, course);
    depths[item] = from_collimated(course.depth, options_.optics);
    verdicts[item] = is_empty ? Verdict::none : course.verdict;
  }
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
