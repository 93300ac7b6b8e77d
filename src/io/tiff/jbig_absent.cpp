// Takes the place of libtiff's JBIG codec, a fax format whose library is under the GPL.
#include <tiffio.h>

extern "C" int TIFFInitJBIG(TIFF* tiff, int /*scheme*/) {  // NOLINT(readability-identifier-naming)
  TIFFErrorExt(TIFFClientdata(tiff), TIFFFileName(tiff), "JBIG compression is not supported");
  return 0;
}
