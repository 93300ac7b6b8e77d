#pragma once

#include <string>
#include <vector>

namespace wavefold::cli {

/// Runs the command on the words after its name, and gives the exit status. It takes the process's signals
/// over.
int run_command(const std::vector<std::string>& arguments);

}  // namespace wavefold::cli
