#pragma once

#include <algorithm>
#include <deque>
#include <mutex>

#include "blocks/layout.hpp"

namespace wavefold::blocks {

/// The workers of a layout, with their plans.
template <class Plan>
class Crew {
 public:
  /// A plan is used only while its `turn` is held.
  struct Station {
    std::unique_ptr<Plan> plan;
    std::mutex turn;
  };

  /// `make(seat)` gives a new plan.
  template <class Make>
  Crew(Layout layout, const Make& make) : layout_(std::move(layout)), workers_(layout_.seats.size()) {
    for (const Seat& seat : layout_.seats) {
      for (Station& station : stations_.emplace_back(seat.plans)) station.plan = make(seat);
    }
  }

  /// Calls `work(task, station)` for every block.
  template <class Work>
  void run(const Work& work, const ProgressCallback& progress) {
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      workers_[i].lanes = layout_.seats[i].lanes;
      workers_[i].work = [&work, &own = stations_[i]](BlockTask& task) {
        work(task, own[task.lane % own.size()]);
      };
    }
    run_pass(layout_.blocks, workers_, progress);
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The first plan of the first GPU, or else of the first seat.
  [[nodiscard]] Plan& lead() const {
    const auto gpu =
        std::ranges::find_if(layout_.seats, [](const Seat& seat) { return seat.device.is_cuda(); });
    return *stations_[gpu == layout_.seats.end() ? 0 : gpu - layout_.seats.begin()].front().plan;
  }

 private:
  Layout layout_;
  std::deque<std::deque<Station>> stations_;  ///< By seat.
  std::vector<Worker> workers_;
};

}  // namespace wavefold::blocks
