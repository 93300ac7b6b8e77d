#pragma once

// The metadata of tilt series, and atomic models, in the target wavefold::io.

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace wavefold::io {

/// A tomogram's or a row's name without its folder, its extensions, and what reconstruction adds: "rec_",
/// "_rec", "_Vol" or "_10.00Apx".
std::string series_name(const std::string& name);

/// Whether two names differ, but only in their digits.
bool is_other_series(const std::string& name, const std::string& series);

/// What a file says of a series' images. Doses and defoci are one for each image, or none.
struct TiltFile {
  std::vector<double> angles{};                  ///< The image at tilt t measures the plane kz = kx tan t.
  std::vector<double> dose{};                    ///< Before each image, in electrons per Å².
  std::vector<double> defocus{};                 ///< In Å.
  std::optional<double> voltage{};               ///< In kV.
  std::optional<double> spherical_aberration{};  ///< In mm.
  std::optional<double> amplitude_contrast{};
  std::optional<double> pixel_size{};  ///< Of the unbinned images, in Å.
  bool has_phase_plate = false;
  std::vector<std::filesystem::path> other_files{};  ///< That it names, and that were read too.
};

/// Knows by their content the files of RELION 5, Warp, IMOD, AreTomo, SerialEM and STOPGAP, and plain lists
/// of angles. Where a file has several series, `series` names one.
TiltFile read_tilts(const std::filesystem::path& path, const std::string& series = {});

struct AtomicModel {
  struct Atom {
    std::array<double, 3> position;  ///< (x, y, z) in Å.
    double weight;                   ///< Its atomic number, times its occupancy.
  };
  std::vector<Atom> atoms{};          ///< Of the first model, in its first assembly.
  std::int64_t listed = 0;            ///< In the file's first model.
  bool has_unused_operators = false;  ///< It states an assembly, but none of its chains.
};

/// Whether a file, which may be compressed with gzip, starts as PDB or mmCIF does.
bool is_atomic_model(const std::filesystem::path& path);

AtomicModel read_atomic_model(const std::filesystem::path& path);

}  // namespace wavefold::io
