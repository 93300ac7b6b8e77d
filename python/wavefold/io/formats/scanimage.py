"""ScanImage's TIFF. Channels vary first, then a plane's repeats, planes and flyback frames, and volumes."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import FileError
from ._stack import Frames, positive
from ._tiff import open_whole


class Image(Frames):
    """The image of a file, without its flyback frames. A plane's repeats are time points."""

    def __init__(self, path: Path, series: int, dataset: str) -> None:
        file = open_whole(path, self)
        self._pages, first = file.pages, file.pages.first
        notes = {
            key.removeprefix("SI."): value for key, value in file.scanimage_metadata["FrameData"].items()
        }

        def setting(*keys: str, usual: Any = None) -> Any:
            return next((notes[key] for key in keys if notes.get(key) not in (None, [])), usual)

        saved = np.ravel(setting("hChannels.channelSave", usual=1))
        averaged = int(setting("hScan2D.logAverageFactor", usual=1))
        planes = int(setting("hStackManager.actualNumSlices", "hStackManager.numSlices", usual=1))
        if not setting("hStackManager.enable", usual=True):
            planes = 1
        self._channels, self._repeats, self._per_volume = len(saved), 1, 1
        if planes > 1:
            is_fast = setting("hStackManager.stackMode") == "fast" or setting("hFastZ.enable")
            self._repeats = max(int(setting("hStackManager.framesPerSlice", usual=1)) // averaged, 1)
            with_flyback = setting(
                "hStackManager.numFramesPerVolumeWithFlyback", "hFastZ.numFramesPerVolume", usual=0
            )
            self._per_volume = max(int(with_flyback) // averaged if is_fast else 0, planes * self._repeats)
        number = re.search(r"frameNumbers = (\d+)", first.description)
        if number and averaged == 1 and (int(number[1]) - 1) % self._per_volume:
            raise FileError(f"it starts within a volume, at frame {number[1]} of its acquisition")

        frames = len(self._pages) / self._channels
        starts = range(0, int(np.ceil(frames)), self._per_volume)
        volumes = self.whole_times([start + planes * self._repeats <= frames for start in starts])
        sizes = {
            "T": volumes * self._repeats,
            "Z": planes,
            "C": self._channels,
            "Y": first.shape[0],
            "X": first.shape[1],
        }
        rate = positive(setting("hRoiManager.scanFrameRate"))
        spacing = {
            "T": self._per_volume * averaged / rate if rate and self._repeats == 1 else None,
            "Z": abs(setting("hStackManager.actualStackZStepSize", "hStackManager.stackZStepSize", usual=0)),
        }
        if setting("hRoiManager.mroiEnable"):
            self.warnings = [*self.warnings, "its regions lie one below the other, so it has no pixel size"]
        elif (corners := setting("hRoiManager.imagingFovUm")) is not None:
            sides = np.linalg.norm(np.diff(corners, axis=0), axis=1)
            spacing |= {"X": sides[0] / sizes["X"], "Y": sides[1] / sizes["Y"]}
        self.lay_out_frames(sizes, "YX", first.dtype, spacing, series)
        self.name_channels([f"Channel {number}" for number in saved], [{"modality": "two_photon"}])

    def frame(self, index: Mapping[str, int]) -> NDArray[Any]:
        """Give one page."""
        volume, repeat = divmod(index["T"], self._repeats)
        number = volume * self._per_volume + index["Z"] * self._repeats + repeat
        return np.asarray(self._pages[number * self._channels + index["C"]].asarray())
