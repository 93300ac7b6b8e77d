#pragma once

// What the command adds to each workflow of the catalog.

#include <vector>

#include "wavefold/options.hpp"

namespace wavefold::cli {

using Adjust = void (*)(OptionTable& table);

struct Command {
  std::string_view name;        ///< The workflow's.
  std::string_view example;     ///< It works on the demos' files.
  Adjust extend = nullptr;      ///< Adds what only a command line has.
  Adjust settle = nullptr;      ///< Runs once the flags are read.
  bool always_streams = false;  ///< Its memory is to stay flat even without a limit.
};

using Commands = std::vector<Command>;

Commands general_commands();
Commands deconvolution_commands();
Commands offsets_commands();
Commands compare_commands();
Commands holography_commands();

/// A command has nowhere else to leave its result.
inline void require_output(OptionTable& table) { table["output"].required(); }

}  // namespace wavefold::cli
