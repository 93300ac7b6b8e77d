#pragma once

// The fields on the sensor for a series of frames, with a fixed or a moving background.

#include "holography/recording.hpp"

namespace wavefold::holography {

struct FrameSource {
  std::int64_t count;
  /// What it gives lasts as long as `storage`.
  std::function<ArrayView(std::int64_t first, std::int64_t count, Array& storage)> read;

  static FrameSource of(const ArrayView& frames) {
    plane_size(frames.shape, "the frame");
    return {plane_count(frames.shape), [frames](std::int64_t first, std::int64_t count, Array& /*storage*/) {
              return planes_of(frames, first, count);
            }};
  }
  /// The stream must outlive it.
  static FrameSource of(const FrameStream& stream) {
    require(stream.count > 0, "there are no frames");
    return {stream.count, [&stream](std::int64_t first, std::int64_t count, Array& storage) {
              storage = stream.read(first, count);
              require(plane_count(storage.shape()) == count, "the stream gave {} for {}",
                      shape_text(storage.shape()), counted(count, "frame"));
              return ArrayView(storage);
            }};
  }
};

/// With a `window`, the background of a frame is the median of so many frames about it, each over its own
/// mean. Only those are held, and the frames must then be asked for singly and in order, on one processor.
template <class Real>
class SensorStream {
 public:
  SensorStream(const Recording<Real>& recording, FrameSource frames, int window)
      : recording_(recording), frames_(std::move(frames)), window_(window) {
    if (window == 0) return;
    require(window >= 3 && window <= frames_.count,
            "`moving_background` takes from 3 frames to all {} of them, not {}", frames_.count, window);
    require(recording.geometry() == Geometry::in_line,
            "`moving_background` needs in-line frames, but the geometry is {}",
            kGeometries.name(recording.geometry()));
  }

  [[nodiscard]] std::int64_t count() const { return frames_.count; }
  [[nodiscard]] bool is_sequential() const { return window_ > 0; }

  SensorFields<Real> at(const PlaneProcessor<Real>& processor, std::int64_t first, std::int64_t count) {
    if (window_ == 0) return recording_.fields_of(processor, read(processor, first, count));
    const std::int64_t end =
        std::clamp<std::int64_t>(first - window_ / 2, 0, frames_.count - window_) + window_;
    while (joined_ < end) slide(processor);
    const Divisor<Real> divisor(processor, processor.copy(median_), false);
    return recording_.fields_of(processor, relative(processor, first), &divisor);
  }

 private:
  [[nodiscard]] Measured<Real> read(const PlaneProcessor<Real>& processor, std::int64_t first,
                                    std::int64_t count) const {
    Array storage;
    const ArrayView frames = frames_.read(first, count, storage);
    require(recording_.geometry() == Geometry::field || !is_complex(frames.dtype),
            "a recorded frame is real, but this one is complex");
    const std::string name = count == 1 ? formatted("frame {}", first)
                                        : formatted("one of the frames {} to {}", first, first + count - 1);
    return recording_.corrected(processor, processor.copy(frames, name), name);
  }

  /// A frame over its mean.
  [[nodiscard]] Measured<Real> relative(const PlaneProcessor<Real>& processor, std::int64_t index) const {
    Measured<Real> frame = read(processor, index, 1);
    const Summary& own = frame.summaries[0];
    processor.scale(frame.planes, {own.re > 0 ? own.count / own.re : 0});
    return frame;
  }

  void slide(const PlaneProcessor<Real>& processor) {
    const Pair size = recording_.frame_size();
    if (joined_ == 0) {
      median_ = processor.make(1, size);
      sorted_ = processor.filled(size, INFINITY, ceil_div(window_, 2), INFINITY);
    }
    const Fields<Real> leaving =
        joined_ < window_ ? Fields<Real>{} : relative(processor, joined_ - window_).planes;
    const Fields<Real> joining = relative(processor, joined_++).planes;
    processor.queue().each(median_.batch(),
                           SlideMedian<Real>{median_.data(), &sorted_.data()->re, window_,
                                             median_.batch().voxels(), leaving.data(), joining.data()});
  }

  const Recording<Real>& recording_;
  FrameSource frames_;
  int window_;
  std::int64_t joined_ = 0;
  Fields<Real> sorted_;  ///< Room for `window_` real planes.
  Fields<Real> median_;
};

}  // namespace wavefold::holography
