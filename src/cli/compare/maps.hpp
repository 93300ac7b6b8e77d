#pragma once

// The maps that one command reads and writes, which share a pixel size.

#include "cli/job.hpp"

namespace wavefold::cli {

/// "3.2A" or "0.32nm", in angstroms.
double angstroms_from(std::string_view text);

/// A file that holds one volume. A stack of images counts as one.
struct MapFile {
  Path path;
  std::shared_ptr<io::Reader> reader;

  [[nodiscard]] Shape shape() const { return reader->info().volume_shape(); }
  [[nodiscard]] Source source() const;
};

/// Of a float32 map. A pixel size of 0 is unknown.
io::ImageInfo map_info(const Shape& shape, double pixel_size);

/// A map that is written in parts, from any thread, and appears at `commit`. With no path it is dropped.
class MapOutput {
 public:
  MapOutput(const Path& path, const io::ImageInfo& info, bool overwrite);

  /// Takes contiguous float32 voxels on the host.
  void write(const ArrayView& part, const Shape& origin = {});
  void commit() {
    if (writer_) writer_->commit();
  }

 private:
  Path path_;
  DType dtype_;
  std::optional<io::Writer> writer_;
};

class Maps {
 public:
  explicit Maps(Job& job) : job_(job) {}

  /// --pixel-size and --bytes, and --dtype if the command `writes` maps.
  void declare(Arguments& arguments, bool writes = true);

  /// Throws if its voxels differ in size from those of the maps before it.
  std::shared_ptr<io::Reader> open_stack(const Path& path);
  MapFile open(const Path& path) { return one_volume(path, open_stack(path)); }
  /// Masks and weights often have no true pixel size, so theirs is not looked at.
  MapFile open_weights(const Path& path) { return one_volume(path, open_file(path)); }
  [[nodiscard]] Array read(const MapFile& file) const {
    return file.reader->read({}, job_.execution.threads);
  }
  /// Nothing if the path is empty.
  std::optional<Array> read_weights(const Path& path);
  /// The same for a mask of `map`, which must lie in [0, 1] and pass `least` somewhere.
  std::optional<Array> read_mask(const Path& path, const MapFile& map, double least = 0);

  /// Shells and rotations need right angles and cubic voxels.
  void require_cubic() const;
  /// In angstroms.
  [[nodiscard]] std::optional<double> pixel_size() const;
  /// Throws if it is unknown, and says that `purpose` needs it.
  [[nodiscard]] double pixel_size_for(std::string_view purpose) const;
  /// Throws if a table states another pixel size, unless --pixel-size is given. It may fill in an unknown
  /// one.
  void agree_with(const Path& table, double pixel_size);

  /// Of a map of this shape. It lies where `model` does if that has the same shape.
  [[nodiscard]] io::ImageInfo info_for(const Shape& shape, const MapFile* model = nullptr) const;
  [[nodiscard]] MapOutput start(const Path& path, const io::ImageInfo& info);
  [[nodiscard]] Panel sections(const std::string& label, const ArrayView& map) const;

 private:
  std::shared_ptr<io::Reader> open_file(const Path& path);
  MapFile one_volume(const Path& path, std::shared_ptr<io::Reader> reader);
  void adopt(const Path& path, const std::vector<double>& voxel_size);

  Job& job_;
  std::optional<double> given_pixel_size_;
  io::OpenOptions open_options_;
  DType output_type_ = DType::float32;
  std::vector<double> voxel_size_;  ///< In angstroms; empty until a file states it.
  Path stated_by_;
  Path first_;
  std::string skew_;  ///< What is wrong with the first skewed cell.
};

/// "a_half1.mrc" for "a.mrc".
Path with_suffix(const Path& path, std::string_view suffix);

/// Throws unless they have the same voxels, and names both files.
void require_same_shape(const MapFile& a, const MapFile& b);

}  // namespace wavefold::cli
