#include "io/file.hpp"
#include "wavefold/cryo_files.hpp"

namespace wavefold::io {

AtomicModel read_atomic_model(const Path& path) {
  fail(path,
       "this build cannot read PDB or mmCIF files; install gemmi-dev and tao-pegtl-dev, and build it again");
}

}  // namespace wavefold::io
