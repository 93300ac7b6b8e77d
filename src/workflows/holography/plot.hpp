#pragma once

#include "workflows/holography/input.hpp"

namespace wavefold::workflows::holo {

/// A field's amplitude and phase side by side, and the focus curve if there is one.
struct HoloFigure {
  std::string title;
  Array amplitude;  ///< Its first plane is drawn.
  Array phase{};
  bool is_wrapped = true;
  std::optional<RowCol<double>> pitch{};
  holography::Focus focus{};
  std::string metric{};
  std::string first_label = "Amplitude";
  Array spectrum{};  ///< A frame's log power, with the zero frequency in the middle.
  RowCol<double> carrier{};
  double radius = 0;

  /// Of the first of some planes. A real one is drawn as it is.
  static HoloFigure of(std::string title, const Array& planes, std::optional<RowCol<double>> pitch);
  /// With its sideband, if the frame is off axis.
  void add_spectrum(const Array& frame, const holography::Setting& setting);
  [[nodiscard]] std::string svg() const;
};

}  // namespace wavefold::workflows::holo
