"""The colours of every picture, chosen so that colour-blind readers can tell them apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.render.view.captions import short
from cartwheel.render.view.tree import TreeView

INK, MUTED, RULE, GRID, OTHER = "#1f2933", "#5f6b76", "#b8c0c8", "#eceff2", "#a9b0b7"
# Okabe and Ito's, without the yellow and black, then four of Paul Tol's.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255", "#44aa99")
BLUE, ACCENT = PALETTE[0], PALETTE[5]
RAMP = ("#fbf9d8", "#d3ecbb", "#8fd3bd", "#4fb0c6", "#2678b2", "#24478f")  # for quantities: darker is more


def rgb(colour: Any) -> Floats:
    return np.array(list(bytes.fromhex(colour[1:]))) / 255 if isinstance(colour, str) else np.asarray(colour)


def hex_colours(colours: Any) -> list[str]:
    digits = (np.asarray(colours) * 255).round().astype(np.uint8).tobytes().hex()
    return ["#" + digits[start : start + 6] for start in range(0, len(digits), 6)]


def shades_at(shares: Floats) -> Floats:
    """The ramp's colour at each of `shares`, which run from 0 to 1."""
    ramp, stops = np.array([rgb(colour) for colour in RAMP]), np.linspace(0, 1, len(RAMP))
    return np.column_stack([np.interp(shares, stops, channel) for channel in ramp.T])


def tint(colour: Any, strength: float | Floats) -> Floats:
    """Colours mixed with white."""
    return 1 - strength * (1 - rgb(colour))


def ink_on(colour: Any) -> str:
    return INK if np.dot(rgb(colour) ** 2.2, (0.2126, 0.7152, 0.0722)) > 0.22 else "#ffffff"


class ClassColours:
    """Colours for classes. Where there are too many to tell apart, the smallest share a grey."""

    def __init__(self, names: Sequence[str], sizes: Array) -> None:
        self.names = [short(name) for name in names]
        self.coloured: list[int] = sorted(np.argsort(-sizes, kind="stable")[: len(PALETTE)].tolist())
        self.colours = np.tile(rgb(OTHER), (len(names) + 1, 1))  # the last is for the code -1
        self.colours[self.coloured] = [rgb(colour) for colour in PALETTE[: len(self.coloured)]]

    @property
    def key(self) -> list[tuple[str, str]]:
        rest = len(self.names) - len(self.coloured)
        others = [(f"{rest:,} more", OTHER)] if rest else []
        return [(self.names[group], colour) for group, colour in zip(self.coloured, PALETTE, strict=False)] + others


class NodeColours:
    """The colours of nodes: that of the class, or a shade for the mean among the nodes that are shown.

    Fills are always pale enough for dark text, and paler behind a bar of classes or the small print of an equation.
    """

    def __init__(self, view: TreeView, shown: list[int]) -> None:
        model, values = view.model, view.model.unweighted.values
        self.groups = ClassColours(view.class_names, values[0]) if view.model.loss.predicts_classes else None
        if self.groups:
            edges = self.groups.colours[model.node_classes[shown]]
            fills = tint(edges, 0.2)
        else:
            means = values[shown, 0]
            shades = shades_at((means - means.min()) / (np.ptp(means) or np.inf))
            edges, fills = shades * 0.8, tint(shades, 0.3 if model.leaf_model.has_equations else 0.6)
        self.edges, self.fills = (dict(zip(shown, hex_colours(part), strict=True)) for part in (edges, fills))


def cluster_colours(centres: Floats) -> Floats:
    """A colour for each cluster. Past the palette's end, each reuses the one whose nearest use is farthest away."""
    chosen = np.arange(len(centres))
    for cluster in range(len(PALETTE), len(centres)):
        nearest = np.full(len(PALETTE), np.inf)
        np.minimum.at(nearest, chosen[:cluster], ((centres[:cluster] - centres[cluster]) ** 2).sum(axis=1))
        chosen[cluster] = nearest.argmax()
    return np.array([rgb(colour) for colour in PALETTE])[chosen]
