"""Draw every ratio in docs/benchmarks.md, the losses too. Run it after changing that page."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parent
GOAL = 2
BANDS = (
    ("Slower than the peer", 0, 1, "#D55E00", "v"),
    ("Faster", 1, GOAL, "#8A949E", "s"),
    ("At least twice as fast", GOAL, np.inf, "#0072B2", "o"),
)
HEADING_OR_RATIO = re.compile(r"^#+ (.+)|[|,] \**([\d.]+)x\**(?= \|)", re.MULTILINE)


def ratios_by_section(page):
    sections, heading = {}, None
    for title, ratio in HEADING_OR_RATIO.findall(page):
        heading = title or heading
        if ratio:
            sections.setdefault(heading, []).append(float(ratio))
    return {title: np.sort(ratios) for title, ratios in sections.items()}


def draw(axes, sections):
    ratios = np.concatenate(list(sections.values()))
    # Neighbours take turns on five lines, so that few hide each other.
    turns = np.array([0, -0.14, 0.14, -0.28, 0.28])
    places = np.concatenate([row + np.resize(turns, len(found)) for row, found in enumerate(sections.values())])
    for name, low, high, colour, marker in BANDS:
        chosen = (low <= ratios) & (ratios < high)
        label = f"{name}: {chosen.sum()}"
        axes.scatter(ratios[chosen], places[chosen], 22, colour, marker=marker, linewidths=0, alpha=0.85, label=label)
    for row in range(0, len(sections), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F2F4F6", zorder=0)
    axes.set(xscale="log", ylim=(len(sections) - 0.5, -0.5))
    axes.set_yticks(range(len(sections)), list(sections))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(left=False)
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["left", "top", "right"]].set_visible(False)


def main():
    sections = ratios_by_section((DOCS / "benchmarks.md").read_text(encoding="utf-8"))
    figure = Figure(figsize=(10, 1.2 + 0.36 * len(sections)), layout="constrained")
    figure.suptitle("The peer's time over Cartwheel's: a mark for each ratio", weight="bold")
    draw(figure.subplots(), sections)
    figure.legend(loc="outside lower center", ncols=len(BANDS), frameon=False)
    figure.savefig(DOCS / "images" / "benchmarks.png", dpi=110)


if __name__ == "__main__":
    main()
