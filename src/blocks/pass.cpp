#include <algorithm>
#include <chrono>
#include <climits>
#include <cmath>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

class Pass {
 public:
  Pass(const BlockGrid& grid, std::span<Worker> workers) : grid_(grid), workers_(workers) {}

  void run(const ProgressCallback& progress) {
    std::vector<std::jthread> lanes;
    guarded([&] {
      for (Worker& worker : workers_) {
        for (int lane = 0; lane < worker.lanes; ++lane)
          lanes.emplace_back([this, &worker, lane] { serve(worker, lane); });
      }
      for (bool over = false; !over;) {
        std::unique_lock lock(mutex_);
        over = changed_.wait_for(lock, 50ms, [this] { return is_over(); });
        if (failure_) return;
        const auto done = static_cast<int>(done_);
        lock.unlock();
        if (progress) progress(done, static_cast<int>(count_));
      }
    });
    lanes.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Attempt final : BlockTask {
    Attempt(Pass& of, Worker& by) : pass(of), worker(by) {}

    bool claim() override {
      const std::scoped_lock lock(pass.mutex_);
      if (stopped) return false;
      for (Attempt& other : pass.attempts_) {
        if (other.index == index && &other != this) other.stopped = true;
      }
      claimed = true;
      return true;
    }
    void check() const override {
      if (stopped) throw Stopped();
    }
    [[nodiscard]] double age() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

    Pass& pass;
    Worker& worker;
    Clock::time_point start = Clock::now();
    std::atomic<bool> stopped = false;
    bool claimed = false;
  };

  [[nodiscard]] bool is_over() const { return failure_ || done_ == count_; }

  /// Runs `work`. If it throws, that ends the pass.
  template <class Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      for (Attempt& attempt : attempts_) attempt.stopped = true;
      changed_.notify_all();
    }
  }

  /// Whether the faster workers would not be through with the whole queue before this one had done a block.
  [[nodiscard]] bool is_in_time(const Worker& worker) const {
    double blocks_per_second = 0;
    for (const Worker& other : workers_) {
      if (other.seconds_per_block > 0 && 2 * other.seconds_per_block < worker.seconds_per_block) {
        blocks_per_second += other.lanes / other.seconds_per_block;
      }
    }
    return worker.seconds_per_block * blocks_per_second <= static_cast<double>(count_ - next_);
  }

  /// A block on which every attempt is another worker's, and has taken clearly longer than this one would.
  [[nodiscard]] std::optional<std::int64_t> overdue_for(const Worker& worker) const {
    for (const Attempt& attempt : attempts_) {
      const auto is_promising = [&](const Attempt& any) {
        return any.index == attempt.index && (any.claimed || any.stopped || &any.worker == &worker ||
                                              any.age() < 1.5 * worker.seconds_per_block);
      };
      if (std::ranges::none_of(attempts_, is_promising)) return attempt.index;
    }
    return std::nullopt;
  }

  /// Waits for a block; null once the pass is over.
  Attempt* draw(Worker& worker, int lane) {
    std::unique_lock lock(mutex_);
    for (; !is_over(); changed_.wait_for(lock, 2ms)) {
      const auto index = next_ < count_ && is_in_time(worker) ? std::optional(next_++) : overdue_for(worker);
      if (!index) continue;
      Attempt& attempt = attempts_.emplace_back(*this, worker);
      attempt.index = *index;
      attempt.block = grid_[*index];
      attempt.lane = lane;
      return &attempt;
    }
    return nullptr;
  }

  void serve(Worker& worker, int lane) {
    guarded([&] {
      while (Attempt* attempt = draw(worker, lane)) {
        try {
          const StopScope scope(attempt->stopped);
          worker.work(*attempt);
        } catch (const Stopped&) {
          if (!attempt->stopped) throw;
        }
        const bool won = attempt->claim();
        const std::scoped_lock lock(mutex_);
        // Of an attempt that lost, it is known only that it would have taken longer.
        worker.seconds_per_block =
            won ? attempt->age() : std::max(worker.seconds_per_block, 2 * attempt->age());
        done_ += won ? 1 : 0;
        attempts_.remove_if([&](const Attempt& any) { return &any == attempt; });
        changed_.notify_all();
      }
    });
  }

  const BlockGrid& grid_;
  std::span<Worker> workers_;
  std::int64_t count_ = grid_.size();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Attempt> attempts_;
  std::int64_t next_ = 0;
  std::int64_t done_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void run_pass(const BlockGrid& grid, std::span<Worker> workers, const ProgressCallback& progress) {
  const auto is_ready = [](const Worker& worker) { return worker.work && worker.lanes > 0; };
  require(!workers.empty() && std::ranges::all_of(workers, is_ready),
          "a pass needs workers, each with work and a lane");
  require(grid.size() <= INT_MAX, "a pass cannot have {} blocks", grid.size());
  Pass(grid, workers).run(progress);
}

}  // namespace wavefold
