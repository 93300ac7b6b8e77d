#include "commands.hpp"

namespace wavefold::cli {

Commands general_commands() {
  return {{"demo", "wavefold demo"},
          {"devices", "wavefold devices"},
          {"info", "wavefold info wavefold-demo/blurred.tif"}};
}

}  // namespace wavefold::cli
