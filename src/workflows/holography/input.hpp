#pragma once

// What the holography workflows read: frames or fields, and their optics. Lengths are in micrometres.

#include "wavefold/hologram_files.hpp"
#include "wavefold/workflows/holography.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows::holo {

/// "28.9 mm".
std::string length_text(double micrometers);

class HoloInput {
 public:
  /// A pitch or a wavelength of 0 is taken from the files.
  HoloInput(Job& job, std::vector<Input> frames, const FileOptions& options,
            const holography::Optics& optics);

  /// The first, if the frames have an image each.
  [[nodiscard]] const Path& name() const { return frames_[0].name(); }
  /// Its planes are either the channels of one hologram, or frames.
  [[nodiscard]] bool has_channels() const { return has_channels_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] Shape plane_shape() const { return {size_.row, size_.col}; }
  [[nodiscard]] DType dtype() const;
  /// [n, y, x]. Any thread may call it.
  [[nodiscard]] Array read(std::int64_t first, std::int64_t count) const;
  /// [y, x] if there is one plane.
  [[nodiscard]] Array read_all() const;
  /// Throws unless the planes are frames, or there is one.
  void require_one_channel() const;
  /// The planes of another image, such as a background.
  Array read_other(const Input& other);

  /// Each of these throws, and names the option, if its answer is not known.
  [[nodiscard]] RowCol<double> pitch() const;
  [[nodiscard]] std::vector<double> wavelengths() const;
  [[nodiscard]] holography::Optics optics() const;
  [[nodiscard]] const std::optional<RowCol<double>>& known_pitch() const { return pitch_; }
  [[nodiscard]] const std::vector<double>& known_wavelengths() const { return wavelengths_; }
  [[nodiscard]] const std::optional<io::OpenholoConfig>& config() const { return files_.config; }

  [[nodiscard]] double frame_interval() const { return reader_ ? reader_->info().frame_interval : 0; }
  [[nodiscard]] io::OhcAxis ohc_x() const { return files_.ohc_x.value_or(io::OhcAxis::rows); }

  /// Whether there are optics that no file of ours holds.
  [[nodiscard]] bool has_further_optics() const { return index_ != 1 || source_distance_; }

  /// `pitch`, `wavelength`, `index`, `critical_distance` and `depth_of_field`.
  [[nodiscard]] Json json() const;
  /// A line with the last two.
  [[nodiscard]] std::string sampling_text() const;

 private:
  void open_image();
  void open_hologram();
  [[nodiscard]] Array read_files(std::int64_t first, std::int64_t count) const;
  void settle_optics();

  Job& job_;
  std::vector<Input> frames_;
  Path config_path_;
  io::HologramOptions files_;
  std::optional<int> channel_;
  std::optional<RowCol<double>> pitch_;
  std::vector<double> wavelengths_;
  std::optional<double> magnification_;
  double index_;
  std::optional<double> source_distance_;

  std::shared_ptr<const io::Reader> reader_;
  Array field_;  ///< In its place, as [c, y, x].
  std::optional<RowCol<double>> own_pitch_;
  std::vector<double> own_wavelengths_;
  Pair size_;
  std::int64_t channels_ = 1;
  std::int64_t count_ = 1;
  bool has_channels_ = false;
};

}  // namespace wavefold::workflows::holo
