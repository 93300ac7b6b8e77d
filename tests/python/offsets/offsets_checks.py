"""Comparing a field of offsets with the reference's, or with another program's."""

from xml.etree import ElementTree

import numpy as np


def keywords_of(params):
    """The reference's parameters as those of `dense`."""
    return {
        "window": params.window,
        "search": params.search,
        "skip": params.skip,
        "estimator": "ampcor",
        "deramp": ("magnitude", "carrier", "none")[params.deramp],
        "deramp_axes": {(0, 1): "both", (0,): "rows", (1,): "columns"}[tuple(params.deramp_axes)],
        "raw_oversampling": params.raw_osf,
        "zoom": params.half_zoom,
        "surface_oversampling": params.surface_osf,
        "interpolation": "sinc" if params.sinc else "fft",
        "snr_box": params.stat,
    }


def assert_same_matches(field, expected, params, ill_conditioned=0):
    """99 % of the offsets, or all but one of a few, are identical, and the rest within one step.

    The covariance inverts the peak's curvature, which on a ridge magnifies float32's rounding. So the share
    `ill_conditioned` of the windows is held to 1e-3, and the others to 1e-4.
    """
    np.testing.assert_array_equal(field.corners, expected["corners"])
    np.testing.assert_array_equal(field.valid, np.isfinite(expected["offsets"]).all(-1))
    steps = abs(field.offsets - field.gross - expected["offsets"]).max(-1)[field.valid]
    steps *= params.raw_osf * params.surface_osf
    assert steps.max() < 1.01
    assert (steps > 0.01).sum() <= max(1, steps.size / 100)
    np.testing.assert_allclose(field.snr, expected["snr"], rtol=1e-4)
    rows, columns, flipped = np.moveaxis(expected["cov"], -1, 0)
    misses = abs(field.covariance[..., [0, 1, 0], [0, 1, 1]] - np.stack([rows, columns, -flipped], -1)) - 1e-9
    sizes = abs(np.stack([rows, columns, np.sqrt(abs(rows * columns))], -1))
    assert (misses <= 1e-3 * sizes).all()
    assert (misses > 1e-4 * sizes).any(-1).mean() <= ill_conditioned
    if "peak" in expected:
        np.testing.assert_allclose(field.peak, expected["peak"], atol=1e-4)


def read_isce(path):
    """As (rows, columns, bands), by its .xml file."""
    header = {one.get("name"): one.findtext("value") for one in ElementTree.parse(f"{path}.xml").getroot()}
    assert (header["scheme"], header["byte_order"]) == ("BIP", "l")
    dtype = {"FLOAT": "<f4", "DOUBLE": "<f8", "BYTE": "u1"}[header["data_type"]]
    return np.fromfile(path, dtype).reshape([int(header[key]) for key in ("length", "width", "number_bands")])
