#pragma once

#include "workflows/holography/input.hpp"

namespace wavefold::workflows::holo {

/// The planes that a job writes, in the format that the name gives.
class HoloOutput {
 public:
  struct Layout {
    Shape shape;
    std::string axes;  ///< Ending in YX.
    DType dtype;
    std::optional<RowCol<double>> pitch{};
    std::vector<double> wavelengths{};
    std::vector<std::string> channel_names{};
    bool has_further_optics = false;
    double frame_interval = 0;
    io::OhcAxis ohc_x = io::OhcAxis::rows;
    bool may_have_gaps = false;  ///< Else NaN is refused.
  };

  /// With no path the planes go into the report.
  HoloOutput(Job& job, const Path& path, Layout layout);

  /// Throws now if the path cannot be written, for a result whose size is not yet known.
  static void check(Job& job, const Path& path);

  /// Takes contiguous planes on the host, for the places `first`, `first + step` and so on in C order. Any
  /// thread may call it.
  void write(std::int64_t first, const Array& planes, std::int64_t step = 1);
  void commit() { writer_.commit(); }
  /// "Wrote out.npy (ZYX 3x64x64, complex64)".
  [[nodiscard]] std::string summary() const;
  /// `output`, `shape`, `axes`, `dtype` and `pitch`.
  [[nodiscard]] Json json() const;

 private:
  io::Writer start(Job& job);

  Path path_;
  std::vector<Path> files_;
  Layout layout_;
  io::Writer writer_;
};

/// Of a result in this form, from an input of that type.
DType dtype_for(holography::Form form, DType input);
/// `planes` of the input's kind, with a size of their own.
HoloOutput::Layout layout_like(const HoloInput& input, std::int64_t planes, const Shape& size, DType dtype);
/// The form that a file can hold, unless one is given: for a picture or a TIFF the amplitude.
holography::Form form_for(const Path& output, std::optional<holography::Form> given);

}  // namespace wavefold::workflows::holo
