"""The plug-in in a real window. Each panel's result is that of the command which it shows."""

import os
import shlex
import subprocess
from pathlib import Path

import napari
import npe2
import numpy as np
import pytest
from qtpy.QtCore import Qt

import wavefold as wf


@pytest.fixture(scope="session")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    for name in ("deconvolve", "offsets", "fsc", "hologram"):
        wf.workflows.demo(name, output=folder)
    return folder


@pytest.fixture
def viewer(qtbot, tmp_path, monkeypatch):
    """It leaves a screenshot in the test's folder."""
    monkeypatch.chdir(tmp_path)
    plugins = npe2.PluginManager.instance()
    if "wavefold" not in plugins:
        plugins.register(npe2.PluginManifest.from_file(Path(wf.__file__).parent / "napari/napari.yaml"))
    viewer = napari.Viewer()
    viewer.window.resize(1400, 860)
    yield viewer
    qtbot.wait(100)
    viewer.screenshot(tmp_path / "window.png", canvas_only=False, flash=False)
    viewer.close()


def open_layers(viewer, *paths):
    return [layer for path in paths for layer in viewer.open(path, plugin="wavefold")]


def panel_of(viewer, name, **texts):
    panel = viewer.window.add_plugin_dock_widget("wavefold", name)[1]
    for field, text in texts.items():
        panel.fields[field].value = text
    return panel


@pytest.fixture
def press(qtbot):
    """Clicks a button, waits for the job, and gives the message."""

    def click(panel, button=None):
        qtbot.mouseClick((button or panel.run_button).native, Qt.MouseButton.LeftButton)
        qtbot.waitUntil(lambda: panel.running is None, timeout=120_000)
        return panel.message.value

    return click


def repeat(panel, output=None):
    """Runs the panel's command, and gives its output's name."""
    words = shlex.split(panel.command.value, comments=True)
    words[-1] = output or words[-1]
    subprocess.run([*words, "--overwrite"], check=True, capture_output=True)
    return words[-1]


@pytest.fixture
def cell(demos, tmp_path):
    """Two channels at two time points, with their optics."""
    stack = np.asarray(wf.io.open(demos / "blurred.tif"))[8:40, 32:160, 32:160]
    optics = {"na": 1.2, "immersion_index": 1.33, "wavelength": [0.46, 0.52], "modality": "widefield"}
    series = np.array([[stack[::-1], stack], [stack, 2 * stack]])
    path = tmp_path / "my cell.ome.tif"
    wf.io.write(
        path,
        series,
        axes="TCZYX",
        voxel_size=(0.2, 0.08, 0.08),
        optics=optics,
        channel_names=["DNA", "actin"],
    )
    return path


def test_files_open_with_their_scale(viewer, demos, cell):
    dna, actin, tomogram, field = open_layers(viewer, cell, demos / "tomogram.mrc", demos / "field.ohc")
    assert (dna.name, actin.name) == ("my cell.ome.tif, DNA", "my cell.ome.tif, actin")
    assert list(actin.scale) == pytest.approx([1, 0.2, 0.08, 0.08])
    assert [str(unit) for unit in actin.units] == ["pixel", *["micrometer"] * 3]
    np.testing.assert_array_equal(actin.data, wf.io.open(cell)[:, 1])
    assert (tomogram.scale[0], str(tomogram.units[0])) == (pytest.approx(4.5), "angstrom")
    np.testing.assert_array_equal(field.data, abs(np.asarray(wf.io.open(demos / "field.ohc"))))


def test_deconvolving_takes_the_optics_from_the_file(viewer, press, cell):
    _, actin = open_layers(viewer, cell)
    panel = panel_of(viewer, "Deconvolve", iterations="4")
    panel.image.value = actin
    assert [panel.fields[name].value for name in ("na", "wavelength")] == ["1.2", "520nm"]
    assert "4 iterations" in press(panel)
    result = viewer.layers["my cell.ome.tif, actin deconvolved"]
    np.testing.assert_array_equal(result.data, np.asarray(wf.io.open(repeat(panel))).squeeze())
    assert list(result.scale) == list(actin.scale)

    viewer.dims.set_point(0, 1)
    assert "4 iterations" in press(panel, panel.preview_button)
    preview = viewer.layers["my cell.ome.tif, actin preview"]
    assert preview.translate[0] == 1
    np.testing.assert_allclose(preview.data[0], result.data[1], rtol=1e-4)


def test_deconvolving_a_real_nucleus(viewer, press):
    path = Path(os.environ.get("WAVEFOLD_TEST_DATA", os.devnull), "deconvolution", "dapi.tif")
    if not path.exists():
        pytest.skip("WAVEFOLD_TEST_DATA does not name a folder with real data under deconvolution/")
    (nucleus,) = open_layers(viewer, path)
    assert "iterations" in press(
        panel_of(viewer, "Deconvolve", na="1.45", wavelength="461nm", immersion_index="1.512")
    )
    sharp = viewer.layers[-1].data
    assert sharp.mean() == pytest.approx(np.asarray(nucleus.data).mean(), rel=0.03)
    assert sharp.max() > 1.5 * np.asarray(nucleus.data).max()


def test_a_preview_lies_where_the_view_is(viewer, press):
    image = np.zeros((600, 700), np.float32) + 10
    image[400, 500] = 5000
    psf = wf.psf.gaussian(sigma=(1.5, 1.5))
    layer = viewer.add_image(wf.convolve(image, psf), scale=(0.1, 0.1), translate=(5, 7))
    panel = panel_of(viewer, "Deconvolve", iterations="9")
    panel.psf.value = viewer.add_image(psf, name="bead", scale=(0.1, 0.1))
    viewer.scene.camera.center = (0, 44, 55)
    press(panel, panel.preview_button)
    preview = viewer.layers[-1]
    assert preview.data.shape == (256, 256)
    peak = np.unravel_index(preview.data.argmax(), preview.data.shape)
    assert preview.data_to_world(peak) == pytest.approx(layer.data_to_world((400, 500)))
    assert panel.command.value.startswith("# Save Image.tif and bead.tif")


def test_a_layers_scale_and_place_are_followed(viewer, press):
    movie = np.random.default_rng(0).poisson(99, (3, 40, 40))
    layer = viewer.add_image(movie, scale=(2, 300, 300), units=("s", "nm", "nm"))
    panel = panel_of(viewer, "Deconvolve", iterations="2")
    layer.scale, layer.rotate = (2, 100, 100), 30
    layer.affine = np.array([[1, 0, 0, 0], [0, 1, 0, 50], [0, 0, 1, -70], [0, 0, 0, 1]])
    psf = wf.psf.gaussian(sigma=(3, 3))
    panel.psf.value = viewer.add_image(psf, scale=(0.05, 0.05), units="um")
    assert "resampled" in press(panel)
    assert "--voxel-size=0.1um,0.1um" in panel.command.value
    assert "--axes=TYX" in panel.command.value
    assert viewer.layers[-1].data_to_world((1, 20, 9)) == pytest.approx(layer.data_to_world((1, 20, 9)))


def test_closing_a_panel_stops_its_job(viewer, cell, qtbot):
    open_layers(viewer, cell)
    panel = panel_of(viewer, "Deconvolve", iterations="100000")
    panel.run_button.native.click()
    run = panel.running[0]
    panel.native.parent().destroyOnClose()
    qtbot.waitUntil(run.report.done, timeout=60_000)
    assert run.report.exception()


def test_tracking_a_pair(viewer, press, demos):
    secondary = np.load(demos / "secondary.npy")
    secondary[:200, :200] = secondary[-200:, -200:]
    np.save("changed.npy", secondary)
    _, changed = open_layers(viewer, demos / "reference.npy", "changed.npy")
    panel = panel_of(viewer, "Track a pair", skip="32", time_span="12d", pixel_size="10m")
    panel.secondary.value = changed
    assert "of 400 windows are valid" in press(panel)
    bands = np.load(repeat(panel, "motion.npy"))
    speed, vectors, rejected = (
        viewer.layers[name] for name in ("speed (m/day)", "vectors", "rejected windows")
    )
    np.testing.assert_array_equal(speed.data, bands["speed"])
    np.testing.assert_array_equal(vectors.data[:, 1, 1], bands["offset_column"][bands["reason"] == 0])
    assert len(rejected.data) == (bands["reason"] != 0).sum() > 8
    assert rejected.data.max() < 230
    assert speed.data_to_world((19, 19)) == pytest.approx(vectors.data[-1, 0])
    np.save("flat.npy", np.ones_like(secondary))
    (panel.secondary.value,) = open_layers(viewer, "flat.npy")
    assert press(panel).startswith("0 of 400")
    assert "vectors" not in viewer.layers


def test_the_slider_raises_the_cut_off(viewer, press, demos):
    _, template = open_layers(viewer, demos / "tomogram.mrc", demos / "template.mrc")
    template.visible = False
    panel = panel_of(viewer, "Pick particles", tilt_range="-60,60", step="30")
    panel.template.value = template
    assert "18 picks" in press(panel)
    picks = viewer.layers["picks"]
    viewer.dims.set_point(0, picks.data_to_world(picks.data[0])[0])
    assert picks.shown.all()
    panel.cutoff.value = picks.features["score"].median()
    assert 7 <= picks.shown.sum() <= 11
    table = wf.io.read_star(repeat(panel))["particles"]
    places = np.transpose([table[f"rlnCoordinate{axis}"] for axis in "ZYX"])
    np.testing.assert_allclose(picks.data[picks.shown], places, atol=1e-3)


def test_the_slider_refocuses_a_hologram(viewer, press, qtbot, demos):
    _, background = open_layers(viewer, demos / "frame.png", demos / "background.png")
    panel = panel_of(viewer, "Reconstruct a hologram", pitch="0.2um", wavelength="633nm")
    panel.background.value = background
    assert "with the verdict found" in press(panel)
    assert panel.focus.value == pytest.approx(30, abs=0.3)
    sharp = viewer.layers["frame.png phase"].data
    panel.focus.value = 10
    qtbot.waitUntil(lambda: panel.running is None, timeout=60_000)
    assert "The depth is 10 µm" in panel.message.value
    assert len(viewer.layers) == 4
    blurred = viewer.layers["frame.png phase"].data
    assert abs(blurred - sharp).max() > 0.5
    np.testing.assert_array_equal(blurred, wf.io.open(repeat(panel))[1])


def test_a_job_runs_beside_the_interface_and_is_cancelled(viewer, press, qtbot, cell):
    open_layers(viewer, cell)
    panel = panel_of(viewer, "Deconvolve", iterations="2000")
    panel.run_button.native.click()
    run = panel.running[0]
    qtbot.waitUntil(lambda: run.fraction > 0, timeout=60_000)
    assert press(panel, panel.cancel_button) == "Cancelled."
    assert type(run.report.exception(60)).__name__ == "CancelledError"
    assert len(viewer.layers) == 2


@pytest.mark.parametrize(
    ("name", "layers", "texts", "message"),
    [
        ("Deconvolve", [], {}, "The image is missing"),
        ("Deconvolve", [(20, 20, 3)], {}, "is a colour image"),
        ("Deconvolve", [(20, 20)], {"iterations": "many"}, "iterations"),
        ("Deconvolve", [(9, 20, 20)], {}, "psf"),
        ("Track a pair", [(9, 20, 20)], {}, "must have 2 axes, but Image has 3"),
        ("Track a pair", [(20, 20)], {}, "choose two layers"),
        ("Pick particles", [(20, 20)], {}, "must have 3 axes"),
        ("Reconstruct a hologram", [(20, 20)], {"pitch": "3um"}, "wavelength"),
    ],
)
def test_bad_input_is_a_message(viewer, press, name, layers, texts, message):
    viewer.add_points([[1, 1]])
    for shape in layers:
        viewer.add_image(np.ones(shape), name="Image", rgb=shape[-1] == 3)
    assert message in press(panel_of(viewer, name, **texts))
    assert len(viewer.layers) == 1 + len(layers)
