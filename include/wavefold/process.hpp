#pragma once

// What a program around the library needs of its own process.

#include <functional>

namespace wavefold {

/// `reset` runs in each child that is forked from now on.
void on_fork_in_child(void (*reset)());

/// When a signal asks the process to end, `clean_up` runs on a thread of its own, and the process then exits
/// with 128 plus the signal's number. A limit on file sizes and a closed pipe give ordinary errors.
void end_on_signals(std::function<void()> clean_up);

/// Has the allocator give large blocks back at once. Otherwise each thread keeps those that it has freed.
void return_freed_memory();

[[nodiscard]] bool standard_error_is_terminal();
/// The columns of the terminal on the standard output, or 0.
[[nodiscard]] int terminal_width();

}  // namespace wavefold
