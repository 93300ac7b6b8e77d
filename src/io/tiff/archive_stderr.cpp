// A distribution's libtiff.a is compiled for programs, and expects the variable `stderr` inside the binary
// that it is linked into. For the wheel's module, the linker's --wrap=stderr points it at this copy.

#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker gives these names
extern "C" {
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = __real_stderr;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
