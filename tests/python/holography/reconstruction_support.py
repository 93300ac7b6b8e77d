"""What the tests of the default reconstruction share."""

import hologram_scenes as scenes
import numpy as np

OPTICS = ("--pitch", "1um", "--wavelength", "600nm")
Y, X = np.indices((256, 256))
RADIUS = np.hypot(Y - 128, X - 128)
EMPTY = np.ones((256, 256), complex)
CELLS = 2 * (scenes.bump(12, (100, 90)) + scenes.bump(10, (170, 150)))
INSIDE = np.s_[..., 16:-16, 16:-16]


def rms(error):
    return np.sqrt(np.mean(np.square(error)))
