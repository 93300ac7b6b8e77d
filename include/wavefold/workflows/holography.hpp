#pragma once

// The workflows of holography. Lengths are in micrometres. A pitch or a wavelength of 0 comes from the files.
// `frames` is one image with any number of frames, or one image for each frame.

#include "wavefold/hologram_files.hpp"
#include "wavefold/holography.hpp"
#include "wavefold/workflows/input.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows::holo {

/// How the frames and their optics are read.
struct FileOptions {
  std::vector<double> wavelengths{};  ///< One for each colour, in place of that of the optics.
  std::optional<double> magnification{};
  Path config{};  ///< Openholo's XML file.
  std::optional<int> channel{};
  bool keep_mean = false;
  std::optional<io::OhcAxis> ohc_x{};  ///< For reading and for writing.
  Shape raw_shape{};                   ///< (y, x) of the frames on standard input, which "-" names.
  std::optional<DType> raw_dtype{};
};

/// The further frames of a recording, and its phase steps.
struct RecordingOptions {
  std::vector<Input> background{};
  Input dark{};
  bool phase_shift = false;      ///< The frames are phase steps, which together give one field.
  std::vector<double> shifts{};  ///< In degrees.
  bool estimate_shifts = false;
};

struct ReconstructOptions {
  Path output{};
  holography::ReconstructOptions method{};
  FileOptions files{};
  RecordingOptions recording{};
  std::optional<holography::Surface> flatten{};  ///< With the next two, in place of the method's.
  std::optional<int> border{};
  Input flatten_mask{};
  bool first_frame = false;
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, ReconstructOptions& options);

/// The result has two channels: the focused amplitude, and the phase in radians.
Report reconstruct(const std::vector<Input>& frames, const ReconstructOptions& options,
                   const Execution& execution = {}, const StageCallback& progress = {});

struct FocusOptions {
  holography::ReconstructOptions method{};  ///< Its optics, recording, interval and search count.
  bool by_sharpness = false;                ///< Openholo's two searches, in place of the method's metric.
  bool by_axis_transform = false;
  holography::SharpnessOptions sharpness{};
  double na = holography::kAxisAperture;
  FileOptions files{};
  RecordingOptions recording{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, FocusOptions& options);

/// Finds the object's depth in the first frame.
Report focus(const std::vector<Input>& frames, const FocusOptions& options, const Execution& execution = {},
             const StageCallback& progress = {});

struct ParticleOptions {
  Path output{};
  std::optional<holography::Interval> interval{};
  holography::Optics optics{};
  holography::ParticleOptions method{};
  FileOptions files{};
  std::vector<Input> background{};
  Input dark{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, ParticleOptions& options);

/// The result has a row for each particle: its frame, y, x, z, diameter and score.
Report particles(const std::vector<Input>& frames, const ParticleOptions& options,
                 const Execution& execution = {}, const StageCallback& progress = {});

struct PropagateOptions {
  Path output{};
  std::vector<double> z{};
  std::vector<double> depth{};  ///< In its place: -z.
  std::optional<int> samples{};
  holography::Optics optics{};
  holography::Propagation propagation{};
  bool single_fft = false;                 ///< In place of the propagation's model.
  std::optional<holography::Form> form{};  ///< By default complex, but the amplitude for TIFF and pictures.
  bool subtract_mean = false;
  FileOptions files{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, PropagateOptions& options);

Report propagate(const std::vector<Input>& frames, const PropagateOptions& options,
                 const Execution& execution = {}, const StageCallback& progress = {});

enum class Conversion : std::uint8_t { same, field, unwrapped, off_axis, hpo, color, fft, ifft };

struct ConvertOptions {
  Path output{};
  Conversion to = Conversion::same;
  std::optional<holography::Form> form{};
  std::optional<RowCol<double>> angles{};  ///< For off_axis, in degrees.
  std::optional<double> depth{};           ///< For hpo, like the next two.
  std::optional<double> reduction_rate{};
  std::optional<double> na{};
  std::vector<double> focal_lengths{};      ///< For color.
  holography::ReconstructOptions method{};  ///< Its optics and recording count.
  FileOptions files{};
  RecordingOptions recording{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, ConvertOptions& options);

/// Changes a hologram's format, or takes one step with it.
Report convert(const std::vector<Input>& frames, const ConvertOptions& options = {},
               const Execution& execution = {}, const StageCallback& progress = {});

}  // namespace wavefold::workflows::holo
