"""Runs the named jobs beside their peers, checks the results, and prints a Markdown table."""

import argparse
import sys
from collections.abc import Callable, Iterator

import cluster_jobs
import compare_jobs
import cpu_jobs
import fiji_jobs
import file_jobs
import gpu_jobs
import holography_jobs
import leak_jobs
import multiview_jobs
import offsets_jobs
import scipy_jobs
import shape_jobs
from measure import Note, Timing, UnavailableError

import wavefold as wf

JOBS: dict[str, Callable[[], Iterator[Timing | Note]]] = {
    "rl-step": gpu_jobs.rl_step,
    "rl-job": gpu_jobs.rl_job,
    "multiview": multiview_jobs.multiview,
    "fiji-call": fiji_jobs.fiji_call,
    "gpu-blocks": gpu_jobs.gpu_blocks,
    "gpu-memory": gpu_jobs.gpu_memory,
    "offsets": offsets_jobs.offsets,
    "offsets-refined": offsets_jobs.offsets_refined,
    "ccc": compare_jobs.ccc,
    "fsc": compare_jobs.fsc,
    "match": compare_jobs.match,
    "align": compare_jobs.align,
    "focus": holography_jobs.focus,
    "frames": holography_jobs.frames,
    "shapes": shape_jobs.shapes,
    "cpu-rl-step": cpu_jobs.cpu_rl_step,
    "cpu-scaling": cpu_jobs.cpu_scaling,
    "cpu-convolve": scipy_jobs.cpu_convolve,
    "cpu-rl-job": scipy_jobs.cpu_rl_job,
    "cpu-offsets": offsets_jobs.cpu_offsets,
    "cpu-fsc": compare_jobs.cpu_fsc,
    "match-memory": compare_jobs.match_memory,
    "offsets-files": offsets_jobs.offsets_files,
    "cpu-memory": cpu_jobs.cpu_memory,
    "stream": file_jobs.stream,
    "cluster": cluster_jobs.cluster,
    "cluster-memory": cluster_jobs.cluster_memory,
    "leaks": leak_jobs.leaks,
}
LARGEST_DIFFERENCE = 1e-3


def milliseconds(seconds: float) -> str:
    """Format a time to three digits."""
    return f"{float(f'{seconds * 1e3:.3g}'):g} ms"


def table_row(job: str, timing: Timing) -> str:
    """Format a result."""
    cells = [
        f"`{job}`",
        timing.case,
        milliseconds(timing.seconds),
        timing.peer,
        milliseconds(timing.peer_seconds),
        f"**{timing.peer_seconds / timing.seconds:.2f}x**",
        "" if timing.bandwidth_share is None else f"{timing.bandwidth_share:.0%}",
        f"{timing.difference:.0e}",
    ]
    return f"| {' | '.join(cells)} |"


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
    print("| Job | Case | wavefold | Peer | Its time | Ratio | Bandwidth | Difference |\n" + "|---" * 8 + "|")
    notes = []
    for job in asked or JOBS:
        try:
            for result in JOBS[job]():
                if isinstance(result, Note):
                    notes.append((job, result))
                    continue
                print(table_row(job, result), flush=True)
                if not result.difference < LARGEST_DIFFERENCE:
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
