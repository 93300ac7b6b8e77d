"""Fixtures that run on each device."""

import pytest
import tifffile

import wavefold as wf


@pytest.fixture
def deconvolve(device):
    return lambda image, psf, **options: wf.deconvolve(image, psf, device=device, **options)


@pytest.fixture
def result_of(command, device):
    """Runs a command that writes an image, and gives the image and the report."""

    def call(*arguments):
        told = command.json(*arguments, "-o", "out.tif", "--overwrite", "--device", device)
        return tifffile.imread("out.tif"), told

    return call
