#include "compare/picker.hpp"

#include <map>

#include "compare/neighbors.hpp"
#include "compare/peaks.hpp"
#include "core/statistics.hpp"

namespace wavefold::compare {
namespace {

/// Half of the room is for the batch of poses, and half for a brick.
int batch_within(double room, Extent box, const blocks::WorkerConfig& config) {
  const double each = 4.0 * Refiner::kStacks * static_cast<double>(voxel_count(box));
  const int ample = VolumeProcessor::batch_on(config.device, 2 * config.threads, box);
  return static_cast<int>(std::clamp<double>(room / 2 / each, 1, ample));
}

/// The value below which a share of the picks' evidence lies. Doubtful picks count for little.
double quantile_of(std::vector<Pick> picks, double Pick::* value, double share) {
  std::ranges::sort(picks, {}, value);
  double left = share * evidence_of({.kept = picks});
  for (const Pick& pick : picks) {
    left -= std::max(pick.significance - 1, 0.0);
    if (left <= 0) return pick.*value;
  }
  return picks.back().*value;
}

/// Copies of a particle have like amplitudes. A modest fit that is far stronger is gold or the like, and one
/// that is far fainter, in a tomogram with clutter, is a trace of a membrane or a filament.
void drop_unlike(std::vector<Pick>& picks, std::size_t clutter) {
  constexpr double kModest = 1.5;
  constexpr std::size_t kFewestForSpread = 6;
  constexpr std::size_t kFewestForClutter = 3;
  if (picks.empty()) return;
  std::vector<double> amplitudes(picks.size());
  std::ranges::transform(picks, amplitudes.begin(), &Pick::amplitude);
  const double middle = median(std::move(amplitudes));
  const double usual_significance = quantile_of(picks, &Pick::significance, 0.5);
  const double usual_score = quantile_of(picks, &Pick::score, 0.5);
  clutter += std::erase_if(picks, [&](const Pick& pick) {
    // A denser copy would gain as much in significance as in score.
    const bool fits_poorly = pick.significance / usual_significance < 0.75 * pick.score / usual_score;
    return (pick.amplitude > 2 * middle && (pick.significance <= kModest || fits_poorly)) ||
           (pick.amplitude > 3 * middle && pick.significance < usual_significance);
  });
  if (clutter < kFewestForClutter || picks.size() < kFewestForSpread) return;
  const double usual = quantile_of(picks, &Pick::amplitude, 0.5);
  const double spread = quantile_of(picks, &Pick::amplitude, 0.84) - usual;
  std::erase_if(picks, [least = usual - std::max(usual / 3, 4 * spread)](const Pick& pick) {
    return pick.amplitude < least && pick.significance <= kModest;
  });
}

/// Of the places that score well and yet fit poorly, those that lie clear of all picks.
std::size_t count_clutter(const std::vector<Vector>& misfits, const std::vector<Pick>& picks,
                          double diameter) {
  Neighbors places(diameter);
  for (const Pick& pick : picks) places.add(pick.position);
  return std::ranges::count_if(misfits, [&](const Vector& place) { return !places.any_near(place); });
}

/// The correlation that noise reaches as often as a Gaussian does z deviations: -ln(1 - r^2) = (z sigma)^2.
/// That is z sigma for a small one, and stays under 1 in a smooth tomogram, whose sigma is large.
double score_at_level(double z, const ScoreNoise& noise) {
  return std::sqrt(-std::expm1(-std::pow(z * noise.deviation, 2)));
}

}  // namespace

double evidence_of(const Picks& picks) {
  double sum = 0;
  for (const Pick& pick : picks.kept) sum += std::max(pick.significance - 1, 0.0);
  return sum;
}

Picker::Picker(const Tomogram& tomogram, const MatchSetup& setup, const PickOptions& options,
               const blocks::Resources& resources)
    : tomogram_(tomogram),
      setup_(setup),
      options_(options),
      room_(resources.room_on(resources.best_config().device)),
      refiner_(setup.pattern, batch_within(room_, setup.pattern.size(), resources.best_config()),
               resources.best_config().device, resources.threads()) {
  room_ = std::min(room_, resources.room_on(Device::cpu()));
}

Candidate Picker::candidate_at(const ScoreMaps& maps, const Peak& peak) const {
  const Shape voxel(peak.position.rend() - std::ssize(tomogram_.shape()), peak.position.rend());
  const float number = *to_host(maps.index.read({voxel, Shape(voxel.size(), 1)}).front().voxels).data();
  const std::vector<Matrix>& rotations = setup_.search.rotations;
  require(number >= 0 && number < static_cast<float>(rotations.size()) && number == std::round(number),
          "the index map has the rotation {}, but this search has {}; the maps are another search's", number,
          counted(std::ssize(rotations), "rotation"));
  Candidate candidate{{.position = {}, .rotation = rotations[std::lround(number)]}, sign_of(maps.contrast)};
  std::ranges::copy(peak.position, candidate.position.begin());
  return candidate;
}

double Picker::score_at(const ScoreMaps& maps, const Peak& peak) {
  Candidate candidate = candidate_at(maps, peak);
  candidate.sign = 1;
  const Shape voxel(peak.position.rend() - std::ssize(tomogram_.shape()), peak.position.rend());
  refiner_.refine(
      read_brick(refiner_.processor(), tomogram_, setup_.pattern, {voxel, Shape(voxel.size(), 1)}),
      {&candidate, 1}, {.step = 0, .shifts = false});
  return candidate.score;
}

// The candidates of a cube of the tomogram share one reading of it.
void Picker::refine(std::vector<Candidate>& candidates, Refiner::Freedom freedom) {
  const Shape& shape = tomogram_.shape();
  const bool whitens = setup_.pattern.whitening.size() > 0;
  const double widest =
      std::cbrt(room_ / 2 / (whitens ? 40 : 12)) - (whitens ? 3 : 1) * setup_.pattern.size().x;
  const auto side = static_cast<std::int64_t>(std::clamp(widest, 16.0, 160.0));
  const auto cube_of = [&](const Candidate& candidate) {
    Shape origin(shape.size());
    std::transform(candidate.position.begin(), candidate.position.begin() + std::ssize(shape),
                   origin.rbegin(), [&](double at) { return std::llround(at) / side * side; });
    return origin;
  };
  std::map<Shape, std::vector<Candidate*>> cubes;
  for (Candidate& candidate : candidates) cubes[cube_of(candidate)].push_back(&candidate);
  for (const auto& [origin, places] : cubes) {
    std::vector<Candidate> own;
    for (const Candidate* place : places) own.push_back(*place);
    refiner_.refine(
        read_brick(refiner_.processor(), tomogram_, setup_.pattern, {origin, Shape(shape.size(), side)}), own,
        freedom);
    for (std::size_t i = 0; i < own.size(); ++i) *places[i] = own[i];
  }
}

std::vector<std::vector<double>> Picker::shares_further_on(const std::vector<Pick>& picks, Contrast contrast,
                                                           double distance) {
  const Shape& shape = tomogram_.shape();
  const Vector axis = setup_.core.long_axis();
  std::vector<Candidate> probes;
  std::vector<std::size_t> owners;
  for (std::size_t owner = 0; owner < picks.size(); ++owner) {
    const Pick& pick = picks[owner];
    const Vector along = product(pick.rotation, axis);
    for (const double step : {-distance, distance}) {
      Candidate probe{{.position = {}, .rotation = pick.rotation}, sign_of(contrast)};
      bool is_inside = true;
      for (std::size_t i = 0; i < shape.size(); ++i) {
        const double at = probe.position.at(i) = std::round(pick.position.at(i) + step * along.at(i));
        is_inside = is_inside && at >= 0 && at < static_cast<double>(shape.at(shape.size() - 1 - i));
      }
      if (!is_inside) continue;
      probes.push_back(probe);
      owners.push_back(owner);
    }
  }
  refine(probes, {.step = 0, .shifts = true});
  std::vector<std::vector<double>> shares(picks.size());
  for (std::size_t i = 0; i < probes.size(); ++i)
    shares[owners[i]].push_back(probes[i].amplitude / picks[owners[i]].amplitude);
  return shares;
}

// A particle ends where its template ends. On a filament the template fits about as well further on, with no
// dip on the way as between neighbours. If most picks lie so, the template is itself a stretch of filament.
void Picker::drop_stretches(std::vector<Pick>& picks, Contrast contrast) {
  constexpr double kNoDip = 0.85;  // of the amplitude, like the next two
  constexpr double kGoesOn = 0.4;
  constexpr double kAlike = 0.25;  // where only one side lies within the tomogram
  const auto halfway = shares_further_on(picks, contrast, setup_.search.diameter / 2);
  const auto beyond = shares_further_on(picks, contrast, setup_.search.diameter);
  Picks ending;
  Picks stretches;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const std::vector<double>& far = beyond[i];
    const bool goes_on =
        far.size() == 2 ? std::ranges::min(far) > kGoesOn : far.size() == 1 && std::abs(far[0] - 1) < kAlike;
    (goes_on && std::ranges::max(halfway[i]) > kNoDip ? stretches : ending).kept.push_back(picks[i]);
  }
  if (evidence_of(ending) > evidence_of(stretches)) picks = std::move(ending.kept);
}

// Unlike a distance, the overlap of the particles themselves lets rods lie side by side.
std::vector<Pick> Picker::without_ghosts(const std::vector<Pick>& ranked) const {
  std::vector<Pick> kept;
  Neighbors places(options_.radius.value_or(2 * setup_.core.reach()));
  for (const Pick& pick : ranked) {
    const Matrix back = transposed(pick.rotation);
    const auto overlaps = [&](std::size_t number) {
      Vector apart{};
      std::ranges::transform(kept[number].position, pick.position, apart.begin(), std::minus{});
      return options_.radius ||
             setup_.core.overlap({product(back, kept[number].rotation), product(back, apart)}) > 0.1;
    };
    if (places.any_near(pick.position, overlaps)) continue;
    places.add(kept.emplace_back(pick).position);
  }
  return kept;
}

Picks Picker::pick_from(const ScoreMaps& maps, const ScoreNoise& noise) {
  constexpr int kRefinedTrials = 8;         // refining is like a search at half the step
  constexpr double kBeforeRefining = 0.75;  // of the cut-off
  const double trials = noise.voxels * static_cast<double>(setup_.search.rotations.size()) *
                        (options_.refine && setup_.step > 0 ? kRefinedTrials : 1);
  const double least_z = std::max(score_cutoff(1, trials, options_.false_positives), 1.0);
  Picks picks{.noise = noise.deviation,
              .cutoff = options_.cutoff.value_or(score_at_level(least_z, noise)),
              .distance = options_.radius.value_or(std::round(setup_.search.diameter / 3)),
              .contrast = maps.contrast,
              .ctf = setup_.ctf,
              .whitened = setup_.pattern.whitening.size() > 0};
  const std::int64_t limit = options_.limit.value_or(INT64_MAX);
  require(limit >= 0, "the limit must be 0 or more, not {}", limit);
  std::vector<Candidate> candidates;
  for (const Peak& peak :
       find_summits(maps.score, {.radius = picks.distance,
                                 .cutoff = std::min(picks.cutoff, kBeforeRefining * picks.cutoff),
                                 .limit = options_.cutoff && limit < INT_MAX ? 4 * limit : INT64_MAX}))
    candidates.push_back(candidate_at(maps, peak));
  refine(candidates, {.step = options_.refine ? setup_.step : 0, .shifts = options_.refine});

  // Significance counts from one false positive, so that asking for more does not vouch for noise.
  const double sure_z = std::max(score_cutoff(1, trials), 1.0);
  std::vector<Pick> passed;
  std::vector<Vector> misfits;
  for (Candidate& one : candidates) {
    one.significance = std::min(one.score / score_at_level(sure_z, noise), one.local_z / sure_z);
    if (one.score > picks.cutoff && (options_.cutoff || one.local_z > least_z)) {
      passed.push_back(one);
    } else {
      picks.rejected_scores.push_back(one.score);
      if (one.score > picks.cutoff) misfits.push_back(one.position);
    }
  }
  std::ranges::sort(passed, std::greater{}, [&](const Pick& pick) {
    return std::pair(options_.cutoff ? pick.score : pick.significance, pick.position);
  });
  picks.kept = without_ghosts(passed);
  if (options_.clutter_check && !options_.cutoff) {
    drop_unlike(picks.kept, count_clutter(misfits, picks.kept, setup_.search.diameter));
    drop_stretches(picks.kept, maps.contrast);
  }
  if (std::ssize(picks.kept) > limit) picks.kept.resize(limit);
  return picks;
}

Picks Picker::pick(std::span<const ScoreMaps> maps) {
  constexpr double kClearLead = 0.2;
  const ScoreNoise noise = ScoreNoise::of(tomogram_, setup_.pattern, refiner_.kernels());
  if (options_.clutter_check) refiner_.check_for_clutter();
  Picks picks = pick_from(maps.front(), noise);
  if (maps.size() == 1) return picks;
  Picks others = pick_from(maps.back(), noise);
  return evidence_of(others) > evidence_of(picks) + kClearLead ? others : picks;
}

}  // namespace wavefold::compare
