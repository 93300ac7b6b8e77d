#include "compare/refiner.hpp"

#include <bit>
#include <numeric>

#include "compare/kernels/steps.hpp"
#include "compare/poses.hpp"
#include "engine/portions.hpp"

namespace wavefold::compare {
namespace {

/// In C order, and as (x, y, z).
Vector shift_numbered(int number) {
  const auto [plane, rest] = std::div(number, 9);
  const auto [row, column] = std::div(rest, 3);
  return {column - 1.0, row - 1.0, plane - 1.0};
}

float variance_at(const Shifts& means, const Shifts& squares, int shift) {
  return squares.at[shift] - means.at[shift] * means.at[shift];
}

/// The best shift, improved by a parabola on each axis that has room for one.
Vector summit_of(const Shifts& scores, int best) {
  Vector shift = shift_numbered(best);
  for (int axis = 0, stride = 1; axis < 3; ++axis, stride *= 3) {
    if (shift[axis] != 0) continue;
    const double before = scores.at[best - stride];
    const double after = scores.at[best + stride];
    const double bend = 2 * scores.at[best] - before - after;
    if (std::isfinite(bend) && bend > 0) shift[axis] = (after - before) / (2 * bend);
  }
  return shift;
}

}  // namespace

// Views on a golden spiral, each turned in its plane by another irrational share.
std::vector<Matrix> spread_rotations(Extent size) {
  constexpr int kCount = 32;
  std::vector<Matrix> rotations;
  for (int i = 0; i < kCount; ++i) {
    const double tilt = size.z > 1 ? std::acos(1 - (2 * i + 1.0) / kCount) * 180 / std::numbers::pi : 0;
    rotations.push_back(rotation_from({360 * std::numbers::phi * i, tilt, 360 * std::numbers::sqrt2 * i},
                                      Convention::relion));
  }
  return rotations;
}

Refiner::Refiner(const Pattern& pattern, int batch, Device device, int threads)
    : pattern_(pattern),
      batch_(static_cast<int>(std::bit_floor(static_cast<unsigned>(batch)))),
      kernels_(pattern, batch_, device, threads) {}

float Refiner::Attempt::fit() const {
  return score() * std::sqrt(variance_at(around.means, around.squares, best));
}

void Refiner::check_for_clutter() {
  const Batch one{1, pattern_.size()};
  const std::span mask(pattern_.mask.data(), pattern_.mask.size());
  const double energy = std::inner_product(mask.begin(), mask.end(), mask.begin(), 0.0) /
                        std::pow(std::reduce(mask.begin(), mask.end(), 0.0), 2);
  const std::vector<Matrix> rotations = spread_rotations(one.extent);
  const double share = 1 / (energy * static_cast<double>(one.voxels() * std::ssize(rotations)));
  std::vector<float> power(one.half().voxels());
  for (const Matrix& rotation : rotations) {
    kernels_.prepare({&rotation, 1});
    const Scratch<Bin> spectrum = processor().spectrum(processor().bring(kernels_.templates()));
    std::ranges::transform(
        processor().queue().download(spectrum.get(), std::ssize(power)), power, power.begin(),
        [&](Bin bin, float sum) { return sum + static_cast<float>(share * inner(bin, bin)); });
  }
  template_power_ = processor().queue().upload(power);
}

OwnBoxes Refiner::prepare(std::span<const Attempt> attempts) {
  const bool is_rounded = engine::Portions::of(processor().device()).plans_each_count;
  const std::size_t count = is_rounded ? std::bit_ceil(attempts.size()) : attempts.size();
  std::vector rotations(count, kIdentity);
  std::vector<int> owners(count);
  std::ranges::transform(attempts, rotations.begin(), &Attempt::rotation);
  std::ranges::transform(attempts, owners.begin(), &Attempt::owner);
  kernels_.prepare(rotations);
  owners_ = processor().queue().upload(owners);
  return {boxes_.get(), owners_.get(), pattern_.size()};
}

void Refiner::score(std::span<Attempt> attempts, bool knows_surroundings) {
  engine::Queue& queue = processor().queue();
  for (std::size_t first = 0; first < attempts.size(); first += batch_) {
    CancelScope::poll();
    const std::span some = attempts.subspan(first, std::min<std::size_t>(batch_, attempts.size() - first));
    const Batch batch{static_cast<int>(some.size()), pattern_.size()};
    const OwnBoxes data = prepare(some);
    if (!knows_surroundings) {
      const auto* masks = static_cast<const float*>(kernels_.masks().data);
      const std::vector<Shifts> means = queue.reduce(batch, ShiftedProducts<false>{masks, data});
      const std::vector<Shifts> squares = queue.reduce(batch, ShiftedProducts<true>{masks, data});
      for (std::size_t i = 0; i < some.size(); ++i) some[i].around = {means[i], squares[i]};
    }
    const std::vector<Shifts> products = queue.reduce(
        batch, ShiftedProducts<false>{static_cast<const float*>(kernels_.templates().data), data});
    for (std::size_t i = 0; i < some.size(); ++i) {
      Attempt& own = some[i];
      for (int shift = 0; shift < Shifts::kCount; ++shift) {
        const float variance = variance_at(own.around.means, own.around.squares, shift);
        own.scores.at[shift] = may_go_[own.owner].at(shift) && variance > LocalWeight::kLeastVariance
                                   ? candidates_[own.owner].sign * products[i].at[shift] / std::sqrt(variance)
                                   : -INFINITY;
      }
      own.best = static_cast<int>(std::ranges::max_element(own.scores.at) - own.scores.at);
      own.template_deviation = kernels_.deviation(i);
    }
  }
}

void Refiner::climb(std::vector<Attempt>& poses, double step) {
  constexpr int kMostRounds = 40;
  const int turns = pattern_.size().z > 1 ? 6 : 2;
  std::vector angles(poses.size(), step / 2);
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<Attempt> attempts;
    for (const Attempt& pose : poses) {
      const double angle = angles[pose.owner];
      for (int turn = 0; angle >= step / 8 && turn < turns; ++turn)
        attempts.emplace_back(pose).rotation =
            product(turn_about(kIdentity.at(2 - turn / 2), turn % 2 == 0 ? angle : -angle), pose.rotation);
    }
    if (attempts.empty()) return;
    score(attempts, !pattern_.rotates_mask);
    for (auto first = attempts.begin(); first != attempts.end(); first += turns) {
      const Attempt& best = *std::ranges::max_element(first, first + turns, {}, &Attempt::score);
      if (best.score() > poses[best.owner].score() + 1e-6F) {
        poses[best.owner] = best;
      } else {
        angles[best.owner] /= 2;
      }
    }
  }
}

// With the residual r, the mask m and the templates' mean power P: z = a / sqrt(mean(P |DFT(m r)|^2) / sum
// m^2).
void Refiner::grade(std::span<const Attempt> poses) {
  engine::Queue& queue = processor().queue();
  const OwnBoxes data = prepare(poses);
  const ArrayView templates = kernels_.templates();
  const Batch batch{static_cast<int>(templates.shape[0]) / pattern_.size().z, pattern_.size()};
  std::vector fits(batch.items, Residual::Fit{});
  std::ranges::transform(poses, fits.begin(), [&](const Attempt& pose) {
    return Residual::Fit{pose.best, pose.around.means.at[pose.best],
                         std::isinf(pose.score()) ? 0 : candidates_[pose.owner].sign * pose.fit()};
  });
  const Scratch<float> residuals = processor().volumes(batch);
  const Scratch<Bin> spectra = processor().spectra(batch);
  const Scratch<Residual::Fit> fits_there = queue.upload(fits);
  queue.each(batch, Residual{residuals.get(), static_cast<const float*>(kernels_.masks().data),
                             static_cast<const float*>(templates.data), data, fits_there.get()});
  queue.forward(batch, residuals.get(), spectra.get());
  const auto variances =
      queue.reduce(batch.half(), WeightedPower{spectra.get(), template_power_.get(), batch.extent.x});
  for (std::size_t i = 0; i < poses.size(); ++i)
    candidates_[i].local_z = std::abs(fits[i].amplitude) / std::sqrt(variances[i].sum[0] + 1e-30);
}

void Refiner::refine_batch(const Brick& brick, std::span<Candidate> candidates, Freedom freedom) {
  candidates_ = candidates;
  const Extent size = pattern_.size();
  std::vector<Extent> corners;
  std::vector<Attempt> poses;
  may_go_.clear();
  for (const Candidate& candidate : candidates) {
    const auto [x, y, z] = candidate.position;
    const Extent voxel =
        per_axis([](double at, int origin) { return static_cast<int>(std::lround(at)) - origin; },
                 engine::PerAxis<double>{z, y, x}, brick.origin);
    corners.push_back(per_axis([](int at, int length) { return at - length / 2 - 1; }, voxel, size));
    poses.push_back({.owner = static_cast<int>(poses.size()), .rotation = candidate.rotation});
    for (int shift = 0; bool& may_go : may_go_.emplace_back()) {
      const Vector to = shift_numbered(shift);
      const auto stays_in = [&](int axis, int at, int length) {
        return at + to[axis] >= 0 && at + to[axis] < length;
      };
      may_go = shift++ == Shifts::kNone ||
               (freedom.shifts && stays_in(2, voxel.z, brick.size.z) && stays_in(1, voxel.y, brick.size.y) &&
                stays_in(0, voxel.x, brick.size.x));
    }
  }
  engine::Queue& queue = processor().queue();
  const Batch boxes{static_cast<int>(poses.size()), per_axis([](int length) { return length + 2; }, size)};
  if (!boxes_) boxes_ = processor().volumes({batch_, boxes.extent});
  queue.each(boxes, CutBoxes{boxes_.get(), brick.voxels.get(), brick.size, queue.upload(corners).get()});

  score(poses, false);
  if (freedom.step > 0) climb(poses, freedom.step);
  for (const Attempt& pose : poses) {
    if (std::isinf(pose.score())) continue;  // it lies where the data is flat
    Candidate& own = candidates[pose.owner];
    std::ranges::transform(own.position, summit_of(pose.scores, pose.best), own.position.begin(),
                           std::plus{});
    own.rotation = pose.rotation;
    own.score = std::min(pose.score(), 1.0F);
    own.amplitude = pose.fit() / pose.template_deviation;
  }
  if (template_power_) grade(poses);
}

void Refiner::refine(const Brick& brick, std::span<Candidate> candidates, Freedom freedom) {
  for (std::size_t first = 0; first < candidates.size(); first += batch_)
    refine_batch(brick, candidates.subspan(first, std::min<std::size_t>(batch_, candidates.size() - first)),
                 freedom);
}

}  // namespace wavefold::compare
