#pragma once

// Where a command's PSFs come from: files, or a model.

#include "cli/job.hpp"
#include "wavefold/multiview.hpp"
#include "wavefold/psf.hpp"

namespace wavefold::cli {

/// A kernel or PSF, and what messages call it.
struct NamedKernel {
  std::string name;
  Array taps;
  std::vector<double> voxel_size{};  ///< Empty if it is unknown.
};

/// Every channel of every file.
std::vector<NamedKernel> read_kernels(Job& job, const std::vector<Path>& paths);

/// Gives each channel of the image a kernel: its own, or the only one. `noun` is "PSF" or "kernel".
std::vector<NamedKernel> for_each_channel(std::vector<NamedKernel> kernels, const io::ImageInfo& image,
                                          const std::string& noun);

/// Whether two voxel sizes are known, and more than 5 % apart.
bool differ(const std::vector<double>& first, const std::vector<double>& second);

/// Bead positions (z, y, x) from a text file. A heading with x, y and z says which column is which.
std::vector<Affine::Point> read_beads(Job& job, const Path& path);

/// Declares an option that names files.
void declare_paths(Arguments& arguments, const std::string& names, const std::string& help,
                   std::vector<Path>& paths, Arguments::Count count = Arguments::Count::repeated);

/// The options of the PSF models.
class PsfModel {
 public:
  enum class Kind : std::uint8_t { gibson_lanni, born_wolf, gaussian };

  /// `prefix` starts the names that the command might use for something else: "--psf-" or "--".
  void declare(Arguments& arguments, const std::string& prefix);
  /// Whether any option but the shape was given.
  [[nodiscard]] bool is_asked_for() const { return asked_; }
  [[nodiscard]] const Shape& shape() const { return sampling_.shape; }

  /// One PSF for each wavelength. Either of the image's `voxel_size` and `image_shape` may be empty.
  [[nodiscard]] std::vector<NamedKernel> make(const std::vector<double>& voxel_size, const Shape& image_shape,
                                              int threads) const;
  [[nodiscard]] Json settings() const;

 private:
  [[nodiscard]] Array from_sigma(const std::vector<double>& voxel_size) const;

  bool asked_ = false;
  std::optional<Kind> kind_;
  psf::Optics optics_;
  psf::Sampling sampling_;
  std::vector<double> wavelengths_;
  std::vector<double> sigma_;
  bool sigma_is_in_voxels_ = true;
  bool keeps_shift_ = false;
};

}  // namespace wavefold::cli
