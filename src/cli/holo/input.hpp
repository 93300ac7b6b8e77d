#pragma once

// What the holography commands read: frames or fields, and their optics. Lengths are in micrometres.

#include "cli/job.hpp"
#include "holography/names.hpp"
#include "wavefold/hologram_files.hpp"

namespace wavefold::cli {

inline constexpr double kMicrometersPerMeter = 1e6;

/// "28.9 mm".
std::string length_text(double micrometers);
/// "LOW,HIGH", in either order.
holography::Interval interval_from(std::string_view text);

class HoloInput {
 public:
  HoloInput(Job& job, Arguments& arguments);
  void declare_optics(Arguments& arguments);

  void open();
  /// The first, if the frames have a file each.
  [[nodiscard]] const Path& path() const { return path_; }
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
  /// The planes of another file, such as a background.
  Array read_other(const Path& path);

  /// Each of these throws, and names the option, if its answer is not known.
  [[nodiscard]] RowCol<double> pitch() const;
  [[nodiscard]] std::vector<double> wavelengths() const;
  [[nodiscard]] holography::Optics optics() const;
  [[nodiscard]] const std::optional<RowCol<double>>& known_pitch() const { return pitch_; }
  [[nodiscard]] const std::vector<double>& known_wavelengths() const { return wavelengths_; }
  [[nodiscard]] const std::optional<io::OpenholoConfig>& config() const { return files_.config; }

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
  std::vector<Path> paths_;
  Path path_;
  Path config_path_;
  io::HologramOptions files_;
  std::optional<int> channel_;
  std::optional<RowCol<double>> pitch_;
  std::vector<double> wavelengths_;
  std::optional<double> magnification_;
  double index_ = 1;
  std::optional<double> source_distance_;

  std::unique_ptr<io::Reader> reader_;
  Array field_;  ///< In its place, as [c, y, x].
  std::optional<RowCol<double>> own_pitch_;
  std::vector<double> own_wavelengths_;
  Pair size_;
  std::int64_t channels_ = 1;
  std::int64_t count_ = 1;
  bool has_channels_ = false;
};

}  // namespace wavefold::cli
