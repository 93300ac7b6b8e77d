"""What matching in a Dask array decides by itself."""

import numpy as np
import pytest
import tomogram_scenes as scenes
from picking_support import LUMPS, PLACES, SHAPE, TEMPLATE, noise

import wavefold as wf

da = pytest.importorskip("dask.array")


def test_dark_particles_under_a_mask_of_signed_bytes(device, tmp_path):
    tomogram = noise(SHAPE, 0.3) - scenes.plant(SHAPE, LUMPS, PLACES)
    mask = np.full(SHAPE, -128, np.int8)
    mask[:, :, :32] = -127
    options = {"step": 45, "device": device}
    lazy = wf.distributed.match_template(
        da.from_array(tomogram, 32), TEMPLATE, tomogram_mask=da.from_array(mask, 20), block=32, **options
    )
    found = wf.distributed.store(lazy, tmp_path / "matches.zarr").compute()
    whole = wf.compare.match_template(tomogram, TEMPLATE, tomogram_mask=mask, **options)
    assert (found.contrast, found.precision) == ("inverted", None)
    assert lazy.compute().precision == whole.precision == "float32"
    assert found.score == pytest.approx(whole.score, abs=1e-4)
    assert sorted(pick.position_xyz for pick in found.peaks()) == [(16, 16, 16), (20, 44, 14)]


def test_an_empty_middle_decides_nothing():
    tomogram = da.pad(da.from_array(noise((20, 20, 20))), ((0, 0), (0, 400), (0, 400)))
    lazy = wf.distributed.match_template(tomogram, TEMPLATE, rotations=[np.eye(3)], device="cpu")
    with pytest.raises(ValueError, match="name the contrast"):
        lazy.compute()
