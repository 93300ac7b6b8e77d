#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "core/system.hpp"
#include "wavefold/error.hpp"

namespace wavefold {

/// The mutex of a plan. A forked child finds it free, as the thread that held it does not exist there. A
/// thread that holds it already, as in a callback, gets an error and not a deadlock.
class Turn {
 public:
  Turn() = default;
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { delete current_.load(); }

  void lock() {
    State* state = current_;
    if (state->process != process_id()) {
      auto* fresh = new State;  // the old one may be locked, so it is never destroyed
      if (!current_.compare_exchange_strong(state, fresh)) delete fresh;
      state = current_;
    }
    if (state->holder == std::this_thread::get_id())
      throw Error("a plan cannot be run from its own callback; use another plan there");
    state->mutex.lock();
    state->holder = std::this_thread::get_id();
  }

  void unlock() {
    State& state = *current_;
    state.holder = std::thread::id();
    state.mutex.unlock();
  }

 private:
  struct State {
    std::int64_t process = process_id();
    std::mutex mutex;
    std::atomic<std::thread::id> holder;
  };

  std::atomic<State*> current_ = new State;
};

}  // namespace wavefold
