#pragma once

// Helps the workflows' tables of options, which take most of their rows from those of the fields.

#include "wavefold/options.hpp"
#include "wavefold/workflows/input.hpp"

namespace wavefold::workflows {

/// Adds the row `name` of the table of `Model`, but for `member`.
template <class Model, class Member>
Option& borrow(OptionTable& table, const std::string& name, Member& member) {
  Model model{};
  const Option row = OptionTable::of(model)[name];
  return table.add(name, member, row.kind, row.help)
      .by_default(row.default_in_words)
      .checked_by(row.further_check);
}

/// Has the option `name`, which took an array, take any image.
Option& take_image(OptionTable& table, const std::string& name, Input& image);

/// Lets the option `name`, which took an array, take a text file too.
Option& allow_file(OptionTable& table, const std::string& name, Path& file, std::string help);

/// For `Option::checked_by`. The extension is in lower case.
Option::Store ends_in(std::string extension);

/// `plot`, which draws `picture`, and `overwrite`.
void declare_reporting(OptionTable& table, Path& plot, bool& overwrite, std::string_view picture);

}  // namespace wavefold::workflows
