#include "deconvolution/multiview/runs.hpp"

#include <algorithm>
#include <numeric>

#include "blocks/worker_pool.hpp"
#include "core/devices.hpp"
#include "core/elements.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/kernels/steps.hpp"
#include "wavefold/psf.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

float osem_of(const Problem& problem, const Survey& survey) {
  require(survey.used > 0, "no voxel is covered: {}",
          survey.seen > 0 ? "every weight is 0 where its view has data"
                          : "every view is 0, or lies outside the result");
  if (problem.options.osem_rule == OsemRule::min)
    return static_cast<float>(problem.views.size()) - survey.most_lacking;
  if (problem.options.osem_rule == OsemRule::given) return static_cast<float>(problem.options.osem);
  return static_cast<float>(std::reduce(survey.weighted.begin(), survey.weighted.end()) / survey.covered);
}

/// Blurs the fused views, within what `taken` bytes on `device` leave of the limits.
void blur(const ArrayView& fused, const OutputView& out, Execution execution, Device device, double taken,
          const ProgressCallback& progress) {
  const Array gaussian = psf::gaussian(std::vector(fused.shape.size(), 5.0), Shape(fused.shape.size(), 31));
  std::int64_t& limit = device.is_cuda() ? execution.gpu_memory_limit : execution.memory_limit;
  constexpr std::int64_t kLeast = 16 << 20;  // less would make blocks of nearly all halo
  if (limit > 0) limit = std::max(limit - static_cast<std::int64_t>(taken), kLeast);
  if (execution.gpu_memory_limit > 0)
    execution.gpu_memory_limit = std::max(execution.gpu_memory_limit, kLeast);
  execution.block.clear();
  execution.warning = {};
  Convolver(fused.shape, gaussian, {}, execution).run(fused, out, progress);
}

/// The estimate is on the host, and each pass reads one copy and writes the other.
class BlockRun {
 public:
  BlockRun(const Problem& problem, blocks::Layout layout, Steps& steps, OutputView out)
      : problem_(problem),
        layout_(std::move(layout)),
        steps_(steps),
        current_(std::move(out)),
        next_(spare_) {
    if (steps.total % 2 == 1) std::swap(current_, next_);  // so that the last pass writes `out`
  }

  void run(const Execution& execution, MultiviewResult& result) {
    auto pool = make_pool();
    result.info = info_of(layout_, pool->lead().backend());
    survey(*pool);
    result.osem = osem_;
    if (const auto& image = problem_.options.start_image) {
      Array storage;
      const ArrayView start = view_on_host(*image, storage);
      inspect_on_host(start, "the start image", {});
      engine::copy_into(current_, start);
    } else if (problem_.options.start == MultiviewStart::average) {
      std::fill_n(current_.data, spare_.size(), whole_.average());
    } else {
      pool->run([&](BlockTask& task, auto& station) { fuse(task, *station.plan); }, std::ref(steps_));
      pool.reset();
      blur(next_.view(), current_, execution, Device::cpu(), 2 * problem_.volume_bytes(), std::ref(steps_));
      pool = make_pool();
    }
    std::transform(current_.data, current_.data + spare_.size(), current_.data,
                   [floor = whole_.floor()](float x) { return std::max(x, floor); });

    while (steps_.done < steps_.total) {
      pool->run([&](BlockTask& task,
                    auto& station) { update(steps_.done % problem_.views.size(), task, *station.plan); },
                std::ref(steps_));
      std::swap(current_, next_);
      ++steps_.done;
      steps_();
    }
  }

 private:
  // Every lane has a plan of its own, so none waits for a turn.
  [[nodiscard]] std::unique_ptr<blocks::WorkerPool<Plan>> make_pool() const {
    return std::make_unique<blocks::WorkerPool<Plan>>(layout_, [&](const blocks::WorkerConfig& config) {
      return std::make_unique<Plan>(problem_, config, layout_.sizes, false);
    });
  }

  void survey(blocks::WorkerPool<Plan>& pool) {
    pool.run(
        [&](BlockTask& task, auto& station) {
          Survey found = station.plan->survey(task.block.core);
          if (!task.claim()) return;
          station.plan->backend().read(station.plan->share, {share_, task.block.core});
          by_block_[task.index] = std::move(found);
        },
        std::ref(steps_));
    for (const Survey& part : by_block_) whole_.add(part);
    osem_ = osem_of(problem_, whole_);
  }

  void fuse(BlockTask& task, Plan& plan) const {
    const Box& core = task.block.core;
    plan.backend().write(plan.share, ArrayView(share_).part(core));
    plan.fuse(core, osem_);
    if (task.claim()) plan.backend().read(plan.estimate, {next_, core});
  }

  void update(std::size_t view, BlockTask& task, Plan& plan) const {
    const Box& core = task.block.core;
    if (by_block_[task.index].weighted[view] == 0) {
      if (task.claim()) engine::copy_into({next_, core}, current_.view().part(core));
      return;
    }
    const Placement placement = plan.place(task.block);
    plan.backend().write(plan.estimate, current_.view().part(placement.source));
    plan.backend().write(plan.share, ArrayView(share_).part(core), placement.core);
    plan.update(view, placement, osem_, whole_);
    if (task.claim()) plan.backend().read(plan.estimate, {next_, core}, placement.core);
  }

  const Problem& problem_;
  blocks::Layout layout_;
  Steps& steps_;
  Array share_{problem_.shape()};
  Array spare_{problem_.shape()};
  OutputView current_;
  OutputView next_;
  std::vector<Survey> by_block_ = std::vector<Survey>(layout_.blocks.size());
  Survey whole_;
  float osem_ = 1;
};

}  // namespace

void run_resident(const Problem& problem, const blocks::Layout& layout, const Execution& execution,
                  Steps& steps, MultiviewResult& result) {
  const blocks::WorkerConfig& config = layout.configs.front();
  Plan plan(problem, config, layout.sizes, true);
  engine::Backend& backend = plan.backend();
  result.info = info_of(layout, backend);
  const Block all = layout.blocks[0];
  const Survey survey = plan.survey(all.core);
  const float osem = osem_of(problem, survey);
  result.osem = osem;
  if (const auto& image = problem.options.start_image) {
    backend.write(plan.estimate, *image);
    inspect(backend, plan.estimate, *image, "the start image");
  } else if (problem.options.start == MultiviewStart::average) {
    backend.map(Step{engine::Fill{plan.estimate.ref, survey.average()}}, layout.sizes.core);
  } else {
    plan.fuse(all.core, osem);
    // This borrows the room of the transfer functions, which are not made yet.
    const Array fused(problem.shape(), DType::float32, config.device);
    backend.read(plan.estimate, OutputView(fused));
    engine::Needs needs = Plan::needs(problem, layout.sizes, true);
    needs.transfer_functions = 1;
    Execution alone = execution;
    alone.workers = {config.device};
    blur(fused, fused, alone, config.device,
         footprint(config.device, config.threads, layout.sizes.grid, needs), std::ref(steps));
    backend.write(plan.estimate, fused);
  }
  plan.raise(all.core, survey.floor());
  result.used_float16 = plan.choose_precision(survey, osem);

  const auto output_ready = backend.prepare_output(result.image);
  const Placement placement = plan.place(all);
  while (steps.done < steps.total) {
    const std::size_t view = steps.done++ % problem.views.size();
    plan.update(view, placement, osem, survey);
    backend.keep_pace();
    steps();
  }
  backend.read(plan.estimate, OutputView(result.image));
}

void run_in_blocks(const Problem& problem, const blocks::Layout& layout, const Execution& execution,
                   Steps& steps, const OutputView& out, MultiviewResult& result) {
  BlockRun(problem, layout, steps, out).run(execution, result);
}

}  // namespace wavefold::deconvolution::multiview
