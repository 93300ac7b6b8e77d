"""Times isce3 on a.slc and b.slc, and writes offsets.bip: isce3_ampcor.py SIDE COUNT magnitude|carrier."""

import sys
import time
from pathlib import Path

import isce3

side, count = map(int, sys.argv[1:3])
deramp = ("magnitude", "carrier").index(sys.argv[3])
ampcor = isce3.matchtemplate.PyCPUAmpcor()
ampcor.referenceImageName, ampcor.secondaryImageName = "a.slc.vrt", "b.slc.vrt"
ampcor.referenceImageHeight = ampcor.referenceImageWidth = side
ampcor.secondaryImageHeight = ampcor.secondaryImageWidth = side
ampcor.windowSizeHeight = ampcor.windowSizeWidth = 64
ampcor.halfSearchRangeDown = ampcor.halfSearchRangeAcross = 20
ampcor.referenceStartPixelDownStatic = ampcor.referenceStartPixelAcrossStatic = 20
ampcor.skipSampleDown = ampcor.skipSampleAcross = 32
ampcor.numberWindowDown = ampcor.numberWindowAcross = count
ampcor.numberWindowDownInChunk = ampcor.numberWindowAcrossInChunk = 1
ampcor.derampMethod, ampcor.rawDataOversamplingFactor = deramp, 2
ampcor.corrSurfaceZoomInWindow, ampcor.corrSurfaceOverSamplingFactor = 16, 32
ampcor.corrSurfaceOverSamplingMethod, ampcor.corrStatWindowSize = 0, 21
for output in ("offset", "grossOffset", "snr", "cov", "corr"):
    setattr(ampcor, f"{output}ImageName", f"{output}s.bip")
for name in ("a.slc", "b.slc"):
    Path(f"{name}.vrt").write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">'
        '<VRTRasterBand dataType="CFloat32" band="1" subClass="VRTRawRasterBand">'
        f'<SourceFilename relativeToVRT="1">{name}</SourceFilename></VRTRasterBand></VRTDataset>'
    )
ampcor.setupParams()
ampcor.setConstantGrossOffset(0, 0)
start = time.perf_counter()
ampcor.runAmpcor()
print(f"\n{time.perf_counter() - start}")
