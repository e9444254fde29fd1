"""One node of a drawn tree: the condition that leads to it, above a card of what it predicts. Sizes are in points."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cartwheel.render.plots.lettering import text_width
from cartwheel.render.view.captions import branch_words, equation_rows, short, size_words, wrapped
from cartwheel.render.view.colours import INK, MUTED, OTHER, RULE, NodeColours
from cartwheel.render.view.conditions import Condition
from cartwheel.render.view.tree import TreeView
from cartwheel.render.words import counted

PAD, BAR = 7.0, 5.0
_LEADING = 1.35
_MOST_TERMS = 6
_MOST_LEVELS = 8


class Line(NamedTuple):
    """Text, with its middle `y` below the top of the node and its anchor `x` right of the node's middle."""

    text: str
    x: float
    y: float
    size: float
    colour: str = INK
    bold: bool = False
    align: str = "center"


@dataclass
class Card:
    fill: Any = "#ffffff"
    edge: Any = RULE
    is_cut: bool = False  # stands for a subtree that is not shown
    lines: list[Line] = field(default_factory=list)
    shares: list[tuple[float, Any]] = field(default_factory=list)  # the bar of classes, with their colours
    bar_top: float = 0.0
    lowered: float = 0.0  # the space above the condition
    top: float = 0.0  # of the card itself, below the condition
    width: float = 0.0
    label_width: float = 0.0
    height: float = 0.0

    def write(self, text: str, size: float, colour: str = INK, bold: bool = False) -> None:
        self.lines.append(Line(text, 0, self.height + size * _LEADING / 2, size, colour, bold))
        self.width = max(self.width, text_width(text, size, bold) + 2 * PAD)
        self.height += size * _LEADING

    def lower(self, distance: float) -> None:
        self.lines = [line._replace(y=line.y + distance) for line in self.lines]
        self.lowered += distance
        self.top += distance
        self.bar_top += distance
        self.height += distance

    def write_table(self, rows: list[tuple[str, str]], size: float, colour: str) -> None:
        """Add two columns to the card: numbers, and their names."""
        numbers, names = (max(text_width(text, size) for text in column) for column in zip(*rows, strict=True))
        left = -(numbers + names + 3) / 2
        for row in rows:
            y = self.height + size * _LEADING / 2
            cells = zip(row, (left, left + numbers + 3), strict=True)
            self.lines += [Line(text, x, y, size, colour, align="left") for text, x in cells if text]
            self.height += size * _LEADING
        self.width = max(self.width, numbers + names + 3 + 2 * PAD)


class Cards:
    """Makes the cards of one tree, in colours that mean the same on all of them."""

    def __init__(self, view: TreeView, shown: list[int]) -> None:
        self.view, self._conditions = view, dict(zip(shown[1:], view.conditions(shown[1:]), strict=True))
        self._colours = NodeColours(view, shown)
        self.groups = self._colours.groups

    def card(self, node: int, is_end: bool) -> Card:
        view = self.view
        card = Card(is_cut=is_end and bool(view.lefts[node]))
        has_equation = is_end and not card.is_cut and view.model.leaf_model.has_equations
        if node:
            for text in _condition_lines(self._conditions[node]):
                card.write(text, 9)
            if self._conditions[node].has_alternative:
                card.write("or missing", 8, MUTED)
            card.label_width, card.width = card.width - PAD, 0
            card.top = card.height = card.height + 3
        if is_end:
            card.fill, card.edge = self._colours.fills[node], self._colours.edges[node]
        faint = INK if is_end else MUTED

        card.height += PAD - 2
        if has_equation:
            subject, rows = equation_rows(view, node, _MOST_TERMS)
            card.write(f"{short(subject, 24 if view.model.loss.is_least_squares else 36)} =", 8.5, INK, bold=True)
            card.height += 2
            card.write_table([(number, short(name, 36)) for number, name in rows], 8, INK)
            card.height += 3
            card.write(f"{short(view.average_words(node))} · {view.error_words(node)}", 8, INK)
        else:
            outcome = (
                view.average_words(node)
                if view.model.leaf_model.has_equations
                else view.outcome(node, with_weighted=False)
            )
            card.write(short(outcome, 30), 10 if is_end else 9, INK, bold=is_end)
            if weighted := view.weighted_share(node):
                card.write(weighted, 8, faint)
        if self.groups:
            shares, coloured = view.shares[node], self.groups.coloured
            card.shares = [(shares[group], self.groups.colours[group]) for group in coloured]
            card.shares.append((1 - shares[coloured].sum(), OTHER))
            card.bar_top, card.height = card.height + 2, card.height + BAR + 5
        card.write(size_words(view, node), 8, faint)
        if card.is_cut:
            card.write(f"{counted(view.leaf_counts[node], 'leaf', 'leaves')} below", 8, faint)
        card.height += PAD - 2
        return card


def _condition_lines(condition: Condition) -> list[str]:
    """The column's name, then what is asked of it, on one line if that is short."""
    name = short(condition.column.name, 10_000)
    shorter = (branch_words(condition, most) for most in range(_MOST_LEVELS, 1, -1))
    words = next((text for text in shorter if len(text) - len(name) <= 56), branch_words(condition, 2))
    asked = words.removeprefix(name + " ").removesuffix(" or missing" * condition.has_alternative)
    name, asked = short(name, 40), short(asked, 100)
    if len(name) + len(asked) < 16:
        return [f"{name} {asked}"]
    if len(condition.levels) > 1:
        verb, _, levels = asked.partition(" {")
        return wrapped(f"{name} {verb}", 24) + wrapped("{" + levels, 24)
    return wrapped(name, 20) + wrapped(asked, 24)
