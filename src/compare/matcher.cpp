#include "compare/matcher.hpp"

#include <atomic>
#include <numeric>

#include "blocks/worker_pool.hpp"
#include "core/memory.hpp"
#include "core/notes.hpp"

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
  setup_.adapt(setup_.study(measure_tomogram(), sample, options.whiten == true, resources.execution()),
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

blocks::Layout Matcher::lay_out(const blocks::Resources& resources) const {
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
  std::vector<blocks::WorkerConfig> configs = resources.configs(1, false);
  for (blocks::WorkerConfig& config : configs)
    config.lanes = 1;  // reading a block is nothing beside its rotations
  return choose_layout(MatchPlan::geometry(tomogram_.shape(), setup_.pattern), resources, configs, memory);
}

Tally Matcher::search(const blocks::Layout& layout, std::span<const MapOutputs> outputs,
                      const ProgressCallback& progress) const {
  const std::int64_t rotations = std::ssize(setup_.search.rotations);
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
  return std::accumulate(tallies.begin(), tallies.end(), Tally{});
}

void Matcher::conclude(const Tally& tally, std::int64_t blocks, std::vector<Device> workers) {
  Search& search = setup_.search;
  require(tally.voxels > 0, "the tomogram's mask is empty: none of its voxels is above 0.5");
  search.voxels = tally.voxels;
  search.sigma =
      std::sqrt(tally.squared_scores / static_cast<double>(tally.voxels * std::ssize(search.rotations)));
  search.blocks = blocks;
  search.used_float16 = tally.blocks_in_float16 > 0;
  search.workers = std::move(workers);
}

void Matcher::run(const blocks::Layout& layout, std::span<const MapOutputs> outputs,
                  const ProgressCallback& progress) {
  std::vector<Device> workers(layout.configs.size());
  std::ranges::transform(layout.configs, workers.begin(), &blocks::WorkerConfig::device);
  conclude(search(layout, outputs, progress), layout.blocks.size(), workers);
}

void Matcher::run(Sharing& sharing, std::span<const Sink> scores_and_indices,
                  const ProgressCallback& progress) {
  constexpr double kUsualVoxels = 1 << 24;
  Execution execution = resources_.execution();
  double bytes = INFINITY;
  for (const std::int64_t limit : {execution.memory_limit, execution.gpu_memory_limit})
    bytes = limit > 0 ? std::min(bytes, static_cast<double>(limit)) : bytes;
  const blocks::BlockGeometry geometry = MatchPlan::geometry(tomogram_.shape(), setup_.pattern);
  // Each further contrast adds two maps to the plan.
  const auto choose = [&] {
    return noted('\0', block_within({execution.block, bytes / 2, kUsualVoxels}, geometry));
  };
  execution.block = read_notes<char, std::int64_t>(sharing.once("planning", choose)).second;
  const std::int64_t count = cut_into(geometry, execution.block).size();
  const auto search_one = [&](std::int64_t index, const Sharing::Put& put) {
    std::deque<Sink> sinks;
    std::vector<MapOutputs> outputs;
    const auto next = [&]() -> const Sink& {
      return sinks.emplace_back(std::bind_front(put_voxels, std::cref(put), static_cast<int>(sinks.size())));
    };
    while (outputs.size() < contrasts().size()) outputs.push_back({next(), next()});
    execution.only_block = index;
    put(noted(search(lay_out(blocks::Resources(execution)), outputs, progress)));
  };
  Tally all{};
  const auto take = [&](std::int64_t /*index*/, std::string_view record) {
    if (record.size() == sizeof(Tally)) {
      all = all + read_notes<Tally>(record).first;
    } else if (const auto [image, origin, voxels] = read_voxels(record);
               image < std::ssize(scores_and_indices)) {
      scores_and_indices[image](origin, voxels);
    }
  };
  sharing.share("matching", count, search_one, sharing.is_client() ? take : Sharing::Take());
  if (sharing.is_client()) conclude(all, count, sharing.devices());
}

Search Matcher::pick(std::span<const ScoreMaps> maps) const {
  Search search = setup_.search;
  search.picks = picker().pick(maps);
  if (search.workers.empty()) search.workers = {resources_.best_config().device};
  return search;
}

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

}  // namespace wavefold::compare
