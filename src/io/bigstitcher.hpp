#pragma once

// BigStitcher's XML projects.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace wavefold::io {

struct Project {
  struct View {
    int timepoint = 0;
    int setup = 0;
    int channel = 0;
    int angle = 0;
    int tile = 0;
    int illumination = 0;
    Path file{};
    int series = 0;
    std::string dataset{};                 ///< Its path in an HDF5 file.
    std::optional<int> time_in_file{};     ///< By default the time point's id.
    std::optional<int> channel_in_file{};  ///< By default the channel's name.
    Shape shape{};                         ///< (z, y, x); empty if it is not given.
    std::vector<double> voxel_size{};      ///< (z, y, x) in micrometres; empty if it is unknown.
    /// Row-major 3x4 matrices on (x, y, z, 1). The last acts first.
    std::vector<std::array<double, 12>> transforms{};
    Path psf{};
    std::map<std::string, Path> points{};  ///< Lists of interest points, by label.

    [[nodiscard]] std::array<int, 3> place() const { return {tile, angle, illumination}; }
  };

  std::vector<View> views;           ///< Those of the listed time points that are not marked as missing.
  std::map<std::string, Box> boxes;  ///< In (z, y, x).
  std::map<int, std::string> channel_names;
};

/// Throws, naming the loader, if that is not one for TIFF files, HDF5, N5 or Zarr.
Project read_bigstitcher(const Path& path);

}  // namespace wavefold::io
