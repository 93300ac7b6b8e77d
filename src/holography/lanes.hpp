#pragma once

// Sharing a series' frames among threads, which each have a queue.

#include <condition_variable>
#include <deque>

#include "engine/portions.hpp"
#include "holography/plane_processor.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold::holography {

/// Lets batches of frames take a step in their order, one at a time.
class Relay {
 public:
  template <class Step>
  void take(std::int64_t first, std::int64_t count, const Step& step) {
    std::unique_lock lock(mutex_);
    while (!passed_.wait_for(lock, std::chrono::milliseconds(5), [&] { return next_ == first; }))
      CancelScope::poll();  // an earlier batch may have failed
    step();
    next_ += count;
    passed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable passed_;
  std::int64_t next_ = 0;
};

template <class Real>
class Lanes {
 public:
  Lanes(const PlaneProcessor<Real>& own, int threads) : own_(own), threads_(threads) {}

  /// Calls `task(processor, first, count)`, starting the batches in order. A frame is as much work as one
  /// of so many `pixels` that is not cropped.
  template <class Task>
  void share(std::int64_t frames, std::int64_t pixels, bool is_sequential, const Task& task,
             const ProgressCallback& progress) {
    const std::int64_t batch =
        is_sequential ? 1
                      : std::clamp<std::int64_t>(engine::Portions::of(own_.device()).streamed_pixels / pixels,
                                                 1, std::min<std::int64_t>(frames, 256));
    const auto lanes = engine::LaneCounts::of(own_.device(), threads_);
    const BlockGrid batches({frames}, {batch}, {1});
    if (is_sequential || batches.size() < lanes.fewest_batches) {
      for (int index = 0; index < batches.size(); ++index) {
        task(own_, batches[index].core.origin[0], batches[index].core.shape[0]);
        if (progress) progress(index + 1, static_cast<int>(batches.size()));
      }
      return;
    }
    const auto used = static_cast<int>(std::min<std::int64_t>(lanes.for_batches, batches.size()));
    while (std::ssize(others_) < used)
      others_.emplace_back(Execution{.device = own_.device(), .threads = 1}, own_.device());
    Worker worker{.work =
                      [&](BlockTask& one) {
                        task(others_[one.lane], one.block.core.origin[0], one.block.core.shape[0]);
                      },
                  .lanes = used};
    run_pass(batches, {&worker, 1}, progress);
  }

 private:
  const PlaneProcessor<Real>& own_;
  int threads_;
  std::deque<PlaneProcessor<Real>> others_;
};

}  // namespace wavefold::holography
