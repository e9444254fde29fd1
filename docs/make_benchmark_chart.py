"""Draw every ratio in docs/benchmarks.md, the losses too. Run it after changing that page."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent
FASTER, SLOWER = "#0072B2", "#D55E00"
HEADING_OR_RATIO = re.compile(r"^## (.+)|^\| ([^|]+) \|[^|]*\|[^|]*\| \**([\d.,]+)x\** \|", re.MULTILINE)


def lines_of(page):
    """Each section's heading, with no ratio, and then its rows."""
    heading = None
    for title, work, ratio in HEADING_OR_RATIO.findall(page):
        heading = title or heading
        if work:
            if heading:
                yield heading, None
            heading = None
            yield work.replace("`", ""), float(ratio.replace(",", ""))


def draw(axes, lines, height):
    for place, (label, ratio) in enumerate(lines):
        style = {"weight": "bold", "size": 9} if ratio is None else {"size": 8}
        axes.text(-0.02, place, label, transform=axes.get_yaxis_transform(), ha="right", va="center", **style)
        if ratio is not None:
            axes.barh(place, ratio - 1, left=1, color=FASTER if ratio >= 1 else SLOWER)
            axes.text(max(ratio, 1) * 1.1, place, f"{ratio:.3g}x", va="center", size=7)
    axes.set(xscale="log", xlim=(0.008, 300), ylim=(height, -1), yticks=[])
    axes.set_xticks([0.01, 0.1, 1, 10, 100], ["0.01x", "0.1x", "1x", "10x", "100x"], size=8)
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["left", "top", "right"]].set_visible(False)


def main():
    lines = list(lines_of((DOCS / "benchmarks.md").read_text(encoding="utf-8")))
    headings = [place for place, (_, ratio) in enumerate(lines) if ratio is None]
    middle = min(headings, key=lambda place: abs(place - len(lines) / 2))
    height = max(middle, len(lines) - middle)
    figure = Figure(figsize=(14, 1 + 0.17 * height), layout="constrained")
    figure.suptitle("How many times faster Cartwheel is than the fastest peer (orange is slower)", weight="bold")
    for axes, part in zip(figure.subplots(1, 2), (lines[:middle], lines[middle:]), strict=True):
        draw(axes, part, height)
    figure.savefig(DOCS / "images" / "benchmarks.png", dpi=100)


if __name__ == "__main__":
    main()
