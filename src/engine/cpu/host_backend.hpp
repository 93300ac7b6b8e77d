#pragma once

#include <vector>

#include "core/parallel.hpp"
#include "engine/cpu/passes.hpp"

namespace wavefold::engine::cpu {

/// What the back ends with volumes in host memory share: strips, copies, maps and sums.
class HostBackend : public Backend {
 public:
  static double volume_bytes(const std::vector<Extent>& volumes);

  Volume make_volume(Extent extent) final;
  void map(AnyStep step, Extent region) final { map_rows(step, region, {}, {}); }
  float largest(const Volume& source, Extent region) final;
  Sums sums() final { return sums_; }
  [[nodiscard]] Device device() const final { return Device::cpu(); }
  [[nodiscard]] std::string_view path() const final { return name_of(isa_); }

 protected:
  HostBackend(int threads, const StepCode& steps);

  /// Runs a step on the values `in`, and keeps its results `out`. Both are in C order, and may be absent.
  void map_rows(AnyStep step, Extent region, VolumeRef in, VolumeRef out);
  /// The threads that pay for so many voxels.
  [[nodiscard]] int threads_for(Extent extent) const;
  void reserve_scratch(int threads, std::int64_t bytes);
  void add_up_strips(AnyStep step);

  /// Runs `task(outer, inner, scratch)` for every pair of indices.
  template <class Task>
  void for_pairs(int threads, int outers, int inners, const Task& task) const {
    parallel_for(std::int64_t{outers} * inners, threads, [&](std::int64_t index, int worker) {
      task(static_cast<int>(index / inners), static_cast<int>(index % inners), scratch_[worker].get());
    });
  }

  Isa isa_ = chosen_isa();
  int width_ = 2 * lanes_of(isa_);  ///< Of a strip.
  StripFunction* apply_;
  std::vector<Sums> strip_sums_;

 private:
  template <class Visit>
  void for_rows(VolumeRef volume, Extent origin, Extent extent, const Visit& visit);
  void write_reachable(const Volume& target, const ArrayView& source, Extent origin) final;
  void read_reachable(const Volume& source, const Destination& target, Extent origin) final;

  int most_threads_;
  std::vector<std::shared_ptr<void>> scratch_;  ///< By worker.
  std::int64_t scratch_bytes_ = 0;
  Sums sums_{};
};

}  // namespace wavefold::engine::cpu
