#pragma once

// Image files, in the target wavefold::io. A file holds one volume for each channel and time point.

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wavefold/array.hpp"

namespace wavefold::io {

/// Where an image lies on the ground. Positions in it count from the outer corner of its first pixel.
struct Georeference {
  struct ControlPoint {
    double row;
    double column;
    double x;
    double y;
    double z;
  };

  /// x = t[0] + column t[1] + row t[2], and y = t[3] + column t[4] + row t[5].
  std::array<double, 6> transform{0, 1, 0, 0, 0, 1};
  std::vector<ControlPoint> control_points{};  ///< If there are any, they take the transform's place.
  std::string crs{};                           ///< As well-known text.
  double meters_per_unit = 0;                  ///< Of x and y; 0 unless they are lengths.
};

/// Where a cryo-EM map lies. Its first voxel is at `origin`, or if that is 0, at `start` times the voxel
/// size.
struct Cell {
  std::array<int, 3> start{};                ///< (z, y, x).
  std::array<double, 3> origin{};            ///< (z, y, x) in micrometres.
  std::array<double, 3> angles{90, 90, 90};  ///< Alpha, beta and gamma.
};

struct ImageInfo {
  Shape shape{};
  std::string axes{};  ///< One of the letters T, C, Z, Y and X for each axis, slowest first.
  DType dtype = DType::float32;
  std::array<double, 3> voxel_size{};  ///< (z, y, x) in micrometres; 0 where it is unknown.
  double frame_interval = 0;           ///< In seconds; 0 if it is unknown.
  std::vector<std::string> channel_names{};
  double scale = 1;  ///< What the voxels were multiplied by, for a `Writer` to note.
  std::optional<double> nodata{};
  std::optional<Georeference> georeference{};
  std::optional<Cell> cell{};

  /// The length of an axis; 1 if there is no such axis.
  [[nodiscard]] std::int64_t size(char axis) const;
  /// (z, y, x) if there is a Z axis, else (y, x) or (x).
  [[nodiscard]] Shape volume_shape() const;
  /// The sizes for the axes of `volume_shape`, or none if one is unknown.
  [[nodiscard]] std::vector<double> volume_voxel_size() const;
};

struct VolumeIndex {
  std::int64_t time = 0;
  std::int64_t channel = 0;
};

/// An open image. Voxels are read on demand, from any number of threads.
class Reader {
 public:
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  [[nodiscard]] const ImageInfo& info() const { return info_; }
  /// Every file that holds a part of the image.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }

  /// A volume, or a box of it, in the file's own type.
  [[nodiscard]] Array read(VolumeIndex volume = {}, int threads = 0) const;
  [[nodiscard]] Array read(VolumeIndex volume, const Box& box, int threads = 0) const;

 protected:
  Reader(ImageInfo info, std::vector<std::filesystem::path> files);

 private:
  /// `box` has three axes and lies inside the volume.
  virtual void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const = 0;

  ImageInfo info_;
  std::vector<std::filesystem::path> files_;
};

struct OpenOptions {
  std::string axes{};           ///< Replaces the file's own letters, as in "TYX" for a stack that is a movie.
  std::optional<int> series{};  ///< Which image of an OME-TIFF file that holds several, from 0.
  WarningCallback warning{};
  std::string dataset{};  ///< The end of an image's path in an HDF5 or netCDF file; by default NISAR's first.
  std::optional<bool>
      unsigned_bytes{};  ///< Of an MRC or EM file; by default they are signed unless IMOD says not.
};

/// Opens a .npy, TIFF, MRC, EM, PNG, BMP, JPEG or .ohc file, a folder of TIFF planes, or through the plug-in
/// any raster that GDAL reads. Throws a `FileError` if it is cut short.
std::unique_ptr<Reader> open(const std::filesystem::path& path, const OpenOptions& options = {});

/// Makes an image file, in the format that its extension names: .npy, .tif (for ImageJ), .ome.tif, .mrc or
/// .em. Parts are written in any order, from any number of threads. The file appears at `commit`, and without
/// it not at all.
class Writer {
 public:
  Writer(const std::filesystem::path& path, const ImageInfo& info, bool overwrite = false);
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  /// `voxels` is a host array of the file's type. It starts at `origin`, by default the volume's first voxel.
  void write(VolumeIndex volume, const ArrayView& voxels, const Shape& origin = {});
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wavefold::io
