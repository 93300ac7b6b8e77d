"""From a tomogram to its picks: whether the default's can be believed, and how long they take."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from hardware import gpu_torch
from measure import BUILD, Note, Timing, UnavailableError, median_seconds, shape_text
from tomograms import PIXEL_SIZE, TILT, Scene, Volume, count_found, make_scene

import wavefold as wf

SCENES: dict[str, dict[str, Any]] = {
    "gold and vesicles": {"count": 20, "clutter": ("gold", "vesicles")},
    "gold, vesicles and carbon": {"count": 20, "clutter": ("gold", "vesicles", "carbon")},
    "ice and filaments": {"count": 20, "clutter": ("ice", "filaments")},
    "dark particles, all clutter": {
        "count": 20,
        "clutter": ("gold", "vesicles", "carbon", "ice", "filaments"),
        "contrast": -1,
    },
    "rods, gold and filaments": {"count": 20, "clutter": ("gold", "filaments"), "form": "rod"},
    "rings, vesicles and carbon": {"count": 20, "clutter": ("vesicles", "carbon"), "form": "ring"},
    "rods, gold and vesicles": {"count": 20, "clutter": ("gold", "vesicles"), "form": "rod"},
    "clean": {"count": 20},
    "crowded": {"count": 200},
    "gold and vesicles in uneven ice": {"count": 20, "clutter": ("gold", "vesicles", "uneven ice")},
}
SEEDS = 3
WEDGE = f"--tilt-range=-{TILT},{TILT}"


def _save(folder: Path, **volumes: Any) -> None:
    for name, voxels in volumes.items():
        wf.io.write(folder / f"{name}.mrc", voxels, voxel_size=(PIXEL_SIZE * 1e-4,) * 3, overwrite=True)


def _run(folder: Path, *arguments: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, arguments)), cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, done.stdout


def _wavefold(folder: Path, *arguments: object) -> dict[str, Any]:
    return dict(json.loads(_run(folder, BUILD / "bin" / "wavefold", *arguments, "--json", "--overwrite")[1]))


def _match(folder: Path, *options: object) -> dict[str, Any]:
    return _wavefold(folder, "match", "in.mrc", "--template=template.mrc", WEDGE, "-opicks.star", *options)


def _places(report: dict[str, Any]) -> Volume:
    return np.array([peak["position_xyz"] for peak in report["peaks"]])


def _resolution_of_noise(folder: Path, seed: int) -> Note:
    """Force 80 picks out of noise, and then align and average them as the manual does."""
    scene = make_scene(seed, 0)
    _save(folder, **{"in": scene.tomogram}, template=scene.template)
    unforced = _match(folder)["picks"]
    _match(folder, "--cutoff=0", "--limit=80")
    common = ("--tomogram=in.mrc", WEDGE)
    _wavefold(
        folder, "align", "picks.star", "--reference=template.mrc", "--max-angle=20", *common, "-ofit.star"
    )
    box = f"--box={len(scene.template)}"
    claim = _wavefold(folder, "average", "fit.star", box, "--halves", *common, "-omean.mrc")["fsc"]
    outcome = f"{claim['resolution']:.0f} Å" if claim else "no resolution"
    return Note(f"noise: {unforced} picks by default, and {outcome} from 80 forced ones", claim is None)


def pick_quality() -> Iterator[Note]:
    """Give the precision and the recall of the command, which is told only the range of tilts."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        reliable = 0
        for number, (kind, recipe) in enumerate(SCENES.items()):
            found = picked = planted = 0
            for seed in range(SEEDS):
                scene = make_scene(100 * number + seed, **recipe)
                _save(folder, **{"in": scene.tomogram}, template=scene.template)
                picks = _places(_match(folder))
                found += count_found(picks, scene.places)
                picked, planted = picked + len(picks), planted + len(scene.places)
            precision, recall = found / max(picked, 1), found / planted
            text = f"{kind}: {planted} particles, a precision of {precision:.2f} and a recall of {recall:.2f}"
            reliable += "clutter" in recipe and min(precision, recall) >= 0.9
            yield Note(text, "clutter" in recipe or recall == 1)
        yield Note(f"{reliable} kinds of clutter have a precision and a recall of 0.9", reliable >= 6)
        for seed in range(SEEDS):
            yield _resolution_of_noise(folder, 1000 + seed)


def _pytom(folder: Path, *options: object) -> tuple[float, int]:
    """Search with pytom-match-pick's command, and give its time and its count of rotations."""
    files = ("-t", "template.mrc", "-m", "mask.mrc", "-v", "in.mrc", "-d", ".")
    seconds, _ = _run(folder, "pytom_match_template.py", *files, "-a", -TILT, TILT, *options)
    return seconds, json.loads((folder / "in_job.json").read_text())["n_rotations"]


def _pytom_picks(folder: Path, diameter: float) -> Volume:
    options = ("-j", "in_job.json", "-n", 2000, "--particle-diameter", diameter)
    _run(folder, "pytom_extract_candidates.py", *options)
    table = next(iter(wf.io.read_star(folder / "in_particles.star").values()))
    return np.transpose([table[f"rlnCoordinate{axis}"] for axis in "XYZ"])


def _pytom_scene(folder: Path, tiles: tuple[int, ...]) -> Scene:
    gpu_torch()
    if shutil.which("pytom_match_template.py") is None:
        raise UnavailableError("pytom-match-pick is not on the PATH")
    scene = make_scene(0, 20, ("gold", "vesicles"), diameter=25, shape=(50, 160, 160), noise=1.2)
    mask = wf.compare.sphere(scene.template.shape, 12.5, 2)
    _save(folder, **{"in": np.tile(scene.tomogram, tiles)}, template=scene.template, mask=mask)
    return scene


def picks() -> Iterator[Timing | Note]:
    """From files to picks. The peer is timed at two coarse steps, and extrapolated to its default."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder, tiles = Path(name), (5, 3, 3)
        scene = _pytom_scene(folder, tiles)
        start = time.perf_counter()
        report, seconds = _match(folder), time.perf_counter() - start
        _pytom(folder, "--angular-search", 90, "-g", 0)  # which compiles its kernels
        (short, few), (long, many) = (_pytom(folder, "--angular-search", step, "-g", 0) for step in (60, 16))
        each = (long - short) / (many - few)
        count = f"from pytom_tm.angles import get_angle_list as f; print(len(f({np.degrees(2 / 25)})))"
        rotations = int(_run(folder, "python3", "-c", count)[1].split()[-1])
        peer_seconds = short + each * (rotations - few)
        shape = tuple(np.multiply(scene.tomogram.shape, tiles))
        yield Timing(f"{shape_text(shape)}, a particle of 25", seconds, "pytom-match-pick", peer_seconds)
        text = (
            f"wavefold makes {report['picks']} picks of {len(scene.places) * np.prod(tiles)} particles from "
        )
        text += f"{report['rotations']} rotations; the peer takes {1e3 * each:.2f} ms for each of {rotations}"
        yield Note(text, peer_seconds >= 20 * seconds)


def picks_recall() -> Iterator[Note]:
    """Run both programs' whole default searches on one tile of that tomogram."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder, diameter = Path(name), 25 * PIXEL_SIZE
        scene = _pytom_scene(folder, (1, 1, 1))
        _pytom(
            folder, "--particle-diameter", diameter, "-g", 0, 0, 0, 0
        )  # four processes share the rotations
        both = {"wavefold": _places(_match(folder)), "pytom-match-pick": _pytom_picks(folder, diameter)}
        found = {name: count_found(places, scene.places) for name, places in both.items()}
        for name, places in both.items():
            text = f"{name} finds {found[name]} of {len(scene.places)} particles with {len(places)} picks"
            yield Note(text, found["wavefold"] >= found[name])


def pick_tables() -> Iterator[Note]:
    """Check that neither many optics groups nor interleaved tomograms slow `average` down."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        volume = np.random.default_rng(0).normal(size=(64, 128, 128)).round(1).astype(np.float32)
        _save(folder, A=volume, B=volume)
        _run(folder, "gzip", "-1", "A.mrc", "B.mrc")

        def seconds(groups: int, names: list[str]) -> float:
            optics = {"rlnOpticsGroup": 1 + np.arange(groups), "rlnTomoTiltSeriesPixelSize": PIXEL_SIZE}
            rows = {"rlnOpticsGroup": 1 + np.arange(len(names)) % groups, "rlnTomoName": names}
            rows |= dict.fromkeys((f"rlnCoordinate{axis}" for axis in "XYZ"), 12)
            wf.io.write_star(folder / "p.star", {"optics": optics, "particles": rows}, overwrite=True)
            options = ("--tomogram=A.mrc.gz", "--tomogram=B.mrc.gz", "--box=4", "--device=cpu", "-oout.mrc")
            return median_seconds(lambda: _wavefold(folder, "average", "p.star", *options), 3)

        ordered = ["A"] * 2000 + ["B"] * 2000
        plain = seconds(1, ordered)
        for case, taken in (
            ("2000 optics groups", seconds(2000, ordered)),
            ("interleaved", seconds(1, ["A", "B"] * 2000)),
        ):
            yield Note(f"{case}: 4000 picks take {taken / plain:.2f} times as long", taken < 1.5 * plain)
