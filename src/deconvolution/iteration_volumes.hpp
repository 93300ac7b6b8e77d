#pragma once

#include <optional>

#include "deconvolution/edge_gain.hpp"
#include "wavefold/deconvolve.hpp"

namespace wavefold::deconvolution {

/// The volumes of Richardson-Lucy, and where each lies: on the device, or in the host's memory across the
/// bus.
class IterationVolumes {
 public:
  struct Entry {
    engine::Volume IterationVolumes::* member;
    Extent extent;
    bool is_spilled = false;
  };

  IterationVolumes(const DeconvolveOptions& options, Extent grid, Extent measured,
                   const std::optional<EdgeGain>& edge_gain, bool has_gain);

  /// Those that are not spilled.
  [[nodiscard]] std::vector<Extent> on_device() const;
  [[nodiscard]] bool has_spilled() const { return on_device().size() < entries_.size(); }
  /// Chooses the fewest voxels that free `bytes` on a GPU, or all that can be moved, and gives their bytes.
  double spill(double bytes);
  void allocate(engine::Backend& backend);

  /// A volume in use that lies across the bus, or null.
  [[nodiscard]] const Entry* one_across_bus(bool uses_gain) const;
  /// Moves it to the device, with what it holds before the first iteration.
  void bring_in(const Entry& entry, engine::Backend& backend);
  /// Undoes that, but does not keep what the volume holds.
  void send_back();

  // Those that the options do not need stay absent.
  engine::Volume data;
  engine::Volume estimate;
  engine::Volume other_estimate;
  engine::Volume third_estimate;
  engine::Volume kept_start;
  engine::Volume damped;
  engine::Volume edge_table;
  engine::Volume gain;

 private:
  std::vector<Entry> entries_;
  engine::Volume left_on_host_;
  const float* brought_ = nullptr;  ///< Estimates trade places, so its address names the volume.
};

}  // namespace wavefold::deconvolution
