"""The checks of the data belong to the fields, so arrays and Dask get them as the command does."""

import warnings

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import wavefold as wf

SCENE = np.random.default_rng(0).random((200, 200), np.float32) + 1
WINDOWS = {"window": 32, "search": 8, "skip": 32, "device": "cpu"}
FRONTS = {
    "arrays": wf.offsets.dense,
    "workflow": wf.workflows.offsets,
    "dask": lambda *pair, **keywords: wf.distributed.dense_offsets(*pair, **keywords).compute(
        scheduler="sync"
    ),
}


def messages_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return " ".join(str(one.message) for one in caught)


def with_collar(image):
    return np.where(np.arange(200) < 70, 0, image)


@pytest.mark.parametrize("front", FRONTS)
def test_offsets_name_what_is_wrong_with_a_pair(front):
    def said(reference, secondary, **keywords):
        return messages_of(lambda: FRONTS[front](reference, secondary, **WINDOWS, **keywords))

    moved = np.roll(SCENE, 2, 0)
    assert said(SCENE, moved) == ""
    collared = with_collar(SCENE), with_collar(moved)
    assert "nodata" not in said(*collared)
    assert "give nodata=0" in said(*collared, estimator="ampcor")
    for nodata in (0, "none"):
        assert "nodata" not in said(*collared, estimator="ampcor", nodata=nodata)
    assert "no window has a reliable match" in said(SCENE, np.ones_like(SCENE))
    assert "border of the search range" in said(SCENE, np.roll(SCENE, 8, 0))


@pytest.mark.parametrize("front", ["arrays", "dask"])
def test_a_point_at_the_edge_is_invalid_and_no_error(front):
    with pytest.warns(UserWarning, match="no window") as caught:
        field = FRONTS[front](SCENE, SCENE, centers=[(2, 2)], **WINDOWS)
    assert "no window lies in the reference" in str(caught[0].message)
    assert not field.valid.any()


def test_a_workers_warning_reaches_the_client():
    options = {"n_workers": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        LocalCluster(**options) as cluster,
        Client(cluster),
        pytest.warns(UserWarning, match="give nodata=0"),
    ):
        wf.distributed.dense_offsets(
            with_collar(SCENE), with_collar(SCENE), **WINDOWS, estimator="ampcor"
        ).compute()


@pytest.mark.parametrize(("background", "is_too_high"), [(100, False), (300, True)])
@pytest.mark.parametrize("block", [None, 40])
def test_a_background_is_held_against_the_whole_image(background, is_too_high, block):
    image = np.full((80, 80), 90.0)
    image[-30:, -30:] = 900  # the mean is 204
    keywords = {"iterations": 2, "background": background, "block": block, "tiles": "always", "device": "cpu"}
    psf = wf.psf.gaussian(sigma=(1, 1))
    for call in (
        lambda: wf.deconvolve(image, psf, **keywords),
        lambda: wf.distributed.deconvolve(da.from_array(image, 40), psf, **keywords).compute(
            scheduler="sync"
        ),
    ):
        assert messages_of(call).count("above the image's mean") == is_too_high
