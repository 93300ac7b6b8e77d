// A whole job of matching: what is decided about the tomogram, its search, and the picks.

#include <deque>

#include "compare/matcher.hpp"
#include "compare/peaks.hpp"
#include "compare/shared.hpp"
#include "compare/tilt_weight.hpp"
#include "compare/trials.hpp"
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

struct Decided {
  Ctf ctf;
  bool whitens;
};

/// A block that is asked for has room for the plain search's halo, which unasked whitening doubles.
Execution with_room_for(const MatchOptions& decided, const MatchOptions& given, const Shape& particle,
                        Execution execution) {
  Shape& block = execution.block;
  if (decided.whiten != true || given.whiten) return execution;
  if (block.size() == 1) block.resize(particle.size(), block.front());
  if (block.size() == particle.size()) std::ranges::transform(block, particle, block.begin(), std::plus{});
  return execution;
}

void warn_if_empty(const Picks& picks, const Tomogram& tomogram, const MatchOptions& options,
                   const Execution& execution) {
  if (picks.kept.empty() && options.picking.limit != 0)
    warn_of_no_pick(tomogram.shape(), picks.distance, execution.warning);
}

/// Each way in which a search with these options may have been settled.
std::vector<MatchOptions> forms_of(const MatchOptions& given) {
  std::vector<MatchOptions> forms;
  for (const bool whitens : given.whiten ? std::vector{*given.whiten} : std::vector{false, true}) {
    for (const Ctf form : ctf_forms(given.filter)) {
      forms.push_back(given);
      forms.back().whiten = whitens;
      forms.back().filter.ctf = form;
    }
  }
  return forms;
}

// The score at the map's highest voxel tells the contrast and the form that the search had.
Search pick_again(const Tomogram& tomogram, std::optional<DType> streamed, const ArrayView& particle,
                  ScoreMaps maps, const MatchOptions& given, const Execution& execution) {
  constexpr double kRounding = 2e-3;  // as of float16
  constexpr double kExact = 2e-5;
  require_same_shape(tomogram.shape(), "the tomogram", maps.score.shape(), "the score map");
  require_same_shape(tomogram.shape(), "the tomogram", maps.index.shape(), "the index map");
  const std::vector<Peak> highest = find_summits(maps.score, {.radius = 0, .cutoff = 0, .limit = 1});
  const double saved = highest.empty() ? 0 : highest[0].score;
  const blocks::Resources resources(execution);
  const std::vector<MatchOptions> forms = forms_of(given);
  std::shared_ptr<const Matcher> best;
  double nearest = INFINITY;
  for (auto form = forms.begin(); form != forms.end() && std::abs(nearest - saved) > kExact; ++form) {
    const auto matcher = std::make_shared<const Matcher>(tomogram, streamed, particle, *form, resources);
    const double found = highest.empty() ? 0 : matcher->picker().score_at(maps, highest[0]);
    for (const Contrast contrast : matcher->contrasts()) {
      const double score = contrast == Contrast::same ? found : -found;
      if (std::abs(score - saved) >= std::abs(nearest - saved)) continue;
      nearest = score;
      best = matcher;
      maps.contrast = contrast;
    }
  }
  require(std::abs(nearest - saved) <= kRounding,
          "the score map's highest value is {:.3f}, but this search gives {:.3f} there; the maps are of "
          "another tomogram, template or set of options",
          saved, nearest);
  Search search = best->pick({&maps, 1});
  warn_if_empty(search.picks, tomogram, given, execution);
  return search;
}

}  // namespace

Matches match_template(const ArrayView& tomogram, const ArrayView& particle, const MatchOptions& options,
                       const std::optional<ArrayView>& tomogram_mask, const Execution& execution,
                       const ProgressCallback& progress) {
  const MaskedTomogram masked(tomogram, tomogram_mask);
  const Execution placed = resolve_device_for(execution, tomogram.device);
  const MatchOptions named = settled(masked, particle, options, placed);
  return match_in_memory(masked, tomogram.device, particle, named,
                         with_room_for(named, options, particle.shape, placed), progress);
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
    const MatchOptions own = settled(masked, particle, options, execution);
    return noted(Decided{own.filter.ctf, own.whiten == true});
  };
  const bool is_trial = sharing != nullptr && has_open_choices(options);
  const Decided decided =
      read_notes<Decided>(is_trial ? sharing->once("inspecting", settle) : settle()).first;
  MatchOptions named = options;
  named.filter.ctf = decided.ctf;
  named.whiten = decided.whitens;
  const blocks::Resources resources(with_room_for(named, options, particle.shape, execution));
  Matcher matcher(masked, tomogram.dtype, particle, named, resources);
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
