#include <stdexcept>

#include "io/cryo/gemmi.hpp"

namespace wavefold::io {

AtomicModel parse_atomic_model(const std::string& /*text*/) {
  throw std::runtime_error(
      "this build has no gemmi; install gemmi-dev and tao-pegtl-dev, and build it again");
}

}  // namespace wavefold::io
