#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/portable.hpp"
#include "core/system.hpp"
#include "wavefold/device.hpp"

namespace wavefold {
namespace {

thread_local const std::atomic<bool>* stop_flag = nullptr;
thread_local const CancelScope* cancel_scope = nullptr;

/// One call of `parallel_for`, living on its caller's stack.
struct Loop {
  const Task& task;
  std::int64_t count;
  int seats;       ///< How many threads may work on it.
  int seated = 1;  ///< Guarded by the pool's mutex.
  std::atomic<int> helpers = 0;
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure{};
  const std::atomic<bool>* stop = stop_flag;

  void work(int worker) {
    try {
      for (std::int64_t index = next++; index < count; index = next++) {
        if (stop != nullptr && *stop) throw Stopped();
        if (worker == 0) CancelScope::poll();
        task(index, worker);
      }
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
};

/// Passes follow each other within microseconds, and waking a sleeping thread takes longer than that.
template <class Condition>
void spin_briefly_until(const Condition& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

class Pool {
 public:
  void run(Loop& loop) {
    {
      const std::scoped_lock lock(mutex_);
      for (; threads_ < seats_offered_ + loop.seats - 1; ++threads_)
        std::thread([this] { serve(); }).detach();
      open_.push_back(&loop);
      seats_offered_ += loop.seats - 1;
      has_open_ = true;
    }
    opened_.notify_all();
    loop.work(0);
    {
      const std::scoped_lock lock(mutex_);
      close(loop);
    }
    const auto finished = [&] { return loop.helpers == 0; };
    spin_briefly_until(finished);
    std::unique_lock lock(mutex_);
    left_.wait(lock, finished);
    seats_offered_ -= loop.seats - 1;
  }

 private:
  void close(const Loop& loop) {
    std::erase(open_, &loop);
    has_open_ = !open_.empty();
  }

  [[noreturn]] void serve() {
    const auto has_work = [this] { return has_open_.load(); };
    for (;;) {
      spin_briefly_until(has_work);
      std::unique_lock lock(mutex_);
      opened_.wait(lock, has_work);
      Loop& loop = *open_.front();
      const int worker = loop.seated++;
      ++loop.helpers;
      if (loop.seated == loop.seats) close(loop);
      lock.unlock();
      loop.work(worker);
      lock.lock();
      if (--loop.helpers == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable opened_;
  std::condition_variable left_;
  std::vector<Loop*> open_;  ///< Loops with a free seat.
  std::atomic<bool> has_open_ = false;
  int threads_ = 0;
  int seats_offered_ = 0;
};

// Never destroyed, as its threads outlive main. A forked child has none of them, so it starts a new pool.
Pool& pool() {
  static Pool* instance = [] {
    on_fork_in_child([] { instance = new Pool; });
    return new Pool;
  }();
  return *instance;
}

}  // namespace

CancelScope::CancelScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(cancel_scope, this)) {}

CancelScope::~CancelScope() { cancel_scope = outer_; }

void CancelScope::poll() {
  if (stop_flag != nullptr && *stop_flag) throw Stopped();
  if (cancel_scope != nullptr) cancel_scope->check_();
}

StopScope::StopScope(const std::atomic<bool>& flag) : outer_(std::exchange(stop_flag, &flag)) {}

StopScope::~StopScope() { stop_flag = outer_; }

void parallel_for(std::int64_t count, int threads, const Task& task) {
  Loop loop{.task = task, .count = count, .seats = static_cast<int>(std::min<std::int64_t>(threads, count))};
  if (loop.seats > 1) {
    pool().run(loop);
  } else {
    loop.work(0);
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void parallel_runs(std::int64_t count, std::int64_t length, int threads,
                   const std::function<void(std::int64_t first, std::int64_t count)>& task) {
  parallel_for(ceil_div(count, length), threads, [&](std::int64_t run, int /*worker*/) {
    task(run * length, std::min(length, count - run * length));
  });
}

}  // namespace wavefold
