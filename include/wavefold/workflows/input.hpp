#pragma once

#include <filesystem>
#include <memory>

#include "wavefold/io.hpp"

namespace wavefold::workflows {

using Path = std::filesystem::path;

/// An image for a workflow: a file, one that is open already, or an array.
class Input {
 public:
  Input() = default;
  Input(Path path) : name_(std::move(path)) {}
  Input(const char* path) : name_(path) {}
  Input(const std::string& path) : name_(path) {}
  Input(std::shared_ptr<const io::Reader> reader);
  Input(io::ExternalImage image);
  Input(const Array& array) : Input(io::ExternalImage::of(array)) {}
  /// The memory must outlive the job.
  Input(const ArrayView& array) : Input(io::ExternalImage::of(array)) {}

  [[nodiscard]] bool empty() const { return name_.empty() && !image_; }
  /// Empty unless it was given as a path.
  [[nodiscard]] Path path() const { return image_ ? Path() : name_; }
  /// What messages and reports call it.
  [[nodiscard]] const Path& name() const { return name_; }
  /// Of the options, an array or an open image takes only `axes`.
  [[nodiscard]] std::shared_ptr<const io::Reader> open(const io::OpenOptions& options = {}) const;

  friend bool operator==(const Input&, const Input&) = default;

 private:
  Path name_;
  std::shared_ptr<const io::ExternalImage> image_;
  std::shared_ptr<const io::Reader> reader_;
};

/// What replaces or picks among the contents of an image file.
struct ImageOptions {
  std::vector<double> voxel_size{};  ///< (z, y, x) or (y, x), in micrometres.
  io::OpenOptions open{};
  std::vector<std::string> channels{};  ///< Numbers from 0, or names. By default all.
  std::vector<std::string> times{};     ///< Numbers from 0, or "FIRST:END". By default all.
};

void declare(OptionTable& table, ImageOptions& options);

}  // namespace wavefold::workflows
