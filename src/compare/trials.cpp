#include "compare/trials.hpp"

#include "compare/matcher.hpp"
#include "compare/power_spectrum.hpp"
#include "compare/tilt_weight.hpp"
#include "core/statistics.hpp"

namespace wavefold::compare {
namespace {

constexpr double kPilotVoxels = 4e6;

/// The middle of the tomogram, or of its mask's voxels, for a trial.
Box pilot_of(const Tomogram& tomogram, const Shape& particle, const blocks::Resources& resources) {
  const Shape& shape = tomogram.shape();
  const double voxels = std::min(kPilotVoxels, resources.room_on(Device::cpu()) / 100);
  const auto side =
      std::max<std::int64_t>(std::llround(std::pow(voxels, 1.0 / static_cast<double>(shape.size()))),
                             2 * std::ranges::max(particle));
  const BlockGrid boxes = BlockGrid::tiles(shape, Shape(shape.size(), side), Shape(shape.size(), 0));
  Box best = Box::whole(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    best.shape[axis] = std::min(side, shape[axis]);
    best.origin[axis] = (shape[axis] - best.shape[axis]) / 2;
  }
  if (!tomogram.mask) return best;
  const auto inside = [&, &mask = *tomogram.mask](const Box& box) {
    const Array part = to_host(mask.read(box).front().voxels);
    return std::count_if(part.data(), part.data() + part.size(), [](float value) { return value > 0.5F; });
  };
  for (std::int64_t index = 0, most = inside(best); index < boxes.size(); ++index) {
    if (const auto count = inside(boxes[index].window); count > std::exchange(most, std::max(most, count)))
      best = boxes[index].window;
  }
  return best;
}

/// Whether most voxels vary. The median deviation is 0.67 of the standard one in noise or a background, and
/// near 0 for particles in empty space, where whitening would only add echoes that pass for more of them.
bool is_filled(const Array& part) {
  std::vector<float> values(part.data(), part.data() + part.size());
  const auto middle = static_cast<float>(median(values));
  for (float& value : values) value = std::abs(value - middle);
  return median(std::move(values)) > 0.4 * std::sqrt(stats(part, {}, {.threads = 1}).variance);
}

/// Whether most of a region has far more power at periods beyond the particle's diameter than at a half to a
/// quarter of it. Particles and clutter alone give a ratio of up to 3.
bool has_slow_background(const Tomogram& tomogram, const Box& region, const ArrayView& particle,
                         const MatchOptions& options) {
  constexpr double kLeastRatio = 4;
  const MatchSetup setup(tomogram.shape(), particle,
                         {.mask = options.mask, .rotations = {kIdentity}, .diameter = options.diameter});
  const double diameter = setup.search.diameter;
  std::vector<double> ratios;
  PowerSpectrum power(particle.shape, 1);
  for (const Box& box : spread_boxes(region, particle.shape, 3)) {
    power.clear();
    const Array part = to_host(tomogram.voxels.read(box).front().voxels);
    power.add(part, "the tomogram");
    const double ratio = power.mean_in({0, 1 / diameter}) / power.mean_in({2 / diameter, 4 / diameter});
    if (std::isfinite(ratio)) ratios.push_back(is_filled(part) ? ratio : 0);
  }
  return !ratios.empty() && median(std::move(ratios)) > kLeastRatio;
}

/// Plain scores are what other programs give, so they stay unless they miss particles.
bool finds_more(const Picks& whitened, const Picks& plain) {
  const auto sure =
      std::ranges::count_if(whitened.kept, [](const Pick& pick) { return pick.significance > 1.2; });
  return static_cast<double>(sure) > 1.05 * static_cast<double>(plain.kept.size()) &&
         evidence_of(whitened) > 1.25 * evidence_of(plain);
}

/// Those of the form of the CTF with the most evidence.
Picks best_picks(const Tomogram& pilot, const ArrayView& particle, MatchOptions options,
                 const Execution& execution) {
  options.picking = {.refine = options.picking.refine, .clutter_check = options.picking.clutter_check};
  std::vector<Picks> all;
  for (const Ctf form : ctf_forms(options.filter)) {
    options.filter.ctf = form;
    const auto poll = [](int /*done*/, int /*total*/) { CancelScope::poll(); };
    all.push_back(match_in_memory(pilot, Device::cpu(), particle, options, execution, poll).picks);
  }
  return *std::ranges::max_element(all, {}, evidence_of);
}

/// Particles have one contrast. What whitening makes of a smoothed tomogram's noise has both, while the rims
/// that it gives to particles only just pass for the opposite.
bool is_one_sided(const Picks& picks, const Tomogram& pilot, const ArrayView& particle, MatchOptions options,
                  const Execution& execution) {
  options.invert = false;
  options.contrast = picks.contrast == Contrast::same ? Contrast::inverted : Contrast::same;
  options.filter.ctf = picks.ctf;
  const Picks opposite = best_picks(pilot, particle, options, execution);
  return opposite.kept.size() <= 2 + picks.kept.size() / 5 || evidence_of(opposite) < evidence_of(picks) / 5;
}

}  // namespace

bool has_open_choices(const MatchOptions& options) {
  return ctf_forms(options.filter).size() > 1 || !options.whiten;
}

MatchOptions settled(const Tomogram& tomogram, const ArrayView& particle, MatchOptions options,
                     Execution execution, bool is_part) {
  constexpr double kLeastEvidence = 0.2;
  const std::vector<Ctf> forms = ctf_forms(options.filter);
  // A named cut-off is meant for plain scores.
  const bool may_whiten = !options.whiten && !options.picking.cutoff;
  options.whiten = options.whiten.value_or(false);
  MatchOptions trial = options;
  options.filter.ctf = forms.front();
  if (forms.size() == 1 && !may_whiten) return options;
  require_image(tomogram.shape(), "the tomogram");
  const Box box = pilot_of(tomogram, particle.shape, blocks::Resources(execution));
  const bool tries_whitening = may_whiten && has_slow_background(tomogram, box, particle, options);
  if (forms.size() == 1 && !tries_whitening) return options;

  const blocks::Piece voxels = tomogram.voxels.read(box).front();
  const blocks::Piece mask = tomogram.mask ? tomogram.mask->read(box).front() : blocks::Piece{};
  const Tomogram pilot{voxels.voxels,
                       tomogram.mask ? std::optional<blocks::Input>(mask.voxels) : std::nullopt};
  if (stats(voxels.voxels, {}, {.threads = execution.threads}).variance == 0) return options;
  execution.warning = {};
  execution.block = {};  // the pilot is small, and whitening needs a wider halo
  Picks picks = best_picks(pilot, particle, trial, execution);
  if (tries_whitening) {
    trial.whiten = true;
    Picks whitened = best_picks(pilot, particle, trial, execution);
    // With no particle in the pilot, the background may yet hide those beyond it.
    const bool is_large = is_part || static_cast<double>(element_count(tomogram.shape())) > kPilotVoxels;
    const bool is_blind = is_large && evidence_of(picks) < kLeastEvidence;
    if ((is_blind || finds_more(whitened, picks)) &&
        is_one_sided(whitened, pilot, particle, trial, execution))
      picks = std::move(whitened);
  }
  options.filter.ctf = picks.ctf;
  options.whiten = picks.whitened;
  return options;
}

}  // namespace wavefold::compare
