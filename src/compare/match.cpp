#include <atomic>

#include "blocks/worker_pool.hpp"
#include "compare/match_setup.hpp"
#include "core/memory.hpp"

namespace wavefold::compare {
namespace {

/// The whole search of one tomogram.
class Matcher {
 public:
  Matcher(blocks::Input tomogram, std::optional<DType> streamed, std::optional<blocks::Input> tomogram_mask,
          const ArrayView& particle, const MatchOptions& options, const Execution& execution,
          double result_bytes)
      : tomogram_(std::move(tomogram)),
        tomogram_mask_(std::move(tomogram_mask)),
        streamed_(streamed),
        given_rotations_(options.rotations.size()),
        resources_(execution, result_bytes),
        setup_(tomogram_.shape(), particle, options) {
    if (tomogram_mask_)
      require_same_shape(tomogram_.shape(), "the tomogram", tomogram_mask_->shape(), "its mask");
    const auto sample = [&, boxes = setup_.samples()](std::size_t i) {
      return tomogram_.read(boxes[i]).front();
    };
    setup_.adapt(setup_.study(measure_tomogram(), sample, resources_.execution()),
                 resources_.best_config().device);
  }

  [[nodiscard]] blocks::Layout lay_out() const {
    const auto memory = [&](const blocks::BlockSizes& sizes) {
      const double mask_bytes =
          tomogram_mask_ && streamed_ ? 8.0 * static_cast<double>(voxel_count(sizes.core)) : 0;
      return blocks::BlockMemory{
          .plan = MatchPlan::needs(sizes, pattern_, tomogram_mask_.has_value()),
          .lane_bytes =
              streamed_ ? std::max(mask_bytes, blocks::streamed_bytes(sizes.window, sizes.core, *streamed_))
                        : 0,
          .shared_bytes =
              static_cast<double>((search_.rotations.size() + given_rotations_) * sizeof(Matrix))};
    };
    std::vector<blocks::WorkerConfig> configs = resources_.configs(1, false);
    for (blocks::WorkerConfig& config : configs)
      config.lanes = 1;  // reading a block is nothing beside its rotations
    return choose_layout(MatchPlan::geometry(tomogram_.shape(), pattern_), resources_, configs, memory);
  }

  Search run(const blocks::Layout& layout, const blocks::Output& score, const blocks::Output& index,
             const ProgressCallback& progress) {
    blocks::WorkerPool<MatchPlan> pool(layout, [&](const blocks::WorkerConfig& config) {
      return std::make_unique<MatchPlan>(config, layout.sizes, pattern_, tomogram_mask_.has_value());
    });
    const std::int64_t total = layout.blocks.size() * std::ssize(search_.rotations);
    const auto report = [&](int /*blocks*/, int /*of*/) { report_progress(progress, tried_, total); };
    std::vector<Tally> tallies(layout.blocks.size());
    pool.run(
        [&](BlockTask& task, auto& station) {
          MatchPlan& plan = *station.plan;
          const Tally tally = search(task, plan);
          if (!task.claim()) return;
          tallies[task.index] = tally;
          score.deliver(task, std::unique_lock(station.turn),
                        [&](const auto& core) { plan.read_score(core); });
          index.deliver(task, std::unique_lock(station.turn),
                        [&](const auto& core) { plan.read_index(core); });
        },
        report);
    double squared_scores = 0;
    for (const Tally& tally : tallies) {
      squared_scores += tally.squared_scores;
      search_.voxels += tally.voxels;
    }
    require(search_.voxels > 0, "the tomogram's mask is empty: none of its voxels is above 0.5");
    search_.sigma =
        std::sqrt(squared_scores / static_cast<double>(search_.voxels * std::ssize(search_.rotations)));
    search_.blocks = layout.blocks.size();
    for (const blocks::WorkerConfig& config : layout.configs) search_.workers.push_back(config.device);
    return std::move(search_);
  }

 private:
  [[nodiscard]] Scaling measure_tomogram() const {
    const Shape& shape = tomogram_.shape();
    const BlockGrid slabs = streamed_ ? slabs_of(shape) : BlockGrid(shape, shape, Shape(shape.size(), 1));
    Moments all{};
    for (std::int64_t index = 0; index < slabs.size(); ++index) {
      const blocks::Piece piece = tomogram_.read(slabs[index].core).front();
      const VolumeProcessor processor = VolumeProcessor::beside(piece.voxels, resources_.threads());
      all.merge(processor.finite_moments(processor.bring(piece.voxels), "the tomogram"));
    }
    require(all.scatter_a() > 0, "the tomogram is constant");
    return Scaling::standard(all);
  }

  Tally search(BlockTask& task, MatchPlan& plan) {
    const Box& core = task.block.core;
    const Box source = blocks::clipped(task.block.window, tomogram_.shape());
    const Tally tally = search_block(
        plan, source, core, tomogram_mask_ ? std::optional(tomogram_mask_->read(core).front()) : std::nullopt,
        [&] { return tomogram_.read(source).front(); },
        [&] {
          task.check();
          ++tried_;
        });
    if (tally.voxels == 0) tried_ += std::ssize(search_.rotations);
    return tally;
  }

  blocks::Input tomogram_;
  std::optional<blocks::Input> tomogram_mask_;
  std::optional<DType> streamed_;
  std::size_t given_rotations_;
  blocks::Resources resources_;
  MatchSetup setup_;
  Search& search_ = setup_.search;
  const Pattern& pattern_ = setup_.pattern;
  std::atomic<std::int64_t> tried_ = 0;
};

}  // namespace

Matches match_template(const ArrayView& tomogram, const ArrayView& particle, const MatchOptions& options,
                       const std::optional<ArrayView>& tomogram_mask, const Execution& execution,
                       const ProgressCallback& progress) {
  const Device home = tomogram.device;
  const double result_bytes = home.is_cuda() ? 0 : 8.0 * static_cast<double>(element_count(tomogram.shape));
  Matcher matcher(tomogram, {}, tomogram_mask, particle, options, resolve_device_for(execution, home),
                  result_bytes);
  const Array score = make_result(tomogram.shape, home, "matching");
  const Array index(tomogram.shape, DType::int32, home);
  const OutputView index_as_floats{.data = index.data(), .shape = tomogram.shape, .device = home};
  const blocks::Layout layout = matcher.lay_out();
  Search search;
  const auto run = [&](const OutputView& scores, const OutputView& indices) {
    search = matcher.run(layout, scores, indices, progress);
  };
  if (layout.blocks.size() == 1) {
    run(score, index_as_floats);
  } else {
    through_host(score, [&](const OutputView& scores) {
      through_host(index_as_floats, [&](const OutputView& indices) { run(scores, indices); });
    });
  }
  VolumeProcessor::beside(index, execution.threads)
      .queue()
      .each({1, extent_of(tomogram.shape)}, ToIntegers{index.data()});
  return {std::move(search), score, index};
}

Search match_template(const Source& tomogram, const ArrayView& particle, const Sink& score, const Sink& index,
                      const MatchOptions& options, const std::optional<Source>& tomogram_mask,
                      const Execution& execution, const ProgressCallback& progress) {
  Matcher matcher(tomogram, tomogram.dtype, tomogram_mask, particle, options, execution, 0);
  return matcher.run(matcher.lay_out(), score, index, progress);
}

}  // namespace wavefold::compare
