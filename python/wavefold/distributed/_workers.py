"""What a Dask worker keeps between tasks: its share of its machine, and its latest plans."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dask.system import CPU_COUNT
from dask.tokenize import tokenize
from distributed import get_client, get_worker, warn

from .._devices import devices
from .._options import Devices, warnings_to

_PLANS_KEPT = 2  # so that two jobs can take turns


class Share(NamedTuple):
    """Where a worker computes."""

    device: str
    threads: int | None


def _worker_address() -> str | None:
    try:
        return str(get_worker().address)
    except ValueError:  # one of Dask's local schedulers runs this task
        return None


def _hardware() -> tuple[set[int], str | None]:
    return os.sched_getaffinity(0), os.environ.get("CUDA_VISIBLE_DEVICES")


def share_of(device: Devices, threads: int | None) -> Share:
    """Divide the cores and the GPUs among the workers that see the same ones as this."""
    choices = [device] if isinstance(device, str) else list(device)
    if device in ("auto", "cuda"):
        choices = [gpu.name for gpu in devices()[1:]] or choices
    address = _worker_address()
    if address is None or (threads and len(choices) == 1):
        return Share(choices[0], threads)
    client = get_client()
    workers = client.scheduler_info(n_workers=-1)["workers"]
    near = [other for other in workers if workers[other]["host"] == workers[address]["host"]]
    near.sort(key=lambda other: str(workers[other]["name"]))  # a restarted worker keeps its name
    seen = client.run(_hardware, workers=near, on_error="ignore")
    cores, gpus = seen[address] = _hardware()
    rank = [other for other in near if other in seen and seen[other][1] == gpus].index(address)
    rivals = sum(bool(cores & theirs) for theirs, _ in seen.values())
    return Share(choices[rank % len(choices)], threads or max(1, min(len(cores), CPU_COUNT) // rivals))


@dataclass
class _WorkerState:
    turn: threading.Lock = field(default_factory=threading.Lock)
    plans: dict[str, Any] = field(default_factory=dict)
    """By the job and what it knows of its input, the latest last."""


_states: dict[str | None, _WorkerState] = {}
"""By worker, as several can live in one process."""


@contextmanager
def whole_worker() -> Iterator[None]:
    """Wait until this worker's other tasks have left its share, and free their plans."""
    state = _states.setdefault(_worker_address(), _WorkerState())
    with state.turn:
        state.plans.clear()
        yield


@dataclass(frozen=True, eq=False)
class Job:
    """What each task of a job carries, so that any worker can make the plan."""

    name: str
    device: Devices
    threads: int | None
    make_plan: Callable[..., Any]
    """Called with the worker's share."""

    @contextmanager
    def plan(self, *arguments: Any) -> Iterator[Any]:
        """Give this worker's plan. It uses the whole share, so a worker's tasks take turns at it."""
        address = _worker_address()
        state = _states.setdefault(address, _WorkerState())
        key = tokenize(self.name, arguments)
        with state.turn, warnings_to(warn if address else None):  # a worker's go to the clients
            plan = state.plans.pop(key, None)
            if plan is None:
                for name in list(state.plans)[: 1 - _PLANS_KEPT]:
                    del state.plans[name]
                share = share_of(self.device, self.threads)
                try:
                    plan = self.make_plan(share, *arguments)
                except MemoryError:
                    state.plans.clear()
                    plan = self.make_plan(share, *arguments)
            state.plans[key] = plan
            yield plan
