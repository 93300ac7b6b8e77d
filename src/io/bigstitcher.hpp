#pragma once

// BigStitcher's XML projects whose views are TIFF files.

#include <array>
#include <map>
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
    Path file{};
    int series = 0;
    int channel_in_file = -1;  ///< -1 is the file's only channel, or else the one of this view's rank.
    Shape shape{};             ///< (z, y, x); empty if it is not given.
    std::vector<double> voxel_size{};  ///< (z, y, x) in micrometres; empty if it is unknown.
    /// Row-major 3x4 matrices on (x, y, z, 1). The last acts first.
    std::vector<std::array<double, 12>> transforms{};
    Path psf{};
    std::map<std::string, Path> points{};  ///< Lists of interest points, by label.
  };

  std::vector<View> views;           ///< Without those that are marked as missing.
  std::map<std::string, Box> boxes;  ///< In (z, y, x).
  std::map<int, std::string> channel_names;
};

/// Throws, naming the loader, if the views are not TIFF files.
Project read_bigstitcher(const Path& path);

}  // namespace wavefold::io
