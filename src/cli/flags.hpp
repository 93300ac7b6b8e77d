#pragma once

// A table of options as flags.

#include <CLI/CLI.hpp>

#include "wavefold/options.hpp"

namespace wavefold::cli {

/// The table must outlive the parsing.
void add_flags(CLI::App& command, const OptionTable& table);

/// A message of the library's with the table's flags in place of its keywords.
std::string with_flags(std::string_view message, const OptionTable& table);

}  // namespace wavefold::cli
