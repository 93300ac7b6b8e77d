#pragma once

#include <algorithm>
#include <deque>
#include <mutex>

#include "blocks/layout.hpp"
#include "core/turn.hpp"

namespace wavefold::blocks {

/// The workers of a layout, with their plans.
template <class Plan>
class WorkerPool {
 public:
  /// A plan is used only while its `turn` is held.
  struct Station {
    std::unique_ptr<Plan> plan;
    Turn turn;
  };

  /// `make(config)` gives a new plan.
  template <class Make>
  WorkerPool(Layout layout, const Make& make) : layout_(std::move(layout)), workers_(layout_.configs.size()) {
    for (const WorkerConfig& config : layout_.configs) {
      for (Station& station : stations_.emplace_back(config.plans)) station.plan = make(config);
    }
  }

  /// Calls `work(task, station)` for every block.
  template <class Work>
  void run(const Work& work, const ProgressCallback& progress) {
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      workers_[i].lanes = layout_.configs[i].lanes;
      workers_[i].work = [&work, &own = stations_[i], only = layout_.only_block](BlockTask& task) {
        if (only.value_or(task.index) == task.index) work(task, own[task.lane % own.size()]);
      };
    }
    run_pass(layout_.blocks, workers_, progress);
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The first plan of the first GPU, or else of the first worker.
  [[nodiscard]] Plan& lead() const {
    const auto gpu = std::ranges::find_if(layout_.configs,
                                          [](const WorkerConfig& config) { return config.device.is_cuda(); });
    return *stations_[gpu == layout_.configs.end() ? 0 : gpu - layout_.configs.begin()].front().plan;
  }

 private:
  Layout layout_;
  std::deque<std::deque<Station>> stations_;  ///< By worker.
  std::vector<Worker> workers_;
};

}  // namespace wavefold::blocks
