#pragma once

// What a deconvolution learns of a channel before it starts: from the first, the middle and the last time
// point.

#include "deconvolution/held_out.hpp"
#include "workflows/deconvolution/series.hpp"

namespace wavefold::workflows {

/// A series with its mask, if it has one.
class MaskedSeries {
 public:
  MaskedSeries(Job& job, const Series& series, const Input& mask, const ImageOptions& options);

  [[nodiscard]] bool has_mask() const { return mask_ != nullptr; }
  [[nodiscard]] const Series& series() const { return series_; }
  [[nodiscard]] std::optional<Source> mask(io::VolumeIndex volume) const;

 private:
  const Series& series_;
  std::shared_ptr<const io::Reader> mask_;
};

class Study {
 public:
  /// Reads those time points.
  Study(const MaskedSeries& all, std::int64_t channel, const deconvolution::Problem& problem,
        const blocks::Resources& resources);

  [[nodiscard]] deconvolution::Sample sample(engine::Extent psf) const;
  /// If that time point is among them.
  [[nodiscard]] std::optional<deconvolution::Inspection> inspection(std::int64_t time) const;

 private:
  std::vector<std::int64_t> times_;
  std::vector<deconvolution::MaskedSource> sources_;
  std::vector<deconvolution::Inspection> inspections_;
};

}  // namespace wavefold::workflows
