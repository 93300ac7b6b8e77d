#pragma once

// The two images of `wavefold offsets`: opening them, and matching them where they lie on the map.

#include "cli/job.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::cli {

class ImagePair {
 public:
  void declare_files(Arguments& arguments);
  void declare(Arguments& arguments);
  void declare_isce(Arguments& arguments);

  void open(Job& job);

  [[nodiscard]] const Path& path(int side) const { return sides_.at(side).path; }
  [[nodiscard]] const Source& reference() const { return sides_[0].samples; }
  [[nodiscard]] const std::optional<io::Georeference>& georeference() const { return georeference_; }
  [[nodiscard]] std::optional<double> nodata(int side) const { return sides_.at(side).nodata; }
  /// Where the reference's first pixel lies in the secondary, if both are on a map; else 0.
  [[nodiscard]] RowCol<double> origin_shift() const { return origin_shift_; }

  /// Offsets leave `origin_shift` out, so they are motion on the ground.
  [[nodiscard]] offsets::Field match(const Job& job, offsets::Options options) const;

 private:
  struct Side {
    Path path;
    Path mask_path;
    Source samples;
    std::optional<Source> mask;
    std::optional<double> nodata;
  };

  void align(const std::optional<io::Georeference>& secondary);

  std::array<Side, 2> sides_;
  std::vector<int> bands_;
  std::vector<std::string> datasets_{""};
  std::vector<std::optional<double>> nodata_;
  std::optional<io::Georeference> georeference_;
  RowCol<double> origin_shift_;
};

}  // namespace wavefold::cli
