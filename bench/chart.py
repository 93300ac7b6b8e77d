"""Draws the headline ratios of docs/performance.md: python bench/chart.py > docs/pictures/speed.svg."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

HEADLINES = {
    "rl-step": "Richardson-Lucy iteration",
    "rl-job": "Whole deconvolution",
    "multiview": "Multi-view iteration",
    "fiji-call": "Fiji's convolution call",
    "ccc": "Correlation of two maps",
    "fsc": "Fourier shell correlation",
    "match": "Template matching",
    "align": "Subtomogram alignment",
    "focus": "Hologram sharpness",
    "cpu-rl-step": "Richardson-Lucy iteration",
    "cpu-fsc": "Fourier shell correlation",
    "cpu-offsets": "Dense offsets",
}
WIDTH, LEFT, LONGEST_BAR, ROW = 760, 190, 430, 22


def first_rows() -> dict[str, tuple[str, str, float]]:
    """Give the machine, the quickest peer and the ratio for each job's first case."""
    rows: dict[str, tuple[str, str, float]] = {}
    cases: dict[str, tuple[str, str]] = {}
    for line in (Path(__file__).parents[1] / "docs/performance.md").read_text().splitlines():
        if ratio := re.search(r"\| \*\*([\d.]+).\*\* \|", line):
            _, job, machine, case, _, _, peer, *_ = (cell.strip(" `") for cell in line.split("|"))
            is_first = cases.setdefault(job, (machine, case)) == (machine, case)
            if is_first and (job not in rows or float(ratio[1]) < rows[job][2]):
                rows[job] = (machine, peer.partition(" on ")[0], float(ratio[1]))
    return rows


def elements() -> Iterator[str]:
    """Give a group of bars for the GPU and one for the CPU, on one scale."""
    rows = first_rows()
    unit, y = LONGEST_BAR / max(rows[job][2] for job in HEADLINES), 0
    for on_cpu, title, colour in ((False, rows["rl-step"][0], "#0072b2"), (True, "one CPU core", "#009e73")):
        y += ROW + 8
        yield f'<text x="10" y="{y}" font-weight="bold">Times as fast as the peer, on {title}</text>'
        for job in (job for job in HEADLINES if job.startswith("cpu-") == on_cpu):
            (_, peer, ratio), y = rows[job], y + ROW
            yield f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{escape(HEADLINES[job])}</text>'
            yield f'<rect x="{LEFT}" y="{y - 12}" width="{ratio * unit:.0f}" height="15" fill="{colour}"/>'
            yield f'<path d="M{LEFT + unit:.0f} {y - 12}v15" stroke="white"/>'  # the peer's speed
            yield f'<text x="{LEFT + ratio * unit + 6:.0f}" y="{y}">{ratio:.1f}&#215; {escape(peer)}</text>'


if __name__ == "__main__":
    box = f'width="{WIDTH}" height="{ROW * len(HEADLINES) + 76}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {box} font-family="sans-serif" font-size="13">')
    print(f'<rect {box} fill="white"/>', *elements(), "</svg>", sep="\n")
