#include "compare/scorer.hpp"

#include "compare/filter.hpp"
#include "compare/scores.hpp"
#include "compare/tilt_weight.hpp"

namespace wavefold::compare {

Scorer::Scorer(const VolumeProcessor& processor, const ArrayView& reference, const AlignOptions& options)
    : processor_(processor),
      options_(options),
      size_(extent_of(reference.shape)),
      lags_(per_axis([](int reach, int length) { return 2 * std::min(reach, (length - 1) / 2) + 1; },
                     Extent{options.search[0], options.search[1], options.search[2]}, size_)),
      band_(weights_of({.band = options.filter.band}, reference.shape)) {
  const Resident resident = processor.bring(reference);
  const Moments own = processor.finite_moments(resident, "the reference");
  require(own.scatter_a() > 0, "the reference is constant");
  Scaling scaling{.unit = Scaling::standard(own).unit};
  Scratch<float> mask;
  if (options.mask) require_same_shape(reference.shape, "the reference", options.mask->shape, "the mask");
  if (options.mask || options.score == Score::constrained) {
    mask =
        options.mask ? processor.soft_mask(*options.mask) : processor.floats(filling_sphere(reference.shape));
    scaling.level =
        scaling.unit * processor.background(processor.floats(resident, scaling).get(), mask.get(), size_);
  }
  unit_ = scaling.unit;
  processor.queue().each(
      {1, size_}, Convert{volumes_.get(), resident.elements, scaling.level, 1 / unit_, {}, mask.get()});
  reference_ = processor.bordered(volumes_.get(), size_);
  // Interpolation reaches across a voxel's diagonal.
  radius_ = std::sqrt(processor.queue().reduce({1, size_}, FarthestVoxel{volumes_.get(), size_})[0].squared) +
            1.75F;

  // Refining needs the peak's neighbours.
  const Extent reach =
      per_axis([&](int lags) { return lags / 2 + (options.refine && lags > 1 ? 1 : 0); }, lags_);
  if (NearLags::suits(size_, reach)) near_.emplace(processor, size_, reach, capacity_);
  if (!near_ || options.score == Score::fsc_tomo) products_ = processor.spectra({capacity_, size_});
}

Scorer::Target Scorer::prepare(const ArrayView& particle, const std::string& name, const Array& measured,
                               const Vector& around) {
  if (measured.data() != measured_.data()) {
    measured_ = measured;
    const Array weights(measured.shape());
    std::transform(band_.data(), band_.data() + band_.size(), measured.data(), weights.data(),
                   std::multiplies{});
    weights_ = processor_.floats(weights);
    magnitudes_ = processor_.floats(magnitudes_of(weights));
  }
  constexpr double kSigmas = FscTomoOptions().sigmas;
  const Resident resident = processor_.bring(particle);
  const Scaling scaling = Scaling::standard(processor_.finite_moments(resident, name));
  const Batch half = Batch{1, size_}.half();
  const Scratch<Bin> filtered = processor_.spectrum(resident, scaling);
  processor_.queue().each(half, Weigh{filtered.get(), magnitudes_.get()});
  const Extent center = per_axis([](double shift) { return static_cast<int>(std::lround(shift)); },
                                 engine::PerAxis<double>{around[2], around[1], around[0]});
  Target target{
      .scaling = scaling,
      .weights = weights_,
      .filtered = filtered,
      .power = processor_.queue().reduce(half, CrossPower{filtered.get(), filtered.get(), size_.x})[0].sum[2],
      .first_lag = per_axis([](int middle, int lags) { return middle - lags / 2; }, center, lags_)};
  if (near_) target.bundles = near_->target(filtered.get(), weights_.get(), center);
  if (options_.score == Score::ccc || options_.score == Score::dot)
    target.voxels = processor_.floats(resident, scaling);
  if (options_.score == Score::fsc_tomo) {
    target.spectrum = processor_.spectrum(resident, scaling);
    if (const auto range = tilt_range_of(options_.filter))
      target.floor = wedge_floor(processor_, target.spectrum.get(), size_, *range, kSigmas);
  }
  return target;
}

void Scorer::resample(const std::vector<Trial>& shifts) {
  std::vector<Pullback> pullbacks;
  for (std::size_t i = 0; i < rotations_.size(); ++i) {
    const auto [x, y, z] = shifts[i].shift;
    pullbacks.push_back(pullback_of({.rotation = rotations_[i], .shift = {x, y, z}}, size_));
  }
  processor_.queue().each(
      batch(),
      Resample{
          volumes_.get(), {reference_.get(), size_}, processor_.queue().upload(pullbacks).get(), radius_});
}

void Scorer::rotate(std::vector<Matrix> rotations) {
  rotations_ = std::move(rotations);
  resample(std::vector<Trial>(rotations_.size()));
  processor_.queue().forward(batch(), volumes_.get(), rotated_.get());
  if (near_) near_->set_references(rotated_.get(), batch().items);
}

Trial Scorer::locate(const PeakOfLags::State& peak, Extent first_lag) const {
  const int place = peak.place - 1;
  const std::array whole{first_lag.x + place % lags_.x, first_lag.y + place / lags_.x % lags_.y,
                         first_lag.z + place / lags_.x / lags_.y};
  const std::array searched{lags_.x > 1, lags_.y > 1, lags_.z > 1};
  Trial trial{.score = peak.value, .shift = {}};
  for (int axis = 0; axis < 3; ++axis) {
    // The top of the parabola through three lags.
    const float slope = (peak.after[axis] - peak.before[axis]) / 2;
    const float bend = 2 * peak.value - peak.after[axis] - peak.before[axis];
    const float offset =
        options_.refine && searched[axis] && bend > 0 ? std::clamp(slope / bend, -0.5F, 0.5F) : 0;
    trial.shift[axis] = static_cast<float>(whole[axis]) + offset;
    trial.score += offset * (slope - bend * offset / 2);
  }
  return trial;
}

std::vector<double> Scorer::scores_at(const std::vector<Trial>& shifts, const Target& target) {
  resample(shifts);
  std::vector<double> scores;
  if (options_.score == Score::fsc_tomo) {
    const Band band = options_.filter.band.value_or(Band{});
    processor_.queue().forward(batch(), volumes_.get(), products_.get());
    const MeasuredProducts products{target.spectrum.get(),
                                    products_.get(),
                                    Frequencies::per_voxel(size_),
                                    target.floor,
                                    target.floor,
                                    band.low,
                                    band.high};
    std::ranges::transform(processor_.queue().reduce(batch().half(), products), std::back_inserter(scores),
                           cosine_of);
    return scores;
  }
  const Resident particle = processor_.of(target.voxels.get(), size_);
  for (const Moments& m :
       processor_.moments(particle, processor_.of(volumes_.get(), size_), nullptr, batch().items)) {
    scores.push_back(options_.score == Score::ccc ? m.correlation()
                                                  : unit_ * (target.scaling.unit * m.mean_product() +
                                                             target.scaling.level * m.mean_b()));
  }
  return scores;
}

Scorer::Powers Scorer::cross_powers(const Target& target, Bin* products) const {
  const CrossPower sums{target.filtered.get(), rotated_.get(), size_.x, target.weights.get(), products};
  Powers powers;
  for (const auto& [sum] : processor_.queue().reduce(batch().half(), sums))
    powers.push_back(sum[options_.score == Score::ccc_tomo ? 1 : 2]);
  return powers;
}

std::vector<Trial> Scorer::score_all_lags(const Target& target) {
  const Powers powers = cross_powers(target, products_.get());
  processor_.queue().inverse(batch(), products_.get(), volumes_.get());
  std::vector<Trial> trials;
  for (const auto& peak :
       processor_.queue().reduce({batch().items, lags_}, PeakOfLags{volumes_.get(), size_, target.first_lag}))
    trials.push_back(locate(peak, target.first_lag));
  return graded(std::move(trials), powers, target);
}

std::vector<std::vector<Trial>> Scorer::score_near_lags(NearLags& near, std::span<const Target> targets,
                                                        const std::function<void()>& go_on) {
  const std::size_t together = near.together();
  std::vector<std::vector<PeakOfLags::State>> peaks;  // of each run of targets, by rotation
  for (std::size_t first = 0; first < targets.size(); first += together) {
    std::vector<const float*> some(std::min(together, targets.size() - first));
    for (std::size_t i = 0; i < some.size(); ++i) some[i] = targets[first + i].bundles.get();
    peaks.push_back(near.peaks(some, lags_));
  }
  std::vector<Powers> powers(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const bool has_own_weights = i == 0 || targets[i].weights != targets[i - 1].weights;
    if (options_.score == Score::constrained)
      powers[i] = has_own_weights ? near.powers(targets[i].weights) : powers[i - 1];
    if (options_.score == Score::ccc_tomo) powers[i] = cross_powers(targets[i]);
  }
  const std::size_t count = rotations_.size();
  if (scores_peak()) go_on();
  std::vector<std::vector<Trial>> trials;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& run = peaks[i / together];
    std::vector<Trial> own(count);
    for (std::size_t k = 0; k < count; ++k)
      own[k] = locate(run[k * run.size() / count + i % together], targets[i].first_lag);
    trials.push_back(graded(std::move(own), powers[i], targets[i]));
  }
  if (!scores_peak()) go_on();
  return trials;
}

std::vector<std::vector<Trial>> Scorer::score(std::span<const Target> targets,
                                              const std::function<void()>& go_on) {
  if (near_) return score_near_lags(*near_, targets, go_on);
  std::vector<std::vector<Trial>> trials;
  for (const Target& target : targets) trials.push_back(score_all_lags(target));
  go_on();
  return trials;
}

std::vector<Trial> Scorer::graded(std::vector<Trial> trials, const Powers& powers, const Target& target) {
  const std::vector<double> others = scores_peak() ? std::vector<double>() : scores_at(trials, target);
  const auto value_of = [&](std::size_t i) {
    if (!scores_peak()) return others[i];
    if (options_.score == Score::ccc_tomo)
      return trials[i].score / spread_of_lags(powers[i], static_cast<double>(voxel_count(size_)));
    return std::min(cosine_of({trials[i].score, target.power, powers[i]}), 1.0);
  };
  for (std::size_t i = 0; i < trials.size(); ++i) trials[i].score = static_cast<float>(value_of(i));
  return trials;
}

}  // namespace wavefold::compare
