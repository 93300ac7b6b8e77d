"""Hands the parts of a workflow to Dask's workers, for ``scheduler``. The library cuts the job."""

import asyncio
import contextlib
import functools
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from dask.tokenize import tokenize
from distributed import Client, KilledWorker, Security, rpc

from .. import _core
from .._options import without_warnings
from ._inputs import stamp
from ._workers import share_of, whole_worker

_PATIENCE = 5  # seconds
_STORE_DELAY = 90  # seconds for which NFS may go on saying that a file is absent
_TASKS_PER_WORKER, _FEWEST_TASKS = 8, 32
_PLACE = ("device", "threads", "memory_limit", "gpu_memory_limit")
_STORES = re.compile(r"parts-[0-9a-f]{32}-[0-9a-f]{32}")


def _do_parts(
    version: str, workflow: str, arguments: Mapping[str, Any], store: Path, stage: int, parts: list[int]
) -> int:
    if version != _core.version():
        raise ValueError(f"a worker has wavefold {_core.version()}, but the client has {version}")
    if not store.is_dir():
        raise FileNotFoundError(f"{store}: a worker does not see it, but all must, under this name")
    with whole_worker(), without_warnings():  # they are stored with the parts
        device = arguments.get("device", "auto")
        share = share_of(device.split(",") if "," in device else device, arguments.get("threads"))
        _core.run_assignment(workflow, {**arguments, **share._asdict()}, store, stage, parts)
    return len(parts)


def _address_of(scheduler: str) -> str:
    """A job script starts its scheduler just before, so the file may be late."""
    if ":" in scheduler and not Path(scheduler).exists():
        return scheduler
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return str(json.loads(Path(scheduler).read_bytes())["address"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            if time.monotonic() > deadline:
                raise ValueError(
                    f"`scheduler`: {scheduler} is neither HOST:PORT nor a scheduler file ({error})"
                ) from error
            time.sleep(0.1)


async def _greet(address: str) -> None:
    """A ``Client`` would wait for ever on a port that accepts it and says nothing."""
    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        await scheduler.identity()


class Cluster:
    """The client's side of one job."""

    def __init__(
        self, scheduler: str, workflow: str, arguments: Mapping[str, Any], warn: Callable[[str], None]
    ) -> None:
        self._warn = functools.cache(warn)
        self._workflow, self._arguments, self._address = workflow, arguments, _address_of(scheduler)
        self._futures: list[Any] = []
        self._done, self._since, self._store = 0, time.monotonic(), Path(os.devnull)
        try:
            with ThreadPoolExecutor(1) as apart:  # from a loop that the caller may be running
                apart.submit(asyncio.run, asyncio.wait_for(_greet(self._address), _PATIENCE)).result()
            self._client = Client(self._address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError, asyncio.TimeoutError) as error:
            cause = str(error) or f"nothing came in {_PATIENCE} s"
            raise ConnectionError(f"the scheduler at {self._address} does not answer: {cause}") from error
        logging.getLogger("distributed.client").addFilter(self._drop_record)

    def _drop_record(self, record: logging.LogRecord) -> bool:
        """Dask logs a traceback when the scheduler is gone, which `poll` says in a line."""
        return record.levelno < logging.ERROR

    def open_store(self, output: Path, inputs: Sequence[Path], overwrite: bool) -> Path:
        """Name the job after its arguments and its inputs' files. Where it runs does not count."""
        method = {name: value for name, value in self._arguments.items() if name not in _PLACE}
        settings = f"parts-{tokenize(_core.version(), self._workflow, method)}"
        output = output.absolute()
        unfinished = output.with_name(f"{output.name}.unfinished")
        # Of a folder of planes, only its planes are input.
        files = [
            one.absolute() for one in inputs if one.exists() and not unfinished.is_relative_to(one.absolute())
        ]
        self._store = unfinished / f"{settings}-{stamp(files)}"
        for other in unfinished.glob("*"):
            if other == self._store or not _STORES.fullmatch(other.name):
                continue
            if not overwrite and any(other.iterdir()):
                cause = (
                    "its input files have changed"
                    if other.name.startswith(settings)
                    else "it had other settings or inputs"
                )
                raise ValueError(
                    f"{unfinished}: the job cannot resume, as {cause}; `overwrite=True` starts anew"
                )
            shutil.rmtree(other, ignore_errors=True)  # its last tasks may still be writing
        self._store.mkdir(parents=True, exist_ok=True)
        return self._store

    def submit(self, stage: int, parts: Sequence[int]) -> None:
        """Each task sets the job out anew, so it takes a run of parts. The first come first."""
        workers = len(self._client.nthreads())
        size = -(-len(parts) // max(_FEWEST_TASKS, _TASKS_PER_WORKER * workers)) or 1
        job = _core.version(), self._workflow, self._arguments, self._store, stage
        self._futures = [
            self._client.submit(
                _do_parts, *job, list(parts[first : first + size]), pure=False, priority=-first
            )
            for first in range(0, len(parts), size)
        ]
        self._done, self._since = 0, time.monotonic()

    def poll(self) -> int:
        """Wait a moment, and count the parts that are done."""
        time.sleep(0.02)
        if self._client.status != "running":
            raise ConnectionError(f"the scheduler at {self._address} is gone; the same job resumes")
        for future in [future for future in self._futures if future.done()]:
            self._futures.remove(future)
            self._since = time.monotonic()
            try:
                self._done += future.result()
            except KilledWorker as error:
                raise MemoryError(
                    "workers keep dying on one part; give a `memory_limit` below theirs"
                ) from error
        waited = time.monotonic() - self._since
        if not self._futures and waited > _STORE_DELAY:
            raise FileNotFoundError(
                f"{self._store}: the parts that the workers have written do not appear here"
            )
        if self._futures and waited > _PATIENCE:
            self._since = time.monotonic()
            if not self._client.nthreads():
                self._warn(f"the scheduler at {self._address} has no workers, so the job waits")
        return self._done

    def remove_store(self) -> None:
        """Leave anything of the user's."""
        shutil.rmtree(self._store, ignore_errors=True)
        with contextlib.suppress(OSError):
            self._store.parent.rmdir()

    def close(self) -> None:
        """Cancel what is left. A store with no part is not worth keeping."""
        self._client.close(timeout=_PATIENCE)
        logging.getLogger("distributed.client").removeFilter(self._drop_record)
        with contextlib.suppress(OSError):
            self._store.rmdir()
            self._store.parent.rmdir()
