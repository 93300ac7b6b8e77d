"""Makers of small BigStitcher projects, in each of its stores."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from vendor_mocks import write_n5, write_ome_zarr


def _store_views(folder: Path, image: NDArray, loader: str, views: Sequence[tuple[int, int, int]]) -> str:
    """Store the views, each a (time, setup, channel), and give the contents of the ImageLoader element."""
    if loader == "bdv.hdf5":
        import h5py

        with h5py.File(folder / "views.h5", "w") as file:
            for time, setup, channel in views:
                file[f"t{time:05}/s{setup:02}/0/cells"] = image[time, channel].view(np.int16)
                file.require_dataset(f"s{setup:02}/resolutions", (1, 3), "f8", data=[[1, 1, 1]])
                file.require_dataset(f"s{setup:02}/subdivisions", (1, 3), "i4", data=[[16, 16, 16]])
        return '<hdf5 type="relative">views.h5</hdf5>'
    if loader == "bdv.n5":
        for time, setup, channel in views:
            write_n5(folder / f"views.n5/setup{setup}/timepoint{time}/s0", image[time, channel], (5, 8, 8))
            attributes = {"dataType": "uint16", "downsamplingFactors": [[1, 1, 1]]}
            (folder / f"views.n5/setup{setup}/attributes.json").write_text(json.dumps(attributes))
        (folder / "views.n5/attributes.json").write_text('{"n5": "4.0.0"}')
        return '<n5 type="relative">views.n5</n5>'
    if loader == "bdv.multimg.zarr":
        write_ome_zarr(folder / "views.zarr/all.zarr", image)
        groups = "".join(
            f'<zgroup setup="{setup}" tp="{time}" path="all.zarr" indicies="{channel} {time}"/>'
            for time, setup, channel in views
        )
        return f'<zarr type="relative">views.zarr</zarr><zgroups>{groups}</zgroups>'
    tifffile.imwrite(folder / "views.tif", image.swapaxes(1, 2), imagej=True, metadata={"axes": "TZCYX"})
    if loader == "spimreconstruction.stack.loci":
        return (
            '<imagedirectory type="relative">.</imagedirectory><filePattern>views.tif</filePattern>'
            "<layoutTimepoints>2</layoutTimepoints><layoutChannels>2</layoutChannels>"
            "<layoutIlluminations>0</layoutIlluminations><layoutAngles>0</layoutAngles>"
        )
    mappings = "".join(
        f'<FileMapping view_setup="{setup}" timepoint="{time}" series="0" channel="{channel}">'
        '<file type="relative">views.tif</file></FileMapping>'
        for time, setup, channel in views
    )
    return f"<files>{mappings}</files>"


def write_project(
    folder: Path,
    image: NDArray,
    loader: str,
    *,
    times: Sequence[int] = (0,),
    channels: Sequence[int] = (0,),
    missing: Sequence[int] = (),
    unlisted: Sequence[int] = (),
    beads_zyx: NDArray | None = None,
    beads_in_n5: bool = True,
) -> Path:
    """Write a BigStitcher project of one angle that uses some time points and channels of the image.

    The time points in `missing` are marked as missing views. Those in `unlisted` are registered, but are left
    out of the project's list of time points.
    """
    folder.mkdir(exist_ok=True)
    views = [
        (time, setup, channel) for time, (setup, channel) in itertools.product(times, enumerate(channels))
    ]
    size = " ".join(map(str, image.shape[:1:-1]))
    setups = "".join(
        f"<ViewSetup><id>{setup}</id><size>{size}</size><voxelSize><unit>um</unit><size>0.5 0.5 0.5</size>"
        f"</voxelSize><attributes><illumination>0</illumination><channel>{setup}</channel><tile>0</tile>"
        "<angle>0</angle></attributes></ViewSetup>"
        for setup in range(len(channels))
    )
    names = "".join(
        f"<Channel><id>{setup}</id><name>{name}</name></Channel>" for setup, name in enumerate(channels)
    )
    listed = ",".join(str(time) for time in times if time not in unlisted)
    gone = "".join(
        f'<MissingView timepoint="{time}" setup="{setup}"/>' for time, setup, _ in views if time in missing
    )
    registrations = "".join(
        f'<ViewRegistration timepoint="{time}" setup="{setup}"><ViewTransform type="affine">'
        "<affine>1 0 0 0 0 1 0 0 0 0 1 0</affine></ViewTransform></ViewRegistration>"
        for time, setup, _ in views
    )
    points = ""
    for time, setup, _ in views if beads_zyx is not None else ():
        name = _store_beads(folder, time, setup, np.asarray(beads_zyx, float), beads_in_n5)
        points += f'<ViewInterestPointsFile timepoint="{time}" setup="{setup}" label="beads">{name}'
        points += "</ViewInterestPointsFile>"
    version = ' version="3.0"' if loader == "bdv.multimg.zarr" else ""
    (folder / "dataset.xml").write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<SpimData version="0.2"><BasePath type="relative">.</BasePath>'
        f'<SequenceDescription><ImageLoader format="{loader}"{version}>'
        f"{_store_views(folder, image, loader, views)}"
        f'</ImageLoader><ViewSetups>{setups}<Attributes name="channel">{names}</Attributes></ViewSetups>'
        f'<Timepoints type="pattern"><integerpattern>{listed}</integerpattern></Timepoints>'
        f"<MissingViews>{gone}</MissingViews></SequenceDescription>"
        f"<ViewRegistrations>{registrations}</ViewRegistrations>"
        f"<ViewInterestPoints>{points}</ViewInterestPoints></SpimData>\n"
    )
    return folder / "dataset.xml"


def _store_beads(folder: Path, time: int, setup: int, beads_zyx: NDArray, in_n5: bool) -> str:
    """Store one view's interest points, and give the name that the project holds for them."""
    beads_xyz = beads_zyx[:, ::-1]
    if in_n5:
        name = f"tpId_{time}_viewSetupId_{setup}/beads"
        group = folder / "interestpoints.n5" / name / "interestpoints"
        write_n5(group / "loc", beads_xyz, (300_000, 3))
        write_n5(group / "id", np.arange(len(beads_xyz), dtype=np.uint64)[:, None], (300_000, 1))
        (folder / "interestpoints.n5/attributes.json").write_text('{"n5": "4.0.0"}')
        return name
    name = f"interestpoints/tpId_{time}_viewSetupId_{setup}.beads"
    (folder / "interestpoints").mkdir(exist_ok=True)
    rows = "".join(f"{index}\t{x}\t{y}\t{z}\n" for index, (x, y, z) in enumerate(beads_xyz))
    (folder / f"{name}.ip.txt").write_text("id\tx\ty\tz\n" + rows)
    return name
