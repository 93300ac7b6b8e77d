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
  std::optional<double> depth{};  ///< By default it is found in the first frame.
  /// For that. By default as far as the field can be propagated: on both sides, but in line only upstream.
  std::optional<Interval> interval{};
  FocusOptions focus{};  ///< Its region is in the frame's pixels, and its propagation serves the result too.
  /// For `in_line`. Without them the phase is not the object's, and is left wrapped. They propagate
  /// without padding, by the angular spectrum.
  int twin_iterations = 0;
  bool unwrap = true;
  std::optional<FlattenOptions> flatten{};  ///< Its mask has the frame's size.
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
};

struct Reconstruction {
  Array amplitude;
  Array phase;
  std::int64_t residues;  ///< Of all frames.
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
  /// `frames` is one frame or a stack; the first settles the geometry, the carrier, the depth and the
  /// precision.
  Reconstructor(const ArrayView& frames, const ReconstructOptions& options, const Execution& execution = {},
                const ProgressCallback& progress = {});
  Reconstructor(Reconstructor&&) noexcept;
  Reconstructor& operator=(Reconstructor&&) noexcept;
  ~Reconstructor();

  [[nodiscard]] const Setting& setting() const;
  Reconstruction run(const ArrayView& frames, const ProgressCallback& progress = {});
  /// Gives the number of residues.
  std::int64_t run(const FrameStream& stream, const ProgressCallback& progress = {});

  class Work;

 private:
  std::unique_ptr<Work> work_;
};

struct RecordedField {
  Array field;
  Geometry geometry;
  std::optional<RowCol<double>> carrier;
};

/// The complex field on the sensor that a `Reconstructor` starts from.
RecordedField recorded_field(const ArrayView& frames, Geometry geometry = Geometry::automatic,
                             const Sideband& sideband = {}, const Background& background = {},
                             const Execution& execution = {});

}  // namespace wavefold::holography
