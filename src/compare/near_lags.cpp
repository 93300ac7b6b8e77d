#include "compare/near_lags.hpp"

#include <algorithm>
#include <utility>

#include "engine/portions.hpp"

namespace wavefold::compare {
namespace {

/// Without its factors.
LagAxis group_lags(int length, int reach) {
  const int groups = std::max(1, ceil_div(reach, LagFactors::kMostPairs));
  return {nullptr, length, groups, std::max(LagAxis::kLeastPairs, ceil_div(reach, groups))};
}

}  // namespace

bool NearLags::suits(Extent size, Extent reach) {
  // Each group is a sweep of its own, and each sum must be well below its input in size.
  constexpr int kMostGroups = 3;
  const auto is_few = per_axis(
      [](int length, int most) {
        const LagAxis axis = group_lags(length, most);
        return axis.groups <= kMostGroups && 2 * axis.slots() <= length;
      },
      size, reach);
  return is_few.z && is_few.y && is_few.x;
}

NearLags::NearLags(const VolumeProcessor& processor, Extent size, Extent reach, int capacity)
    : processor_(processor),
      size_(size),
      reach_(reach),
      axes_(per_axis([this](int length, int most) { return make_axis(length, most); }, size, reach)),
      together_(std::min(8, ceil_div(size.z, axes_.z.slots())) *
                engine::Portions::of(processor.device()).sums_together),
      references_(processor.queue().allocate<float>(2 * bundles(capacity).voxels())) {}

LagAxis NearLags::make_axis(int length, int reach) {
  LagAxis axis = group_lags(length, reach);
  std::vector<LagFactors> factors;
  for (int group = 0; group < axis.groups; ++group) {
    for (int k = 0; k <= length / 2; ++k) {
      LagFactors& own = factors.emplace_back();
      own.weight = k == engine::opposite_index(k, length) ? 0.5F : 1;
      for (int s = 0; s < axis.pairs; ++s) {
        const double angle = 2 * std::numbers::pi * k * (group * axis.pairs + s + 1) / length;
        own.cos[s] = own.weight * static_cast<float>(std::cos(angle));
        own.sin[s] = own.weight * static_cast<float>(std::sin(angle));
      }
    }
  }
  axis.factors = factors_.emplace_back(processor_.queue().upload(factors)).get();
  return axis;
}

Scratch<float> NearLags::target(const Bin* spectrum, const float* weights, Extent center) const {
  const Scratch<Bin> centered = processor_.spectra({1, size_});
  processor_.queue().each(Batch{1, size_}.half(),
                          CenterLags{centered.get(), spectrum, weights, size_, center});
  Scratch<float> planes = processor_.queue().allocate<float>(2 * bundles(1).voxels());
  processor_.queue().each(bundles(1), Bundle{planes.get(), centered.get(), {size_.z, size_.y, columns_}});
  return planes;
}

void NearLags::set_references(const Bin* spectra, int count) {
  count_ = count;
  processor_.queue().each(bundles(count), Bundle{references_.get(), spectra, {size_.z, size_.y, columns_}});
}

std::vector<double> NearLags::powers(const Scratch<float>& weights) {
  if (std::exchange(weights_, weights) != weights)
    processor_.queue().each(bundles(1), BundleWeights{squares_.get(), weights.get(), size_});
  const Batch planes{count_, {1, pitch_ / kLagRun, kLagRun}};
  auto* const along_z = along_z_.reserve<float>(planes.voxels());
  processor_.queue().each(planes, SumPowerAlongZ{along_z, references_.get(), squares_.get(), size_.z});
  const Resident first = processor_.of(along_z, planes.extent);
  std::vector<double> sums;
  for (const Moments& own : processor_.moments(first, first, nullptr, count_))
    sums.push_back(own.count * own.mean_b());
  return sums;
}

std::vector<PeakOfLags::State> NearLags::peaks(const std::vector<const float*>& targets, Extent lags) {
  engine::Queue& queue = processor_.queue();
  const auto given = static_cast<int>(targets.size());
  const int pairs = count_ * given;
  const auto addresses = queue.upload(targets);
  const std::int64_t planes = std::int64_t{pairs} * axes_.z.slots();
  auto* const along_z = along_z_.reserve<float>(2 * planes * pitch_);
  auto* const along_y = along_y_.reserve<float>(2 * planes * axes_.y.slots() * columns_);
  auto* const boxes = boxes_.reserve<float>(pairs * voxel_count(box_));
  const int width = std::min(given, 16);
  queue.each({ceil_div(given, width), {pitch_ / kLagRun * axes_.z.groups, count_ * width, kLagRun}},
             SumLagsAlongZ{{along_z, pitch_}, addresses.get(), given, width, references_.get(), axes_.z});
  queue.each({1, {1, pairs * axes_.z.slots() * axes_.y.groups, columns_}},
             SumLagsAlongY{{along_y, columns_}, {along_z, pitch_}, axes_.y});
  queue.each({1, {1, pairs, box_.z * box_.y * axes_.x.groups}},
             SumLagsAlongX{boxes, {along_y, columns_}, axes_, reach_});
  const Extent first = per_axis([](int reach, int count) { return reach - count / 2; }, reach_, lags);
  return queue.reduce({pairs, lags}, PeakOfLags{boxes, box_, first});
}

}  // namespace wavefold::compare
