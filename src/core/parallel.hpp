#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>

namespace wavefold {

using Task = std::function<void(std::int64_t index, int worker)>;

/// Runs `task` for each index in [0, count) on up to `threads` threads, the caller's among them.
/// No two tasks run at once with the same `worker`, which is below `threads`, and 0 on the caller's thread.
/// The first exception ends the loop and is rethrown. Several threads may call this at once, and so may a
/// child after `fork`.
void parallel_for(std::int64_t count, int threads, const Task& task);

/// The same for runs of up to `length` indices, as `task(first, count)`.
void parallel_runs(std::int64_t count, std::int64_t length, int threads,
                   const std::function<void(std::int64_t first, std::int64_t count)>& task);

/// What a loop throws once the flag of its thread's `StopScope` is set.
struct Stopped : std::exception {};

/// While it lives, this thread's loops end early once `flag` is set.
class StopScope {
 public:
  explicit StopScope(const std::atomic<bool>& flag);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

 private:
  const std::atomic<bool>* outer_;
};

}  // namespace wavefold
