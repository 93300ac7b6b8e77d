#pragma once

// Which tomogram a row of a STAR file means.

#include "workflows/compare/maps.hpp"

namespace wavefold::workflows {

class TomogramNames {
 public:
  /// `given` are their names in STAR files, one for each, or none.
  TomogramNames(const std::vector<Input>& tomograms, const std::vector<std::string>& given);

  /// The name that was given, or else the file's without its extension.
  [[nodiscard]] std::string plain(std::size_t index) const;
  /// The same without what reconstruction adds to a file's name.
  [[nodiscard]] std::string series(std::size_t index) const;
  /// The tomogram that a table's rows call `name`. One that `is_alone`, with rows of one name, may have been
  /// renamed. `particle` is the first such row's number, for messages.
  [[nodiscard]] std::size_t find(Job& job, const Path& table, std::size_t particle, const std::string& name,
                                 bool is_alone) const;

 private:
  [[nodiscard]] int likeness(std::size_t index, const std::string& name) const;

  const std::vector<Input>& tomograms_;
  const std::vector<std::string>& given_;
};

}  // namespace wavefold::workflows
