#include "compare/matcher.hpp"

#include <atomic>

#include "blocks/worker_pool.hpp"

namespace wavefold::compare {

Matcher::Matcher(const Tomogram& tomogram, std::optional<DType> streamed, const ArrayView& particle,
                 const MatchOptions& options, const blocks::Resources& resources)
    : tomogram_(tomogram),
      streamed_(streamed),
      options_(options),
      resources_(resources),
      setup_(tomogram.shape(), particle, options) {
  const auto sample = [&, boxes = setup_.samples()](std::size_t i) {
    return tomogram.voxels.read(boxes[i]).front();
  };
  setup_.adapt(setup_.study(measure_tomogram(), sample, resources.execution()),
               resources.best_config().device);
}

Scaling Matcher::measure_tomogram() const {
  const Shape& shape = tomogram_.shape();
  const BlockGrid slabs = streamed_ ? slabs_of(shape) : BlockGrid(shape, shape, Shape(shape.size(), 1));
  Moments all{};
  for (std::int64_t index = 0; index < slabs.size(); ++index) {
    const blocks::Piece piece = tomogram_.voxels.read(slabs[index].core).front();
    const VolumeProcessor processor = VolumeProcessor::beside(piece.voxels, resources_.threads());
    all.merge(processor.finite_moments(processor.bring(piece.voxels), "the tomogram"));
  }
  require(all.scatter_a() > 0, "the tomogram is constant");
  return Scaling::standard(all);
}

blocks::Layout Matcher::lay_out() const {
  const bool is_masked = tomogram_.mask.has_value();
  const auto memory = [&](const blocks::BlockSizes& sizes) {
    const double mask_bytes = is_masked && streamed_ ? 8.0 * static_cast<double>(voxel_count(sizes.core)) : 0;
    return blocks::BlockMemory{
        .plan = MatchPlan::needs(sizes, setup_.pattern, is_masked),
        .lane_bytes = streamed_
                          ? std::max(mask_bytes, blocks::streamed_bytes(sizes.window, sizes.core, *streamed_))
                          : 0,
        .shared_bytes = static_cast<double>((setup_.search.rotations.size() + options_.rotations.size()) *
                                            sizeof(Matrix))};
  };
  std::vector<blocks::WorkerConfig> configs = resources_.configs(1, false);
  for (blocks::WorkerConfig& config : configs)
    config.lanes = 1;  // reading a block is nothing beside its rotations
  return choose_layout(MatchPlan::geometry(tomogram_.shape(), setup_.pattern), resources_, configs, memory);
}

void Matcher::run(const blocks::Layout& layout, std::span<const MapOutputs> outputs,
                  const ProgressCallback& progress) {
  Search& search = setup_.search;
  const std::int64_t rotations = std::ssize(search.rotations);
  blocks::WorkerPool<MatchPlan> pool(layout, [&](const blocks::WorkerConfig& config) {
    return std::make_unique<MatchPlan>(config, layout.sizes, setup_.pattern, tomogram_.mask.has_value());
  });
  std::atomic<std::int64_t> tried = 0;
  std::vector<Tally> tallies(layout.blocks.size());
  const auto search_one = [&](BlockTask& task, auto& station) {
    MatchPlan& plan = *station.plan;
    const Box& core = task.block.core;
    const Box source = blocks::clipped(task.block.window, tomogram_.shape());
    const Tally tally = search_block(
        plan, source, core, tomogram_.mask ? std::optional(tomogram_.mask->read(core).front()) : std::nullopt,
        [&] { return tomogram_.voxels.read(source).front(); },
        [&] {
          task.check();
          ++tried;
        });
    if (tally.voxels == 0) tried += rotations;
    if (!task.claim()) return;
    tallies[task.index] = tally;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].score.deliver(task, std::unique_lock(station.turn),
                               [&](const auto& to) { plan.read_score(i, to); });
      outputs[i].index.deliver(task, std::unique_lock(station.turn),
                               [&](const auto& to) { plan.read_index(i, to); });
    }
  };
  pool.run(search_one, [&](int /*blocks*/, int /*of*/) {
    report_progress(progress, tried, layout.blocks.size() * rotations);
  });
  double squared_scores = 0;
  for (const Tally& tally : tallies) {
    squared_scores += tally.squared_scores;
    search.voxels += tally.voxels;
  }
  require(search.voxels > 0, "the tomogram's mask is empty: none of its voxels is above 0.5");
  search.sigma = std::sqrt(squared_scores / static_cast<double>(search.voxels * rotations));
  search.blocks = layout.blocks.size();
  for (const blocks::WorkerConfig& config : layout.configs) search.workers.push_back(config.device);
}

Search Matcher::pick(std::span<const ScoreMaps> maps) const {
  Search search = setup_.search;
  search.picks = picker().pick(maps);
  if (search.workers.empty()) search.workers = {resources_.best_config().device};
  return search;
}

}  // namespace wavefold::compare
