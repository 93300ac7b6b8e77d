#pragma once

#include <optional>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/pair.hpp"

namespace wavefold::holography {

struct Optics {
  RowCol<double> pitch;  ///< In the sample's plane: the camera's over the magnification.
  double wavelength;     ///< In vacuum.
  double index = 1;      ///< Of the medium.
  /// From a point source to the sensor. Without one the beam is collimated.
  std::optional<double> source_distance{};

  [[nodiscard]] double in_medium() const { return wavelength / index; }
  /// Of the plane at z on the sensor, which is 1 for a collimated beam.
  [[nodiscard]] double magnification(double z) const {
    return source_distance ? *source_distance / (*source_distance + z) : 1;
  }
  /// N pitch^2 / wavelength, beyond which the transfer function of an unpadded field aliases.
  [[nodiscard]] double critical_distance(const Shape& shape) const;
  /// wavelength / NA^2, at the largest aperture that the pitch samples.
  [[nodiscard]] double depth_of_field() const;
  /// After `fresnel_transform`: wavelength |z| / (N pitch).
  [[nodiscard]] RowCol<double> transformed_pitch(const Shape& shape, double z) const;
};

void declare(OptionTable& table, Optics& optics);

enum class Model : std::uint8_t { angular_spectrum, fresnel };

inline constexpr Choices<Model, 2> kModels{
    {{{"angular_spectrum", Model::angular_spectrum}, {"fresnel", Model::fresnel}}}};

/// All but `none`, which is periodic, double each axis.
enum class Padding : std::uint8_t {
  edge,
  mean,  ///< Of the outermost pixels.
  zero,  ///< For fields that are dark outside.
  none,
};

inline constexpr Choices<Padding, 4> kPaddings{
    {{{"edge", Padding::edge}, {"mean", Padding::mean}, {"zero", Padding::zero}, {"none", Padding::none}}}};

struct Propagation {
  Model model = Model::angular_spectrum;
  Padding padding = Padding::edge;
  std::optional<bool> band_limit{};  ///< Drops the frequencies that would alias; by default if it is padded.
};

void declare(OptionTable& table, Propagation& propagation);

/// What a result holds of a field.
enum class Form : std::uint8_t { complex, amplitude, intensity, phase, real };

inline constexpr Choices<Form, 5> kForms{{{{"complex", Form::complex},
                                           {"amplitude", Form::amplitude},
                                           {"intensity", Form::intensity},
                                           {"phase", Form::phase},
                                           {"real", Form::real}}}};

struct PropagateOptions {
  Propagation propagation{};
  Form form = Form::complex;
  std::vector<double> wavelengths{};  ///< One for each field of a stack, in place of that of the optics.
};

void declare(OptionTable& table, PropagateOptions& options);

/// The field, or each of a stack, at z. Evanescent waves become 0.
Array propagate(const ArrayView& field, double z, const Optics& optics, const PropagateOptions& options = {},
                const Execution& execution = {});
/// At several distances, along a new first axis, from one forward transform.
Array propagate(const ArrayView& field, const std::vector<double>& z, const Optics& optics,
                const PropagateOptions& options = {}, const Execution& execution = {},
                const ProgressCallback& progress = {});

struct PitchedField {
  Array field;
  RowCol<double> pitch;
};

/// The Fresnel integral by one transform, for objects larger than the sensor. The axis passes through the
/// pixel n / 2.
PitchedField fresnel_transform(const ArrayView& field, double z, const Optics& optics,
                               const Execution& execution = {});

/// Over the last two axes, in NumPy's order. The inverse is divided by their size.
Array fft(const ArrayView& field, const Execution& execution = {});
Array ifft(const ArrayView& spectrum, const Execution& execution = {});

/// Each plane less its mean, which is the undiffracted light, as a complex field.
Array without_mean(const ArrayView& field, const Execution& execution = {});
Array in_form(const ArrayView& field, Form form, const Execution& execution = {});

}  // namespace wavefold::holography
