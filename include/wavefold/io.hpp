#pragma once

// Image files, in the target wavefold::io. A file holds one volume for each channel and time point.

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wavefold/array.hpp"
#include "wavefold/choices.hpp"
#include "wavefold/pair.hpp"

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

  /// The x and y of a position in the image, by the transform.
  [[nodiscard]] std::array<double, 2> point_at(RowCol<double> at) const {
    const auto& t = transform;
    return {t[0] + at.col * t[1] + at.row * t[2], t[3] + at.col * t[4] + at.row * t[5]};
  }
};

/// Where a cryo-EM map lies. Its first voxel is at `origin`, or if that is 0, at `start` times the voxel
/// size.
struct Cell {
  std::array<int, 3> start{};                ///< (z, y, x).
  std::array<double, 3> origin{};            ///< (z, y, x) in micrometres.
  std::array<double, 3> angles{90, 90, 90};  ///< Alpha, beta and gamma.
};

enum class Modality : std::uint8_t { widefield, confocal, spinning_disk, two_photon, light_sheet };
inline constexpr Choices<Modality, 5> kModalities{{{{"widefield", Modality::widefield},
                                                    {"confocal", Modality::confocal},
                                                    {"spinning_disk", Modality::spinning_disk},
                                                    {"two_photon", Modality::two_photon},
                                                    {"light_sheet", Modality::light_sheet}}}};

/// How a channel was recorded. Lengths are in micrometres, and 0 stands for unknown.
struct ChannelOptics {
  std::optional<Modality> modality{};
  double na = 0;
  double immersion_index = 0;
  double wavelength = 0;  ///< Of the emission, or of a hologram's light.
  double excitation = 0;
  double pinhole = 0;  ///< Its diameter in Airy units.

  friend bool operator==(const ChannelOptics&, const ChannelOptics&) = default;
};

/// Its numbers, by the names that reports and Python give them.
inline constexpr std::array<std::pair<const char*, double ChannelOptics::*>, 5> kOpticsNumbers{
    {{"na", &ChannelOptics::na},
     {"immersion_index", &ChannelOptics::immersion_index},
     {"wavelength", &ChannelOptics::wavelength},
     {"excitation", &ChannelOptics::excitation},
     {"pinhole", &ChannelOptics::pinhole}}};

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
  std::vector<ChannelOptics> optics{};  ///< One for each channel, or none.
  int series_count = 1;                 ///< The images that its file holds.
  std::vector<std::optional<double>>
      channel_nodata{};   ///< Only if they differ; `nodata` is then the first's.
  bool has_mask = false;  ///< Its file has a mask band or an alpha band, as the dataset ":mask".
  std::array<double, 2> radar_spacing{};  ///< Along the track and in range, in metres; 0 where it is unknown.

  /// One for each channel, or none if one is unknown.
  [[nodiscard]] std::vector<double> wavelengths() const;
  void set_wavelengths(const std::vector<double>& each);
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
  /// What messages call it: its first file, unless it has none.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Every file that holds a part of the image.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }

  /// A volume, or a box of it, in the file's own type.
  [[nodiscard]] Array read(VolumeIndex volume = {}, int threads = 0) const;
  [[nodiscard]] Array read(VolumeIndex volume, const Box& box, int threads = 0) const;
  /// A box over all of the image's axes, in their own order.
  [[nodiscard]] Array read_region(const Box& region, int threads = 0) const;

  /// Throws if a file has been replaced or rewritten since the image was opened.
  void require_unchanged() const;

 protected:
  Reader(ImageInfo info, std::vector<std::filesystem::path> files, std::string name = {});

  /// The same for one of `files`. It gives that file's absolute path.
  const std::filesystem::path& unchanged_file(std::size_t index) const;
  static void read_from(const Reader& other, VolumeIndex volume, const Box& box, std::byte* out,
                        int threads) {
    other.read_into(volume, box, out, threads);
  }

 private:
  /// `box` has three axes and lies inside the volume.
  virtual void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const = 0;

  ImageInfo info_;
  std::vector<std::filesystem::path> files_;
  std::string name_;
  std::vector<std::pair<std::filesystem::path, std::uint64_t>> versions_;
};

struct OpenOptions {
  std::string axes{};           ///< Replaces the file's own letters, as in "TYX" for a stack that is a movie.
  std::optional<int> series{};  ///< Which image of a file that holds several, from 0.
  WarningCallback warning{};
  std::string dataset{};  ///< The end of an image's path in an HDF5 or netCDF file; by default NISAR's first.
  std::optional<bool> unsigned_bytes{};  ///< Of an MRC or EM file; by default its header decides.
  bool joins_pairs = false;  ///< NAME_re.bmp then stands for a hologram's pair, and not for a picture.
  bool is_stack = false;     ///< Four axes without names are then TZYX, and not CZYX.
  bool as_stored = false;    ///< A TIFF in which 0 is white is then not turned into brightness.
};

void declare(OptionTable& table, OpenOptions& options);

/// Opens an image in any of the formats of docs/files.md, and never writes a file or opens a network address.
/// Throws a `FileError` if it is cut short, or needs one of Python's libraries.
std::unique_ptr<Reader> open(const std::filesystem::path& path, const OpenOptions& options = {});

/// An image whose voxels something else holds or reads.
struct ExternalImage {
  using Take = std::function<void(const ArrayView& values)>;

  std::string name;  ///< For messages.
  ImageInfo info;    ///< Without axes, they are taken as the end of TCZYX.
  /// Hands `take` the values of a box over all axes, which need last only for that call. Any thread may call
  /// it.
  std::function<void(const Box& region, const Take& take)> read;
  Shape chunks{};  ///< The blocks that are decoded together, which a read then does not split.
  std::vector<std::filesystem::path> files{};

  /// The memory of a view must outlive the image.
  static ExternalImage of(const ArrayView& array, std::string name = "the array");
  static ExternalImage of(const Array& array, std::string name = "the array");
  static ExternalImage of(const std::shared_ptr<const Reader>& reader);
};

std::unique_ptr<Reader> open(const ExternalImage& image, const OpenOptions& options = {});

/// Where a `Writer` puts its parts. Calls take turns.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// `region` is a box over all of the image's axes, within one channel and time point.
  virtual void write(const Box& region, const ArrayView& values) = 0;
  /// Whether several threads may write different regions at once.
  [[nodiscard]] virtual bool is_concurrent() const { return false; }
  /// Everything has been written. It is not called if the job fails.
  virtual void close() = 0;
};

/// How OME-Zarr is written.
struct WriteOptions {
  enum class ZarrVersion : std::uint8_t { v04, v05 };

  std::optional<int> levels{};  ///< Of the pyramid; by default it ends when Y and X are at most 256.
  ZarrVersion zarr_version = ZarrVersion::v05;
};

void declare(OptionTable& table, WriteOptions& options);

/// A further file format. Either `open`, or `writes` and `create`, may be left out.
struct Format {
  /// Gives nothing for a file of another format.
  std::function<std::optional<ExternalImage>(const std::filesystem::path&, const OpenOptions&)> open{};
  std::function<bool(const std::filesystem::path&)> writes{};
  /// Makes one file or folder. The path is a hidden one with the same name, and gets its place after `close`.
  std::function<std::unique_ptr<Store>(const std::filesystem::path&, const ImageInfo&)> create{};
};

/// From now on `open`, `Writer` and all workflows try this format first.
void add_format(Format format);

/// Makes an image file, in the format that its extension names: .npy, .tif (for ImageJ), .ome.tif, .mrc or
/// .em. Parts are written in any order, from any number of threads. The file appears at `commit`, and without
/// it not at all.
class Writer {
 public:
  Writer(const std::filesystem::path& path, const ImageInfo& info, bool overwrite = false);
  Writer(std::unique_ptr<Store> store, const ImageInfo& info, const std::string& name);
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

/// Copies an image into a file, a slab at a time. Besides the formats of `Writer` it takes those that are
/// encoded whole: .png and .bmp (stretched to 8 bits), Openholo's files, ISCE's .bip, and with a georeference
/// GeoTIFF.
void write(const std::filesystem::path& path, const Reader& image, bool overwrite = false,
           const ProgressCallback& progress = {}, const WriteOptions& options = {},
           const WarningCallback& warning = {});

/// Removes every unfinished output, and stops others from starting or finishing: the process must then end.
void abandon_outputs();

}  // namespace wavefold::io
