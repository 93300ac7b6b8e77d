"""Runs the named jobs beside their peers, checks the results, and prints a Markdown table."""

import argparse
import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import align_jobs
import cliff_jobs
import compare_jobs
import cpu_jobs
import default_jobs
import fiji_jobs
import file_jobs
import focus_jobs
import frame_jobs
import gpu_jobs
import holography_jobs
import leak_jobs
import multiview_jobs
import offsets_jobs
import pick_jobs
import postprocess_jobs
import reader_jobs
import scipy_jobs
import shape_jobs
import startup_jobs
import trust_jobs
from measure import Note, Timing, UnavailableError

import wavefold as wf


def cluster_jobs() -> Any:
    """Import the jobs that need Dask and Zarr."""
    try:
        return importlib.import_module("cluster_jobs")
    except ModuleNotFoundError as error:
        raise UnavailableError(f"{error.name} is not installed") from error


JOBS: dict[str, Callable[[], Iterator[Timing | Note]]] = {
    "rl-step": gpu_jobs.rl_step,
    "rl-job": gpu_jobs.rl_job,
    "rl-default": gpu_jobs.rl_default,
    "decisions": default_jobs.decisions,
    "multiview": multiview_jobs.multiview,
    "multiview-default": multiview_jobs.multiview_default,
    "fiji-call": fiji_jobs.fiji_call,
    "gpu-blocks": gpu_jobs.gpu_blocks,
    "gpu-memory": gpu_jobs.gpu_memory,
    "offsets": offsets_jobs.offsets,
    "offsets-refined": offsets_jobs.offsets_refined,
    "ccc": compare_jobs.ccc,
    "fsc": compare_jobs.fsc,
    "match": compare_jobs.match,
    "match-default": compare_jobs.match_default,
    "picks": pick_jobs.picks,
    "picks-recall": pick_jobs.picks_recall,
    "align": align_jobs.align,
    "align-default": align_jobs.align_default,
    "align-many": align_jobs.align_many,
    "focus": holography_jobs.focus,
    "focus-default": holography_jobs.focus_default,
    "frames": frame_jobs.frames,
    "frames-default": frame_jobs.frames_default,
    "frames-hard": frame_jobs.frames_hard,
    "movie": cliff_jobs.movie,
    "series": cliff_jobs.series,
    "rl-options": cliff_jobs.rl_options,
    "small-cards": cliff_jobs.small_cards,
    "postprocess": postprocess_jobs.postprocess,
    "resampling": cliff_jobs.resampling,
    "commands": startup_jobs.commands,
    "first-calls": startup_jobs.first_calls,
    "shapes": shape_jobs.shapes,
    "cpu-rl-step": cpu_jobs.cpu_rl_step,
    "cpu-scaling": cpu_jobs.cpu_scaling,
    "cpu-convolve": scipy_jobs.cpu_convolve,
    "cpu-convolve-default": scipy_jobs.cpu_convolve_default,
    "cpu-rl-job": scipy_jobs.cpu_rl_job,
    "cpu-rl-default": scipy_jobs.cpu_rl_default,
    "cpu-decisions": default_jobs.cpu_decisions,
    "count-quality": default_jobs.count_quality,
    "cpu-offsets": offsets_jobs.cpu_offsets,
    "cpu-offsets-default": offsets_jobs.cpu_offsets_default,
    "offsets-trust": trust_jobs.offsets_trust,
    "cpu-fsc": compare_jobs.cpu_fsc,
    "cpu-fsc-default": scipy_jobs.cpu_fsc_default,
    "pick-quality": pick_jobs.pick_quality,
    "focus-quality": focus_jobs.focus_quality,
    "frames-memory": focus_jobs.frames_memory,
    "pick-tables": pick_jobs.pick_tables,
    "match-memory": compare_jobs.match_memory,
    "offsets-files": offsets_jobs.offsets_files,
    "cpu-memory": cpu_jobs.cpu_memory,
    "stream": file_jobs.stream,
    "stream-zarr": reader_jobs.stream_zarr,
    "cluster": lambda: cluster_jobs().cluster(),
    "cluster-memory": lambda: cluster_jobs().cluster_memory(),
    "leaks": leak_jobs.leaks,
}
COLUMNS = ("Job", "Machine", "Case", "wavefold", "Floor", "Peer", "Its time", "Ratio", "Difference")
LARGEST_DIFFERENCE = 1e-3


def milliseconds(seconds: float) -> str:
    """Format a time to three digits."""
    return f"{float(f'{seconds * 1e3:.3g}'):g} ms"


def table_row(job: str, timing: Timing) -> str:
    """Format a result."""
    machine = wf.devices()[0 if job.startswith(("cpu-", "cluster")) else -1].model
    ratio = f"**{timing.peer_seconds / timing.seconds:.2f}x**"
    difference = "" if timing.difference is None else f"{timing.difference:.0e}"
    race = [timing.peer, milliseconds(timing.peer_seconds), ratio, difference]
    floor = milliseconds(timing.floor) if timing.floor else ""
    cells = [f"`{job}`", machine, timing.case, milliseconds(timing.seconds), floor]
    return f"| {' | '.join(cells + (race if timing.peer else [''] * len(race)))} |"


def main() -> int:
    """Return 1 if a check fails, or a job that was asked for by name cannot run."""
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)}; by default all that can run"
    )
    asked = parser.parse_args().jobs
    if unknown := set(asked) - set(JOBS):
        parser.error(f"unknown job {unknown.pop()}; choose from {', '.join(JOBS)}")

    print("; ".join(f"{device.model} ({device.code})" for device in wf.devices()), end="\n\n")
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    notes = []
    for job in asked or JOBS:
        try:
            for result in JOBS[job]():
                if isinstance(result, Note):
                    notes.append((job, result))
                    continue
                print(table_row(job, result), flush=True)
                if result.difference is not None and not result.difference < LARGEST_DIFFERENCE:
                    notes.append(
                        (job, Note(f"{result.case}: the result differs from the peer's", passed=False))
                    )
        except UnavailableError as reason:
            notes.append((job, Note(f"skipped: {reason}", passed=not asked)))
    print()
    for job, note in notes:
        print(f"- `{job}`: {note.text}{'' if note.passed else ' (FAILED)'}")
    return 0 if all(note.passed for _, note in notes) else 1


if __name__ == "__main__":
    sys.exit(main())
