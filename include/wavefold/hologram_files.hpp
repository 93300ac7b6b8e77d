#pragma once

// Openholo's files, in the target wavefold::io. Lengths are in metres, as they are in those files.

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/pair.hpp"

namespace wavefold::io {

inline constexpr double kMicrometersPerMeter = 1e6;

/// The numbers of one of Openholo's XML files. Each getter throws a `FileError` that names a missing element.
class OpenholoConfig {
 public:
  explicit OpenholoConfig(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Names count in any letter case.
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] double number(const std::string& name) const;
  [[nodiscard]] double positive(const std::string& name) const;
  /// From `pixel_number_x` (the rows) and `pixel_number_y`, or from `rows` and `cols`.
  [[nodiscard]] Pair size() const;
  [[nodiscard]] bool has_size() const { return has("pixel_number_x") || has("rows"); }
  /// `height` and `width` over an image's own size. It warns if the file states another.
  [[nodiscard]] RowCol<double> pitch(Pair own, const WarningCallback& warning = {}) const;
  /// Red, green and blue.
  [[nodiscard]] std::vector<double> focal_lengths() const;

 private:
  std::filesystem::path path_;
  std::map<std::string, std::string> texts_;
};

/// What the header of an .ohc file counts as X. Openholo's signal module has the rows there, and its
/// generators the columns.
enum class OhcAxis : std::uint8_t { rows, columns };

struct Hologram {
  Array field;  ///< [y, x], or [c, y, x] with red first.
  std::optional<RowCol<double>> pitch{};
  std::vector<double> wavelengths{};           ///< One for each channel, if they are known.
  std::vector<std::filesystem::path> files{};  ///< That were read.
  OhcAxis ohc_x = OhcAxis::rows;               ///< For writing.
};

/// Whether the name is that of an .ohc or .bin file, or of one of a pair such as NAME_re.bmp and NAME_im.bmp.
bool is_hologram_file(const std::filesystem::path& path);

/// The XML file that lies beside a pair: the one written with it, or else NAME.xml.
std::optional<std::filesystem::path> config_beside(const std::filesystem::path& path);

struct HologramOptions {
  std::optional<OpenholoConfig> config{};  ///< It gives the size of a .bin file.
  bool keeps_mean =
      false;  ///< Each part of a BMP pair has lost its offset, so by default its mean is taken out.
  std::optional<OhcAxis> ohc_x{};  ///< By default the file's version and pitch show it.
  WarningCallback warning{};
};

/// The field is complex128 from float64 samples, and else complex64.
Hologram read_hologram(const std::filesystem::path& path, const HologramOptions& options = {});

/// Makes an .ohc file, or a .bmp or .bin pair with its settings in NAME_re.bmp.xml or NAME_re.bin.xml. They
/// appear at `commit`.
class HologramWriter {
 public:
  /// All that `path` stands for.
  static std::vector<std::filesystem::path> files_of(const std::filesystem::path& path,
                                                     std::int64_t channels);

  HologramWriter(const std::filesystem::path& path, std::int64_t channels, bool overwrite = false);
  HologramWriter(HologramWriter&&) noexcept;
  HologramWriter& operator=(HologramWriter&&) noexcept;
  ~HologramWriter();

  /// The field is complex, and on the host.
  void write(const Hologram& hologram);
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wavefold::io
