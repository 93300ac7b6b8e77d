#include "commands.hpp"

namespace wavefold::cli {

Commands compare_commands() {
  return {
      {"compare", "wavefold compare wavefold-demo/half1.mrc wavefold-demo/half2.mrc"},
      {"fsc", "wavefold fsc wavefold-demo/half1.mrc wavefold-demo/half2.mrc --mask auto --plot fsc.svg"},
      {"align",
       "wavefold align wavefold-demo/picks.star --tomogram wavefold-demo/tomogram.mrc --reference "
       "wavefold-demo/template.mrc --tilt-range -60,60 --max-angle 20 -o aligned.star"},
      {"average",
       "wavefold average wavefold-demo/picks.star --tomogram wavefold-demo/tomogram.mrc --box 32 "
       "--tilt-range -60,60 -o average.mrc",
       require_output},
      {"match",
       "wavefold match wavefold-demo/tomogram.mrc --template wavefold-demo/template.mrc --tilt-range -60,60 "
       "--step 20 -o picks.star",
       require_output}};
}

}  // namespace wavefold::cli
