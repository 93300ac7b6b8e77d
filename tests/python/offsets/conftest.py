"""Fixtures that run on each device."""

import pytest

import wavefold as wf


@pytest.fixture
def dense(device):
    return lambda scene, **options: wf.offsets.dense(
        scene.reference, scene.secondary, device=device, **options
    )
