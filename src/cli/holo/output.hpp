#pragma once

#include "cli/holo/input.hpp"

namespace wavefold::cli {

/// The planes that a holography command writes, in the format that the name gives.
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
  };

  /// With no path the planes are dropped.
  HoloOutput(Job& job, const Path& path, Layout layout);

  /// Throws now if the path cannot be written, for a result whose size is not yet known.
  static void check(Job& job, const Path& path);

  /// Takes contiguous planes on the host, for the places `first`, `first + step` and so on in C order. Any
  /// thread may call it.
  void write(std::int64_t first, const Array& planes, std::int64_t step = 1);
  void commit();
  /// "Wrote out.npy (ZYX 3x64x64, complex64)".
  [[nodiscard]] std::string summary() const;
  /// `output`, `shape`, `axes`, `dtype` and `pitch`.
  [[nodiscard]] Json json() const;

 private:
  Path path_;
  Layout layout_;
  std::optional<io::Writer> image_;
  std::optional<io::HologramWriter> hologram_;
  std::optional<io::PendingFile> picture_;
  Array whole_;  ///< For the last two.
};

bool is_picture(const Path& path);
/// Of a result in this form, from an input of that type.
DType dtype_for(holography::Form form, DType input);
/// `planes` of the input's kind, with a size of their own.
HoloOutput::Layout layout_like(const HoloInput& input, std::int64_t planes, const Shape& size, DType dtype);
/// The form that a file can hold, unless one is given: for a picture or a TIFF the amplitude.
holography::Form form_for(const Path& output, std::optional<holography::Form> given);

}  // namespace wavefold::cli
