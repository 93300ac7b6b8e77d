#include "compare/match_kernels.hpp"

namespace wavefold::compare {

MatchKernels::MatchKernels(const Pattern& pattern, int batch, Device device, int threads)
    : pattern_(pattern), processor_({.device = device, .threads = threads}, device), batch_{batch, size_} {
  if (pattern.rotates_mask) {
    mask_ = processor_.bordered(mask_.get(), size_);
    masks_ = processor_.volumes(batch_);
  }
  if (pattern.weights.size() > 0) {
    weights_ = processor_.floats(pattern.weights);
    spectra_ = processor_.spectra(batch_);
  }
}

void MatchKernels::prepare(std::span<const Matrix> rotations) {
  engine::Queue& queue = processor_.queue();
  batch_.items = static_cast<int>(rotations.size());
  std::vector<Pullback> pullbacks;
  for (const Matrix& rotation : rotations) pullbacks.push_back(pullback_of({.rotation = rotation}, size_));
  const Scratch<Pullback> poses = queue.upload(pullbacks);
  queue.each(batch_, Resample{rotated_.get(), {particle_.get(), size_}, poses.get()});
  if (pattern_.rotates_mask) queue.each(batch_, Resample{masks_.get(), {mask_.get(), size_}, poses.get()});
  if (weights_) {
    queue.forward(batch_, rotated_.get(), spectra_.get());
    queue.each(batch_.half(),
               Weigh{spectra_.get(), weights_.get(), 1 / static_cast<float>(batch_.voxels_per_item())});
    queue.inverse(batch_, spectra_.get(), rotated_.get());
  }
  sums_ = queue.reduce(batch_, WeightedSums{rotated_.get(), masks_.get(), pattern_.rotates_mask});
}

double MatchKernels::deviation(std::size_t item) const {
  const auto& [weight, sum, squares] = sums_[item].sum;
  return std::sqrt(std::max(squares / weight - std::pow(sum / weight, 2), 1e-30));
}

ArrayView MatchKernels::reversed(float* kernels, bool with_template, float sign) {
  std::vector<ReversedKernel::Terms> terms;
  for (const Totals<3>& totals : sums_) {
    const auto& [weight, sum, squares] = totals.sum;
    const double variance = with_template ? squares / weight - std::pow(sum / weight, 2) : 1;
    const bool is_flat = weight <= 0 || variance <= 1e-12 * squares / weight;
    terms.push_back({.level = is_flat ? 0 : static_cast<float>(sum / weight),
                     .scale = is_flat ? 0 : static_cast<float>(sign / (weight * std::sqrt(variance)))});
  }
  processor_.queue().each(
      batch_,
      ReversedKernel{kernels, with_template ? rotated_.get() : nullptr, masks_.get(), pattern_.rotates_mask,
                     processor_.queue().upload(terms).get(), batch_.voxels_per_item()});
  processor_.queue().wait();
  return {kernels, {std::int64_t{batch_.items} * size_.z, size_.y, size_.x}, processor_.device()};
}

}  // namespace wavefold::compare
