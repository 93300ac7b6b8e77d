#pragma once

#include "io/output_set.hpp"
#include "wavefold/hologram_files.hpp"

namespace wavefold::io {

/// The files of a `HologramWriter`, as members of a set.
class HologramFiles {
 public:
  HologramFiles(OutputSet& outputs, const Path& path, std::int64_t channels);

  void write(const Hologram& hologram) const;

 private:
  Path path_;
  std::int64_t channels_;
  std::vector<const File*> files_;
};

}  // namespace wavefold::io
