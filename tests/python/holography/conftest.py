"""A reconstruction on each device, and real frames."""

import numpy as np
import pytest

import wavefold as wf
from wavefold import holography as holo


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def reconstruct(device):
    def call(frames, **options):
        return holo.reconstruct(frames, **{"pitch": 1, "wavelength": 0.6, "device": device, **options})

    return call


@pytest.fixture
def picture(holography_data):
    return lambda name: np.asarray(wf.io.open(holography_data / name), np.float32)
