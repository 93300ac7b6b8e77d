#include "deconvolution/blur.hpp"

#include <algorithm>

namespace wavefold::deconvolution {

using engine::AnyStep;
using engine::Direction;
using engine::Then;

namespace {

Step as_step(const IterationStep& step) {
  return std::visit([](const auto& one) { return Step{one}; }, step);
}

AnyStep with_sums(AnyStep step, Summing summing) {
  return summing == Summing::onward ? step.summed_onward() : step.summed(summing == Summing::anew);
}

/// 1 at plane k, and falling to 0 at its neighbours. The first and the last stay 1 beyond their planes.
double tent(std::span<const double> planes, std::size_t k, double depth) {
  if (depth < planes[k])
    return k == 0 ? 1 : std::max(0.0, (depth - planes[k - 1]) / (planes[k] - planes[k - 1]));
  return k + 1 == planes.size() ? 1 : std::max(0.0, (planes[k + 1] - depth) / (planes[k + 1] - planes[k]));
}

}  // namespace

std::vector<Extent> Blur::volumes(Extent grid, std::size_t psfs) {
  if (psfs == 1) return {};
  return {grid, grid, grid, {grid.z, static_cast<int>(psfs), grid.x}};
}

Blur::Blur(engine::Backend& backend, Extent grid, std::vector<engine::TransferFunction> transfers,
           std::size_t psfs)
    : backend_(backend), grid_(grid), transfers_(std::move(transfers)), psfs_(psfs) {
  const std::array members{&held_, &layer_, &sum_, &tents_};
  for (std::size_t i = 0; const Extent extent : volumes(grid, psfs))
    *members.at(i++) = backend.make_volume(extent);
}

void Blur::place(std::span<const double> depths, std::span<const double> planes) {
  const Array table(engine::shape_of(volumes(grid_, psfs_).back(), 3));
  present_.clear();
  for (std::size_t k = 0; k < psfs_; ++k) {
    for (std::size_t z = 0; z < depths.size(); ++z)
      std::fill_n(table.data() + (z * psfs_ + k) * grid_.x, grid_.x,
                  static_cast<float>(tent(planes, k, depths[z])));
    if (std::ranges::any_of(depths, [&](double depth) { return tent(planes, k, depth) > 0; }))
      present_.push_back(k);
  }
  backend_.write(tents_, table);
}

void Blur::scale_for(Direction direction) {
  if (!limits_) return backend_.store_float16({});
  backend_.store_float16(direction == Direction::convolve ? limits_->convolve : limits_->correlate);
}

void Blur::shrink_transfer() {
  scale_for(Direction::convolve);
  is_transfer_shrunk_ = true;
  backend_.keep_in_float16(transfers_.front());
}

void Blur::remake_transfer(const Kernel& psf, const engine::Volume& idle) {
  limits_.reset();
  scale_for(Direction::convolve);
  transfers_.front() = transfer_function(backend_, grid_, psf, idle);
  is_transfer_shrunk_ = false;
}

void Blur::begin(Direction first, const IterationStep& step, Extent region, Summing summing) {
  scale_for(first);
  if (is_uniform()) return backend_.begin(with_sums(as_step(step), summing), region);
  backend_.map(with_sums(Step{Unfused{.step = step, .source = {}, .target = held_.ref}}, summing), region);
  held_region_ = region;
}

void Blur::filter(Direction direction, const IterationStep& step, Extent region, Then then, Summing summing) {
  if (is_uniform()) {
    scale_for(direction == Direction::convolve ? Direction::correlate : Direction::convolve);
    const bool is_unmatched = direction == Direction::correlate && transfers_.size() > 1;
    return backend_.filter(transfers_[is_unmatched ? 1 : 0], is_unmatched ? Direction::convolve : direction,
                           with_sums(as_step(step), summing), region, then);
  }
  add_up_strata(direction);
  backend_.map(with_sums(Step{Unfused{.step = step, .source = sum_.ref, .target = held_.ref}}, summing),
               region);
  held_region_ = region;
}

void Blur::apply(const engine::Volume& volume, Extent region, Direction direction) {
  if (is_uniform()) return filter_into(volume.ref, volume.ref, region, 0, direction);
  backend_.map(Step{Layer{.source = volume.ref, .target = held_.ref}}, region);
  held_region_ = region;
  add_up_strata(direction);
  backend_.map(Step{Layer{.source = sum_.ref, .target = volume.ref}}, grid_);
}

void Blur::filter_into(VolumeRef target, VolumeRef source, Extent region, std::size_t psf,
                       Direction direction) {
  const auto unmoved = [](int size, int period) {
    return AxisMap{.size = size, .grid = period, .before = 0};
  };
  scale_for(direction);
  backend_.begin(Step{engine::Extend{.source = source, .map = per_axis(unmoved, region, grid_)}}, region);
  backend_.filter(transfers_[psf], direction, Step{engine::Store{target}}, grid_, Then::stop);
}

void Blur::add_up_strata(Direction direction) {
  for (const std::size_t k : present_) {
    const auto row = static_cast<int>(k);
    const bool is_forward = direction == Direction::convolve;
    if (is_forward)
      backend_.map(Step{Layer{.source = held_.ref, .target = layer_.ref, .tents = tents_.ref, .row = row}},
                   held_region_);
    filter_into(layer_.ref, is_forward ? layer_.ref : held_.ref, held_region_, k, direction);
    backend_.map(Step{Layer{.source = layer_.ref,
                            .target = sum_.ref,
                            .tents = is_forward ? VolumeRef{} : tents_.ref,
                            .row = row,
                            .adds = k != present_.front()}},
                 grid_);
  }
}

}  // namespace wavefold::deconvolution
