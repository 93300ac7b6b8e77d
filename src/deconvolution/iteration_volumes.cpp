#include "deconvolution/iteration_volumes.hpp"

#include <cmath>
#include <utility>

namespace wavefold::deconvolution {

IterationVolumes::IterationVolumes(const DeconvolveOptions& options, Extent grid, Extent measured,
                                   const std::optional<EdgeGain>& edge_gain, bool has_gain) {
  using Self = IterationVolumes;
  entries_ = {{&Self::data, measured}, {&Self::estimate, grid}};
  const bool is_damped = options.total_variation > 0;
  if (is_damped) entries_.insert(entries_.end(), {{&Self::kept_start, grid}, {&Self::damped, grid}});
  if (options.acceleration == Acceleration::biggs_andrews) {
    entries_.insert(entries_.end(), {{&Self::other_estimate, grid}, {&Self::third_estimate, grid}});
  } else if (options.acceleration == Acceleration::heavy_ball && !is_damped) {
    entries_.push_back({&Self::other_estimate, grid});
  }
  if (edge_gain) entries_.push_back({&Self::edge_table, edge_gain->table_extent});
  if (has_gain) entries_.push_back({&Self::gain, grid});
}

std::vector<Extent> IterationVolumes::on_device() const {
  std::vector<Extent> extents;
  for (const Entry& entry : entries_) {
    if (!entry.is_spilled) extents.push_back(entry.extent);
  }
  return extents;
}

double IterationVolumes::spill(double bytes) {
  std::vector<Entry*> movable;
  for (Entry& entry : entries_) {
    if (entry.member != &IterationVolumes::edge_table) movable.push_back(&entry);  // that is read many times
  }
  double least = INFINITY;
  const unsigned all = (1U << movable.size()) - 1;
  for (unsigned subset = 0; subset <= all; ++subset) {
    const auto has = [&](std::size_t i) { return (subset >> i & 1U) != 0; };
    double freed = 0;
    for (std::size_t i = 0; i < movable.size(); ++i)
      freed += has(i) ? engine::gpu_volume_bytes(movable[i]->extent) : 0;
    // Of equals the later is taken: the first estimate is filled by a map, which crosses the bus slowly.
    if (freed > least || (freed < bytes && subset != all)) continue;
    least = freed;
    for (std::size_t i = 0; i < movable.size(); ++i) movable[i]->is_spilled = has(i);
  }
  return least;
}

void IterationVolumes::allocate(engine::Backend& backend) {
  for (const auto& [member, extent, is_spilled] : entries_)
    this->*member = is_spilled ? backend.make_host_volume(extent) : backend.make_volume(extent);
}

const IterationVolumes::Entry* IterationVolumes::one_across_bus(bool uses_gain) const {
  const Entry* last = nullptr;
  for (const Entry& entry : entries_) {
    const engine::Volume& volume = this->*entry.member;
    if (volume.is_across_bus && (&volume != &gain || uses_gain)) last = &entry;
  }
  return last;
}

void IterationVolumes::bring_in(const Entry& entry, engine::Backend& backend) {
  engine::Volume& volume = this->*entry.member;
  left_on_host_ = std::exchange(volume, backend.make_volume(entry.extent));
  brought_ = volume.ref.data;
  const bool is_filled = &volume == &data || &volume == &estimate || &volume == &gain;
  if (is_filled) backend.map(Step{Layer{.source = left_on_host_.ref, .target = volume.ref}}, entry.extent);
}

void IterationVolumes::send_back() {
  for (const Entry& entry : entries_) {
    if ((this->*entry.member).ref.data == brought_) this->*entry.member = left_on_host_;
  }
  brought_ = nullptr;
}

}  // namespace wavefold::deconvolution
