"""Commands that run on each device."""

from pathlib import Path

import pytest


@pytest.fixture
def match(command, device):
    """Runs match into picks.star. Without further options the template is not rotated."""

    def call(*options, tomogram="TS_01.mrc", template="template.mrc", step=0):
        search = () if step is None else ("--step", step)
        files = (tomogram, "--template", template, "-o", "picks.star", "--overwrite")
        return command.json("match", *files, *search, "--device", device, *options)

    return call


@pytest.fixture
def average(command, device):
    """Averages the picks of a STAR text, or of picks.star, into average.mrc."""

    def call(text=None, *options, tomogram="TS_01.mrc"):
        if text:
            Path("picks.star").write_text(text)
        files = ("picks.star", "--tomogram", tomogram, "-o", "average.mrc", "--overwrite")
        return command.json("average", *files, "--box", 20, "--device", device, *options)

    return call
