#include "commands.hpp"

namespace wavefold::cli {

Commands deconvolution_commands() {
  return {
      {"psf",
       "wavefold psf --na 1.45 --wavelength 461nm --immersion-index 1.512 --voxel-size 300nm,130nm,130nm -o "
       "psf.tif",
       require_output},
      {"convolve",
       "wavefold convolve wavefold-demo/truth.tif --kernel wavefold-demo/psf.tif -o convolved.tif",
       require_output},
      {"deconvolve",
       "wavefold deconvolve wavefold-demo/blurred.tif --na 1.2 --wavelength 520nm --immersion-index 1.33 -o "
       "sharp.tif",
       require_output},
      {"multiview",
       "wavefold multiview wavefold-demo/blurred.tif wavefold-demo/blurred.tif --psfs wavefold-demo/psf.tif "
       "wavefold-demo/psf.tif -o fused.tif",
       require_output},
      {"deskew", "wavefold deskew wavefold-demo/blurred.tif --angle 31.5 --step 0.3um -o deskewed.tif",
       require_output}};
}

}  // namespace wavefold::cli
