#pragma once

// The maps that one job reads and writes, which share a pixel size.

#include "wavefold/workflows/compare.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

/// A file that holds one volume. A stack of images counts as one.
struct MapFile {
  Input input;
  std::shared_ptr<const io::Reader> reader;

  [[nodiscard]] const Path& name() const { return input.name(); }
  [[nodiscard]] Shape shape() const { return reader->info().volume_shape(); }
  [[nodiscard]] Source source() const;
};

/// Of a float32 map. A pixel size of 0 is unknown.
io::ImageInfo map_info(const Shape& shape, double pixel_size);

/// A map that is written in parts, from any thread, until `commit`. With no path it is dropped.
class MapOutput {
 public:
  MapOutput(Job& job, const Path& path, const io::ImageInfo& info, std::string_view role = {});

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
  Maps(Job& job, MapOptions options) : job_(job), options_(std::move(options)) {}

  [[nodiscard]] const MapOptions& options() const { return options_; }
  /// These two throw if its voxels differ in size from those of the maps before it.
  MapFile open_stack(const Input& input);
  MapFile open(const Input& input) { return noted(open_weights(input)); }
  /// Masks and weights often have no true pixel size, so theirs is not looked at.
  MapFile open_weights(const Input& input);
  [[nodiscard]] Array read(const MapFile& file) const {
    return file.reader->read({}, job_.execution.threads);
  }
  /// Reads `input`, if there is one, in the place of `weights`. It lasts as long as this object.
  void read_weights(const Input& input, std::optional<ArrayView>& weights);
  /// The same for a mask of `map`, which must lie in [0, 1] and pass `least` somewhere.
  void read_mask(const Input& input, std::optional<ArrayView>& mask, const MapFile& map, double least = 0);

  /// Shells and rotations need right angles and cubic voxels.
  void require_cubic() const;
  /// In angstroms.
  [[nodiscard]] std::optional<double> pixel_size() const;
  /// Throws if it is unknown, and says that `purpose` needs it.
  [[nodiscard]] double pixel_size_for(std::string_view purpose) const;
  /// Throws if a table states another pixel size, unless `pixel_size` is given. It may fill in an unknown
  /// one.
  void agree_with(const Path& table, double pixel_size);

  /// Of a map of this shape. It lies where `model` does if that has the same shape.
  [[nodiscard]] io::ImageInfo info_for(const Shape& shape, const MapFile* model = nullptr) const;
  [[nodiscard]] MapOutput start(const Path& path, const io::ImageInfo& info);
  /// Starts `main` with a suffix such as "_half1". If it is not wanted, an earlier run's goes with its set.
  [[nodiscard]] MapOutput start_companion(const Path& main, std::string_view suffix,
                                          const io::ImageInfo& info, bool is_wanted);
  [[nodiscard]] Panel sections(const std::string& label, const ArrayView& map) const;

 private:
  MapFile noted(MapFile file);
  void adopt(const Path& path, const std::vector<double>& voxel_size);

  Job& job_;
  MapOptions options_;
  std::vector<Array> weights_;
  std::vector<double> voxel_size_;  ///< In angstroms; empty until a file states it.
  Path stated_by_;
  Path first_;
  std::string skew_;  ///< What is wrong with the first skewed cell.
};

/// Throws unless they have the same voxels, and names both files.
void require_same_shape(const MapFile& a, const MapFile& b);

}  // namespace wavefold::workflows
