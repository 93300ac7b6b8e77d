"""Draws the headline ratios of docs/performance.md: python bench/chart.py > docs/pictures/speed.svg.

With --summary it prints their range instead, in the words of the README.
"""

import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

# The job and case that have the default settings. Where several cases have them, it is the weakest.
GPU_HEADLINES = {
    "Deconvolution": ("rl-default", "21 iterations, float16"),
    "Multi-view deconvolution": ("multiview-default", "4 views of 256x512x512, float16"),
    "Fiji's convolution call": ("fiji-call", "256x256x256"),
    "Correlation of two maps": ("ccc", "256x256x256"),
    "Fourier shell correlation": ("fsc", "256x256x256"),
    "Template matching": ("match-default", "256x512x512, a template of 48, float16"),
    "Subtomogram alignment": ("align-default", "15084 rotations of 64x64x64"),
    "Hologram autofocus": ("focus-default", "2048x2048"),
    "Hologram reconstruction": ("frames-default", "512 frames of 1024x1024"),
}
CPU_HEADLINES = {
    "Deconvolution": ("cpu-rl-default", "96x256x256, 1 thread"),
    "Convolution": ("cpu-convolve-default", "96x256x256, 1 thread"),
    "Fourier shell correlation": ("cpu-fsc-default", "256x256x256, 1 thread"),
    "Dense offsets": ("cpu-offsets-default", "784 windows, 1 thread"),
}
WIDTH, LEFT, LONGEST_BAR, ROW = 800, 190, 400, 22


class Result(NamedTuple):
    """One row of the table. The ratio is rounded down to a tenth, so that it never flatters."""

    ratio: float
    peer: str
    machine: str


def against_strongest_peer(job: str, case: str) -> Result:
    """Give the row of this job and case whose ratio is the lowest."""
    rows = []
    table = (Path(__file__).parents[1] / "docs/performance.md").read_text(encoding="utf-8")
    for line in table.replace("\N{MULTIPLICATION SIGN}", "x").splitlines():
        if ratio := re.search(r"\| \*\*([\d.]+)x\*\* \|", line):
            _, own_job, machine, own_case, _, _, peer, *_ = (cell.strip(" `") for cell in line.split("|"))
            if (own_job, own_case) == (job, case):
                rows.append((float(ratio[1]), peer.partition(" on ")[0], machine))
    if not rows:
        sys.exit(f'docs/performance.md has no row for the case "{case}" of {job}; run bench/run {job}')
    lowest, peer, machine = min(rows)
    return Result(math.floor(round(10 * lowest, 6)) / 10, peer, machine)


def groups() -> dict[str, dict[str, Result]]:
    """Give the headlines' results under the name of their hardware: the GPU's, then the CPU's."""
    gpu, cpu = (
        {label: against_strongest_peer(*row) for label, row in headlines.items()}
        for headlines in (GPU_HEADLINES, CPU_HEADLINES)
    )
    return {
        "an NVIDIA " + " or ".join(sorted({result.machine.split()[1] for result in gpu.values()})): gpu,
        "one CPU core": cpu,
    }


def summary() -> str:
    """Give the lowest and the highest ratio of each group."""
    ranges = (
        f"{min(results.values()).ratio:.1f} to {max(results.values()).ratio:.1f} times as fast on {hardware}"
        for hardware, results in groups().items()
    )
    return ", and ".join(ranges)


def elements() -> Iterator[str]:
    """Give a group of bars for the GPU and one for the CPU, on one scale."""
    found = groups()
    unit, y = LONGEST_BAR / max(max(results.values()).ratio for results in found.values()), 0
    for (hardware, results), colour in zip(found.items(), ("#0072b2", "#009e73"), strict=True):
        y += ROW + 8
        title = f"Times as fast as the strongest peer, with default settings, on {hardware}"
        yield f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>'
        for label, (ratio, peer, _) in results.items():
            y += ROW
            yield f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{escape(label)}</text>'
            yield f'<rect x="{LEFT}" y="{y - 12}" width="{ratio * unit:.0f}" height="15" fill="{colour}"/>'
            yield f'<path d="M{LEFT + unit:.0f} {y - 12}v15" stroke="white"/>'  # the peer's speed
            yield f'<text x="{LEFT + ratio * unit + 6:.0f}" y="{y}">{ratio:.1f}&#215; {escape(peer)}</text>'


def picture() -> str:
    """Give the whole SVG."""
    box = f'width="{WIDTH}" height="{ROW * (len(GPU_HEADLINES) + len(CPU_HEADLINES)) + 76}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {box} font-family="sans-serif" font-size="13">'
    return "\n".join([start, f'<rect {box} fill="white"/>', *elements(), "</svg>"])


if __name__ == "__main__":
    print(summary() if sys.argv[1:] == ["--summary"] else picture())
