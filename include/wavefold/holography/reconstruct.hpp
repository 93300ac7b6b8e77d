#pragma once

// From recorded frames to the focused amplitude and the unwrapped phase.

#include <functional>
#include <memory>

#include "wavefold/holography/focus.hpp"
#include "wavefold/holography/phase.hpp"
#include "wavefold/holography/recording.hpp"

namespace wavefold::holography {

enum class Geometry : std::uint8_t {
  /// `field` for complex frames, `off_axis` if a sideband stands out or is described, and else `in_line`.
  automatic,
  off_axis,
  in_line,  ///< The field is the root of the frame over its background, or over the first frame's mean.
  field,    ///< The frames are fields already.
};

inline constexpr Choices<Geometry, 4> kGeometries{{{{"auto", Geometry::automatic},
                                                    {"off_axis", Geometry::off_axis},
                                                    {"in_line", Geometry::in_line},
                                                    {"field", Geometry::field}}}};

struct ReconstructOptions {
  Optics optics{};
  Geometry geometry = Geometry::automatic;
  Background background{};
  Sideband sideband{};
  std::optional<double> depth{};       ///< By default it is found.
  std::optional<Interval> interval{};  ///< Limits that search.
  FocusOptions focus{};  ///< Its region is in the frame's pixels, and its propagation serves the result too.
  /// For `in_line`. Without them the phase is not the object's, and is left wrapped. They propagate
  /// without padding, by the angular spectrum.
  int twin_iterations = 0;
  bool unwrap = true;
  std::optional<FlattenOptions> flatten{};  ///< Its mask has the frame's size.
  UnwrapMethod unwrap_method = UnwrapMethod::robust;
  bool refocus = true;  ///< The depth follows a series, unless it is given or found by a scan.
  /// For `in_line`: each frame's background is the median of so many frames about it.
  int moving_background = 0;
  /// The depth of each frame of one in-line stack, which together give one result.
  std::vector<double> heights{};
  bool single_fft = false;  ///< In place of the propagation's model. It needs the depth.
};

void declare(OptionTable& table, ReconstructOptions& options);

/// What was settled on the first frame.
struct Setting {
  Geometry geometry;
  std::optional<RowCol<double>> carrier;
  Focus focus;           ///< Without a scan if the depth was given.
  Shape shape;           ///< Of each result.
  RowCol<double> pitch;  ///< Of each result.
  bool is_unwrapped;
  Device device;
  /// The quadric that was taken out: terms y, x, y^2, xy and x^2 in radians, with pixels counted from the
  /// middle. The carrier holds the first two, so they are 0.
  std::optional<std::array<double, 5>> aberration{};
  bool conjugate = false;   ///< The sideband is the opposite of the one that was found or given.
  bool has_mosaic = false;  ///< The four pixels of the sensor's cell are evened out.
  double radius = 0;        ///< Of the sideband.
};

/// Both are NaN where nothing was measured, as where the background is dark.
struct Reconstruction {
  Array amplitude;
  Array phase;
  std::int64_t residues;  ///< Of all frames.
};

/// What else a run finds.
struct Series {
  Focus focus{};                    ///< The first that any frame had.
  std::vector<double> depths{};     ///< Of each frame.
  std::vector<Verdict> verdicts{};  ///< Of each frame's own focus. Unless it is found, the depth is held.
  std::int64_t unmeasured = 0;      ///< The pixels that are NaN, in all frames.
};

/// Frames that are read and written a few at a time, in any order and from several threads at once.
struct FrameStream {
  std::int64_t count;
  std::function<Array(std::int64_t first, std::int64_t count)> read;  ///< Gives [n, y, x].
  std::function<void(std::int64_t first, const Reconstruction& part)> write;
};

/// A plan for frames of one shape and set-up. On a GPU, transfers overlap the work. One thread uses it at a
/// time.
class Reconstructor {
 public:
  /// `frames` is one frame or a stack; the first that is lit settles the geometry, the carrier and the
  /// precision, and the first with an object the sideband and the depth.
  Reconstructor(const ArrayView& frames, const ReconstructOptions& options, const Execution& execution = {},
                const ProgressCallback& progress = {});
  /// It only reads the stream.
  Reconstructor(const FrameStream& stream, const ReconstructOptions& options, const Execution& execution = {},
                const ProgressCallback& progress = {});
  Reconstructor(Reconstructor&&) noexcept;
  Reconstructor& operator=(Reconstructor&&) noexcept;
  ~Reconstructor();

  [[nodiscard]] const Setting& setting() const;
  /// Each run is a series of its own, whose depth and phase are continuous.
  Reconstruction run(const ArrayView& frames, const ProgressCallback& progress = {},
                     Series* series = nullptr);
  /// Gives the number of residues.
  std::int64_t run(const FrameStream& stream, const ProgressCallback& progress = {},
                   Series* series = nullptr);
  /// The complex fields on the sensor that a run starts from, as [n, y, x], with a fixed background.
  Array sensor_fields(const ArrayView& frames);

  class Work;

 private:
  std::unique_ptr<Work> work_;
};

}  // namespace wavefold::holography
