"""The picture of a tree. It is laid out in points, and its text grows and shrinks with its axes."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PatchCollection
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.text import Text

from cartwheel.errors import CartwheelError
from cartwheel.render.plots.canvas import figure_of, panel
from cartwheel.render.plots.lettering import as_text, exact_width, fitted, text_width
from cartwheel.render.plots.tree_cards import BAR, PAD, Card, Cards, Line
from cartwheel.render.plots.tree_layout import arrange
from cartwheel.render.text.rules import footnotes
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import MUTED, RULE, tint
from cartwheel.render.view.tree import TreeView
from cartwheel.tree.model import TreeModel

MOST_LEAVES = 256
_USUAL_LEAVES, _USUAL_EQUATIONS = 16, 12
_PAGE = (1150.0, 1000.0)  # the largest size of a tree by default, in points
_SMALLEST_SCALE = 0.7  # of the text, before leaves are given up to fit the caller's axes
_MARGIN = 16.0
_THICKEST_BRANCH = 13.0


class _Plan(NamedTuple):
    cards: dict[int, Card]
    positions: dict[int, tuple[float, float]]
    width: float
    height: float
    maker: Cards


class _ScaledText(Text):
    """One line whose size is in data units, so that it keeps to its box when the axes are resized or zoomed."""

    def __init__(self, line: Line) -> None:
        look: dict[str, Any] = {"color": line.colour, "ha": line.align, "weight": "bold" if line.bold else "normal"}
        super().__init__(line.x, line.y + 0.35 * line.size, line.text, size=line.size, **look, **as_text(line.text))
        self._size = line.size
        self._overhang = exact_width(line.text, line.size, line.bold) / 2 if line.align == "center" else 0.0

    def draw(self, renderer: RendererBase) -> None:
        """Draw the text without matplotlib's measuring, which would add half to the time."""
        if not self.get_visible():
            return
        transform, (x, y) = self.get_transform(), self.get_position()
        self.get_fontproperties().set_size(self._size * transform.get_matrix()[0, 0] / renderer.points_to_pixels(1.0))
        across, up = transform.transform((x - self._overhang, y))
        pen = renderer.new_gc()
        pen.set_foreground(self.get_color())
        pen.set_clip_rectangle(self.get_clip_box() if self.get_clip_on() else None)
        up = renderer.get_canvas_width_height()[1] - up if renderer.flipy() else up
        renderer.draw_text(pen, across, up, self.get_text(), self.get_fontproperties(), 0, mtext=self)
        pen.restore()


def plot_tree(
    model: TreeModel, *, max_leaves: int | None = None, max_depth: int | None = None, ax: Axes | None = None
) -> Axes:
    """The tree, or its strongest splits. With no limit given, as many as stay legible."""
    view, is_own = TreeView(model), ax is None
    if max_leaves is None and max_depth is None:
        max_size = _PAGE if ax is None else tuple(np.array(panel(ax).bbox.size) * 72 / ax.figure.dpi / _SMALLEST_SCALE)
        plan = _plan_within(view, max_size)
    else:
        plan = _plan(view, max_leaves, max_depth)

    title = short(view.title, 110)
    width = max(plan.width, text_width(title, 12, bold=True), 370)
    patches: list[Patch] = []
    lines, top = _heading(title, plan, width, patches)
    _add_nodes(view, plan, (width - plan.width) / 2, top, patches, lines)
    bottom = top + plan.height + 8
    for text in fitted(" ".join(_notes(view, plan)), width, 8):
        bottom += 11
        lines.append(Line(text, 0, bottom, 8, MUTED, align="left"))

    ax = panel(ax, ((width + 2 * _MARGIN) / 72, (bottom + 2 * _MARGIN) / 72))
    if is_own:
        figure_of(ax).set_layout_engine(None)
        ax.set_position((0, 0, 1, 1))
    ax.set(xlim=(-_MARGIN, width + _MARGIN), ylim=(bottom + _MARGIN, -_MARGIN), aspect="equal")
    ax.set_axis_off()
    ax.add_collection(PatchCollection(patches, match_original=True), autolim=False)
    for line in lines:
        ax.add_artist(_ScaledText(line)).set_in_layout(False)
    return ax


def _plan_within(view: TreeView, max_size: tuple[float, ...]) -> _Plan:
    tree = view.model.tree
    most = min(len(tree.leaves), _USUAL_EQUATIONS if view.model.leaf_model.has_equations else _USUAL_LEAVES)
    while (
        (plan := _plan(view, most, None)) and most > 2 and (plan.width > max_size[0] or plan.height + 80 > max_size[1])
    ):
        most -= 1
    return plan


def _plan(view: TreeView, max_leaves: int | None, max_depth: int | None) -> _Plan:
    splits = view.top(max_leaves, max_depth)
    if (count := int(splits.sum()) + 1) > MOST_LEAVES:
        raise CartwheelError(
            f"A picture holds at most {MOST_LEAVES} leaves, and this one would have {count:,}. "
            "Show fewer, or export the tree as rules or DOT."
        )
    shown = view.walk(splits)
    maker = Cards(view, shown)
    cards = {node: maker.card(node, not splits[node]) for node in shown}
    lefts = {node: view.lefts[node] for node in shown if splits[node]}
    for left in lefts.values():  # sisters' cards start level, however long their conditions
        for card in (cards[left], cards[left + 1]):
            card.lower(max(cards[left].top, cards[left + 1].top) - card.top)
    sizes = {node: (max(card.width, card.label_width), card.height + 6 * card.is_cut) for node, card in cards.items()}
    positions = arrange(sizes, lefts)
    width = max(positions[node][0] + sizes[node][0] / 2 for node in shown)
    return _Plan(cards, positions, width, max(positions[node][1] + sizes[node][1] for node in shown), maker)


def _heading(title: str, plan: _Plan, width: float, patches: list[Patch]) -> tuple[list[Line], float]:
    """The title, a warning if the tree is cut, the key to the classes, and the height that they take."""
    lines, y = [Line(title, 0, 7, 12, bold=True, align="left")], 7.0
    if any(card.is_cut for card in plan.cards.values()):
        y += 17
        ends = (len(plan.cards) + 1) // 2
        words = f"Cut to its top: {ends:,} branches are shown. A stack of cards hides more leaves."
        lines.append(Line(words, 0, y, 9, MUTED, align="left"))
    x = width
    for name, colour in plan.maker.groups.key if plan.maker.groups else ():
        if x + (needed := text_width(name, 9) + 12) > width:
            x, y = 0, y + 17
        patches.append(Rectangle((x, y - 4), 8, 8, facecolor=colour, linewidth=0))
        lines.append(Line(name, x + 12, y, 9, align="left"))
        x += needed + 14
    return lines, y + 20


def _add_nodes(view: TreeView, plan: _Plan, left: float, top: float, patches: list[Patch], lines: list[Line]) -> None:
    positions = {node: (x + left, y + top) for node, (x, y) in plan.positions.items()}
    for node, card in plan.cards.items():
        x, y = positions[node]
        if node:
            parent = view.parents[node]
            thickness, whole = (_THICKEST_BRANCH * view.counts[each] / view.counts[0] for each in (node, parent))
            aside = (whole - thickness) / 2 * (-1 if node == view.lefts[parent] else 1)
            start = positions[parent][0] + aside, positions[parent][1] + plan.cards[parent].height
            patches.append(_branch(start, (x, y + card.lowered - 2), thickness + 0.8))
        for offset in (6, 3, 0) if card.is_cut else (0,):
            corner, size = (
                (x - card.width / 2 + offset, y + card.top),
                (card.width - 2 * offset, card.height - card.top + offset),
            )
            look: dict[str, Any] = {"facecolor": tuple(tint(card.fill, 1 - offset / 9)), "edgecolor": card.edge}
            patches.append(FancyBboxPatch(corner, *size, "round,pad=0,rounding_size=4", linewidth=0.8, **look))
        edge, length = x - card.width / 2 + PAD, card.width - 2 * PAD
        for share, colour in card.shares:
            if share > 1e-9:
                patches.append(Rectangle((edge, y + card.bar_top), share * length, BAR, facecolor=colour, linewidth=0))
                edge += share * length
        lines += (line._replace(x=x + line.x, y=y + line.y) for line in card.lines)


def _branch(start: tuple[float, float], end: tuple[float, float], thickness: float) -> Patch:
    """A ribbon of even thickness that leaves and arrives heading straight down."""
    (x0, y0), (x1, y1), half = start, end, thickness / 2
    middle, lean = (y0 + y1) / 2, half * 1.6 * (x1 - x0) / (abs(x1 - x0) + y1 - y0)
    down = [(x0 - half, y0), (x0 - half, middle + lean), (x1 - half, middle + lean), (x1 - half, y1)]
    up = [(x1 + half, y1), (x1 + half, middle - lean), (x0 + half, middle - lean), (x0 + half, y0)]
    codes = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY]
    return PathPatch(Path([*down, *up, down[0]], codes), facecolor=tuple(tint(RULE, 0.85)), linewidth=0)


def _notes(view: TreeView, plan: _Plan) -> list[str]:
    notes = ["Branches are as thick as their share of the rows."] * (len(plan.cards) > 1) + footnotes(view.model)
    if view.model.leaf_model.has_equations:
        notes.append("Equations are rounded; the rules give them exactly, with their limits.")
    if view.model.tree.equations.shape[1] > 1:
        notes.append("Each leaf shows the equation of its commonest class alone.")
    return notes
