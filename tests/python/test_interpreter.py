"""Jobs while the interpreter exits, forks or hears Ctrl-C."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import wavefold as wf

PROLOGUE = """
import os, resource, signal, threading, time
import numpy as np, wavefold as wf
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
image, kernel = np.random.default_rng(0).random((300, 300)), np.ones((1, 1))
def forever(**keywords):
    while True:
        wf.offsets.dense(image, image, window=16, search=4, skip=16, device="cpu", **keywords)
def in_a_child(call):
    if not os.fork():
        signal.alarm(5)
        call()
        os._exit(0)
    assert os.wait()[1] == 0, "the child hung or failed"
"""
SCRIPTS = {
    "exit during a job": """
threading.Thread(target=forever, kwargs={"threads": 1}, daemon=True).start()
time.sleep(0.3)
""",
    "exit during a job with a callback": """
keywords = {"threads": 2, "progress": lambda done, total: None}
threading.Thread(target=forever, kwargs=keywords, daemon=True).start()
time.sleep(0.3)
""",
    "fork during a plan's run": """
plan = wf.Deconvolver(image.shape, kernel, iterations=20, device="cpu", threads=1)
running, forked = threading.Event(), threading.Event()
keywords = {"progress": lambda done, total: (running.set(), forked.wait()) and None}
threading.Thread(target=plan, args=(image,), kwargs=keywords).start()
running.wait()
try:
    in_a_child(lambda: plan(image))
finally:
    forked.set()
""",
    "a plan in its own callback": """
signal.alarm(5)
plan = wf.Deconvolver(image.shape, kernel, iterations=2, device="cpu", threads=1)
try:
    plan(image, progress=lambda done, total: plan(image))
except RuntimeError:
    plan(image)
""",
    "a sheared stack on the CPU, in a child that has no GPU": """
wf.convolve(image, kernel)
stack = np.ones((6, 12, 16))
in_a_child(lambda: wf.deconvolve(stack, np.ones((1, 1, 1)), shear=1, iterations=1, device="cpu"))
""",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_interpreter_neither_aborts_nor_hangs(name):
    command = [sys.executable, "-c", PROLOGUE + SCRIPTS[name]]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr[-300:]


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def half_maps():
    signal_map = 5 * wf.compare.sphere((192,) * 3, 40) + noise(192, 192, 192)[::-1]
    return signal_map, signal_map + noise(192, 192, 192)


SLOW_CALLS = {
    "postprocess": (
        half_maps,
        lambda halves: wf.compare.postprocess(*halves, pixel_size=1, device="cpu", threads=1),
    ),
    "average": (
        lambda: [noise(96, 96, 96)],
        lambda maps: wf.compare.average(
            maps, [wf.compare.Pose(np.eye(3), (0, 0, 0))], symmetry="I", device="cpu", threads=1
        ),
    ),
    "reject_outliers": (
        lambda: noise(260, 260, 2),
        lambda field: wf.offsets.reject_outliers(field, radius=8),
    ),
    "from_beads": (
        lambda: noise(96, 96, 96),
        lambda image: wf.psf.from_beads(image, np.full((15000, 3), 40.5)),
    ),
}


@pytest.mark.parametrize("name", SLOW_CALLS)
def test_signals_are_handled_during_a_long_call(name):
    """Signals that wait for a call's end merge into one, so only a call that listens hears four."""
    make, call = SLOW_CALLS[name]
    argument, heard = make(), []

    def interrupt_at_the_fourth(*_):
        heard.append(1)
        if len(heard) == 4:
            raise KeyboardInterrupt

    former = signal.signal(signal.SIGPROF, interrupt_at_the_fourth)
    signal.setitimer(signal.ITIMER_PROF, 0.05, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            call(argument)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, former)
