// A whole job of matching: what is decided about the tomogram, its search, and the picks.

#include <deque>

#include "compare/matcher.hpp"
#include "compare/peaks.hpp"
#include "compare/shared.hpp"
#include "compare/tilt_weight.hpp"
#include "core/memory.hpp"
#include "core/notes.hpp"

namespace wavefold::compare {
namespace {

/// Reads a mask of just two values as 1 at the higher one. Any other gives nothing.
std::optional<Source> as_two_valued(const blocks::Input& mask) {
  const BlockGrid slabs = slabs_of(mask.shape());
  std::vector<float> values;
  for (std::int64_t index = 0; index < slabs.size(); ++index) {
    const Array slab = to_host(mask.read(slabs[index].core).front().voxels);
    for (const float value : std::span(slab.data(), slab.size())) {
      if (std::ranges::find(values, value) != values.end()) continue;
      if (values.size() == 2) return {};
      values.push_back(value);
    }
  }
  const auto [low, high] = std::ranges::minmax(values);
  if (!(low < high) || (low <= 0.5F && high > 0.5F)) return {};
  return Source{.shape = mask.shape(), .read = [mask, inside = high](const Box& box) {
                  Array part = to_host(mask.read(box).front().voxels);
                  for (float& value : std::span(part.data(), part.size())) value = value == inside ? 1 : 0;
                  return part;
                }};
}

/// A tomogram with what its mask may need to be read through.
struct MaskedTomogram : Tomogram {
  MaskedTomogram(blocks::Input given, std::optional<blocks::Input> given_mask)
      : Tomogram{std::move(given), std::move(given_mask)} {
    if (!mask) return;
    require_same_shape(shape(), "the tomogram", mask->shape(), "its mask");
    two_valued_ = as_two_valued(*mask);
    if (two_valued_) mask = *two_valued_;
  }
  MaskedTomogram(const MaskedTomogram&) = delete;
  MaskedTomogram& operator=(const MaskedTomogram&) = delete;
  ~MaskedTomogram() = default;

 private:
  std::optional<Source> two_valued_;
};

Matches match_in_memory(const Tomogram& tomogram, Device home, const ArrayView& particle,
                        const MatchOptions& options, const Execution& execution,
                        const ProgressCallback& progress) {
  const Shape& shape = tomogram.shape();
  const double result_bytes =
      8.0 * static_cast<double>(std::ssize(contrasts_of(options)) * element_count(shape));
  const blocks::Resources resources(execution, home.is_cuda() ? 0 : result_bytes);
  Matcher matcher(tomogram, {}, particle, options, resources);
  const blocks::Layout layout = matcher.lay_out();
  const Device where = layout.blocks.size() == 1 ? home : Device::cpu();
  std::vector<std::array<Array, 2>> arrays;
  std::vector<MapOutputs> outputs;
  std::vector<ScoreMaps> maps;
  for (const Contrast contrast : matcher.contrasts()) {
    const auto& [score, index] = arrays.emplace_back(
        std::array{make_result(shape, where, "matching"), Array(shape, DType::int32, where)});
    const OutputView index_as_floats{.data = index.data(), .shape = shape, .device = where};
    outputs.push_back({OutputView(score), index_as_floats});
    maps.push_back({ArrayView(score), index_as_floats.view(), contrast});
  }
  matcher.run(layout, outputs, progress);
  Search search = matcher.pick(maps);
  const auto& [score, index] =
      search.picks.contrast == maps.front().contrast ? arrays.front() : arrays.back();
  VolumeProcessor::beside(index, execution.threads)
      .queue()
      .each({1, extent_of(shape)}, ToIntegers{index.data()});
  return {std::move(search), where == home ? score : copy_to(score, home),
          where == home ? index : copy_to(index, home)};
}

/// The middle of the tomogram, or of its mask's voxels, for a trial.
Box pilot_of(const Tomogram& tomogram, const Shape& particle, const blocks::Resources& resources) {
  const Shape& shape = tomogram.shape();
  const double voxels = std::min(4e6, resources.room_on(Device::cpu()) / 100);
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

/// Where it matters whether the tomogram's phases were flipped, a part of it is searched both ways.
MatchOptions with_ctf_settled(const Tomogram& tomogram, const ArrayView& particle, MatchOptions options,
                              Execution execution) {
  const std::vector<Ctf> forms = ctf_forms(options.filter);
  options.filter.ctf = forms.front();
  if (forms.size() == 1) return options;
  require_image(tomogram.shape(), "the tomogram");
  const Box box = pilot_of(tomogram, particle.shape, blocks::Resources(execution));
  const blocks::Piece voxels = tomogram.voxels.read(box).front();
  const blocks::Piece mask = tomogram.mask ? tomogram.mask->read(box).front() : blocks::Piece{};
  const Tomogram pilot{voxels.voxels,
                       tomogram.mask ? std::optional<blocks::Input>(mask.voxels) : std::nullopt};
  if (stats(voxels.voxels, {}, {.threads = execution.threads}).variance == 0) return options;
  execution.warning = {};
  MatchOptions trial = options;
  trial.picking = {.refine = options.picking.refine, .clutter_check = options.picking.clutter_check};
  double most = 0;
  for (const Ctf form : forms) {
    trial.filter.ctf = form;
    const auto poll = [](int /*done*/, int /*total*/) { CancelScope::poll(); };
    const double evidence =
        evidence_of(match_in_memory(pilot, Device::cpu(), particle, trial, execution, poll).picks);
    if (evidence > std::exchange(most, std::max(most, evidence))) options.filter.ctf = form;
  }
  return options;
}

void warn_if_empty(const Picks& picks, const Tomogram& tomogram, const MatchOptions& options,
                   const Execution& execution) {
  if (picks.kept.empty() && options.picking.limit != 0)
    warn_of_no_pick(tomogram.shape(), picks.distance, execution.warning);
}

// The score at the map's highest voxel tells the contrast and the form of the CTF that the search had.
Search pick_again(const Tomogram& tomogram, std::optional<DType> streamed, const ArrayView& particle,
                  ScoreMaps maps, const MatchOptions& given, const Execution& execution) {
  constexpr double kRounding = 2e-3;  // as of float16
  require_same_shape(tomogram.shape(), "the tomogram", maps.score.shape(), "the score map");
  require_same_shape(tomogram.shape(), "the tomogram", maps.index.shape(), "the index map");
  const std::vector<Peak> highest = find_summits(maps.score, {.radius = 0, .cutoff = 0, .limit = 1});
  const blocks::Resources resources(execution);
  MatchOptions options = given;
  double found = 0;
  for (const Ctf form : ctf_forms(given.filter)) {
    options.filter.ctf = form;
    const Matcher matcher(tomogram, streamed, particle, options, resources);
    found = highest.empty() ? 0 : matcher.picker().score_at(maps, highest[0]);
    for (const Contrast contrast : matcher.contrasts()) {
      if (!highest.empty() &&
          std::abs((contrast == Contrast::same ? found : -found) - highest[0].score) > kRounding)
        continue;
      maps.contrast = contrast;
      Search search = matcher.pick({&maps, 1});
      warn_if_empty(search.picks, tomogram, options, execution);
      return search;
    }
  }
  throw ArgumentError(formatted(
      "the score map's highest value is {:.3f}, but this search gives {:.3f} there; the maps are of "
      "another tomogram, template or set of options",
      highest.at(0).score, found));
}

}  // namespace

Matches match_template(const ArrayView& tomogram, const ArrayView& particle, const MatchOptions& options,
                       const std::optional<ArrayView>& tomogram_mask, const Execution& execution,
                       const ProgressCallback& progress) {
  const MaskedTomogram masked(tomogram, tomogram_mask);
  const Execution placed = resolve_device_for(execution, tomogram.device);
  return match_in_memory(masked, tomogram.device, particle,
                         with_ctf_settled(masked, particle, options, placed), placed, progress);
}

StoredMatches match_template(const Source& tomogram, const ArrayView& particle,
                             const std::function<MapStore()>& make_store, const MatchOptions& options,
                             const std::optional<Source>& tomogram_mask, const Execution& execution,
                             const ProgressCallback& progress) {
  return match_template(tomogram, particle, make_store, options, tomogram_mask, execution, progress, nullptr);
}

StoredMatches match_template(const Source& tomogram, const ArrayView& particle,
                             const std::function<MapStore()>& make_store, const MatchOptions& options,
                             const std::optional<Source>& tomogram_mask, const Execution& execution,
                             const ProgressCallback& progress, Sharing* sharing) {
  const MaskedTomogram masked(tomogram, tomogram_mask);
  const auto settle = [&] {
    return noted(with_ctf_settled(masked, particle, options, execution).filter.ctf);
  };
  const bool is_trial = sharing != nullptr && ctf_forms(options.filter).size() > 1;
  MatchOptions settled = options;
  settled.filter.ctf = read_notes<Ctf>(is_trial ? sharing->once("inspecting", settle) : settle()).first;
  const blocks::Resources resources(execution);
  Matcher matcher(masked, tomogram.dtype, particle, settled, resources);
  if (sharing != nullptr && !sharing->is_client()) {
    matcher.run(*sharing, {}, progress);
    return {};
  }
  const std::optional layout = sharing == nullptr ? std::optional(matcher.lay_out()) : std::nullopt;
  std::deque<std::array<MapStore, 2>> stores;
  std::vector<MapOutputs> outputs;
  std::vector<Sink> sinks;
  std::vector<ScoreMaps> maps;
  for (const Contrast contrast : matcher.contrasts()) {
    const auto& [score, index] = stores.emplace_back(std::array{make_store(), make_store()});
    outputs.push_back({score.write, index.write});
    sinks.insert(sinks.end(), {score.write, index.write});
    maps.push_back({score.read, index.read, contrast});
  }
  if (sharing != nullptr) matcher.run(*sharing, sinks, progress);
  if (layout) matcher.run(*layout, outputs, progress);
  Search search = matcher.pick(maps);
  warn_if_empty(search.picks, masked, options, execution);
  const auto& [score, index] =
      search.picks.contrast == maps.front().contrast ? stores.front() : stores.back();
  return {std::move(search), score.read, index.read};
}

Search pick_particles(const ArrayView& tomogram, const ArrayView& particle, const ArrayView& score,
                      const ArrayView& index, const MatchOptions& options,
                      const std::optional<ArrayView>& tomogram_mask, const Execution& execution) {
  return pick_again(MaskedTomogram(tomogram, tomogram_mask), {}, particle, {score, index, Contrast::same},
                    options, resolve_device_for(execution, tomogram.device));
}

Search pick_particles(const Source& tomogram, const ArrayView& particle, const Source& score,
                      const Source& index, const MatchOptions& options,
                      const std::optional<Source>& tomogram_mask, const Execution& execution) {
  return pick_again(MaskedTomogram(tomogram, tomogram_mask), tomogram.dtype, particle,
                    {score, index, Contrast::same}, options, execution);
}

}  // namespace wavefold::compare
