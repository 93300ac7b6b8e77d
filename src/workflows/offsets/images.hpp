#pragma once

// The two images of the offsets workflow: opening them, and matching them where they lie on the map.

#include "wavefold/workflows/offsets.hpp"
#include "workflows/job.hpp"

namespace wavefold::workflows {

class ImagePair {
 public:
  ImagePair(Job& job, const Input& reference, const Input& secondary, const PairOptions& options);

  [[nodiscard]] const Path& name(int side) const { return sides_.at(side).name; }
  [[nodiscard]] const Source& reference() const { return sides_[0].samples; }
  [[nodiscard]] const std::optional<io::Georeference>& georeference() const { return georeference_; }
  [[nodiscard]] std::optional<double> nodata(int side) const { return sides_.at(side).nodata; }
  /// Where the reference's first pixel lies in the secondary, if both are on a map; else 0.
  [[nodiscard]] RowCol<double> origin_shift() const { return origin_shift_; }

  /// Offsets leave `origin_shift` out, so they are motion on the ground.
  [[nodiscard]] offsets::Field match(const Job& job, offsets::Options options) const;

 private:
  struct Side {
    Path name;
    Source samples;
    std::optional<Source> mask;
    std::optional<double> nodata;
  };

  void align(const std::optional<io::Georeference>& secondary);

  std::array<Side, 2> sides_;
  bool knows_nodata_;
  std::optional<io::Georeference> georeference_;
  RowCol<double> origin_shift_;
};

}  // namespace wavefold::workflows
