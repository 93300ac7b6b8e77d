#include "commands.hpp"

namespace wavefold::cli {
namespace {

/// A picture alone needs only the first frame.
void settle_reconstruction(OptionTable& table) {
  if (table["output"].is_changed()) return;
  if (!table["plot"].is_changed()) throw UsageError("`output` or `plot` is needed");
  table.set("first_frame", Value::of(true));
}

}  // namespace

Commands holography_commands() {
  return {
      {"holo reconstruct",
       "wavefold holo reconstruct wavefold-demo/frame.png --background wavefold-demo/background.png --pitch "
       "0.2um "
       "--wavelength 633nm -o cells.npy --plot cells.svg",
       nullptr, settle_reconstruction},
      {"holo focus", "wavefold holo focus wavefold-demo/field.ohc --interval 10um,100um --plot focus.svg"},
      {"holo particles",
       "wavefold holo particles wavefold-demo/particles.png --pitch 0.4um --wavelength 633nm --interval "
       "5um,35um -o particles.csv",
       require_output},
      {"holo propagate",
       "wavefold holo propagate wavefold-demo/field.ohc --depth 0um,60um --samples 7 -o stack.npy",
       require_output},
      {"holo convert",
       "wavefold holo convert wavefold-demo/field.ohc --to off_axis --angles 0,30 -o display.png",
       require_output}};
}

}  // namespace wavefold::cli
