#pragma once

namespace wavefold::cli {

/// From now on Ctrl-C and the signals of job schedulers remove unfinished outputs and end the process at
/// once, whatever its threads are doing.
void end_on_signals();

}  // namespace wavefold::cli
