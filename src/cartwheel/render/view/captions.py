"""Names, and a tree's nodes, in the few words that fit in a picture."""

import math

import numpy as np
from rich.cells import cell_len, chop_cells

from cartwheel.kernels.records import NUMERIC_TERM
from cartwheel.render.view.conditions import Condition
from cartwheel.render.view.equations import equation_of
from cartwheel.render.view.tree import TreeView
from cartwheel.render.words import counted, printable, rounded


def short(text: str, most: int = 32) -> str:
    """The text cut to `most` cells, in the middle, since similar names differ at their ends."""
    text = printable(text)
    if 2 * len(text) <= most or cell_len(text) <= most:
        return text
    tail = (most - 1) * 2 // 5
    return chop_cells(text[:most], most - 1 - tail)[0] + "…" + chop_cells(text[: -most - 1 : -1], tail)[0][::-1]


def wrapped(text: str, width: int) -> list[str]:
    """Lines of about `width` characters. Only a word of twice that length is broken."""
    if text and (2 * len(text) <= width or cell_len(text) <= width):
        return [text]
    lines: list[str] = []
    cells, used = len if text.isascii() else cell_len, 0
    for whole in filter(None, text.split(" ")):
        for word in (whole,) if len(whole) <= width else chop_cells(whole, 2 * width):
            if lines and used + cells(word) < width:
                lines[-1], used = f"{lines[-1]} {word}", used + 1 + cells(word)
            else:
                lines.append(word)
                used = cells(word)
    return lines


def branch_words(condition: Condition, most_levels: int | None = None) -> str:
    words = condition.words(most_levels)
    return " ≤ ".join(words.rsplit(" <= ", 1)) if condition.high < math.inf else words


def size_words(view: TreeView, node: int) -> str:
    share = view.counts[node] / view.counts[0]
    percent = "<1%" if share <= 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"
    return counted(view.counts[node], "row") + (f" · {percent}" if node else "")


def equation_rows(view: TreeView, node: int, most_terms: int) -> tuple[str, list[tuple[str, str]]]:
    """What a leaf's equation gives, and its numbers, rounded, with their words. The terms that move it most lead.

    Where each class has an equation, it is that of the leaf's commonest class.
    """
    tree = view.model.tree
    index = int(tree.values[node].argmax()) if tree.equations.shape[1] > 1 else 0
    equation, terms = equation_of(view.model, node, index), tree.terms_of(node, index)
    indicators = terms["level"] != NUMERIC_TERM
    spans = np.where(
        indicators, 2 * np.sqrt(np.abs(terms["mean"] * (1 - terms["mean"]))), terms["seen_high"] - terms["seen_low"]
    )
    order = np.argsort(-np.abs(terms["coefficient"] * spans), kind="stable")
    listed = order if len(order) <= most_terms + 1 else order[:most_terms]
    intercept, cells = rounded(equation.intercept, view.digits), equation.cells(rounded)
    rows = [(intercept.replace("-", "−", equation.intercept < 0), ""), *(cells[term] for term in listed)]
    if len(listed) < len(order):
        rows.append(("× …" if equation.is_product else "+ …", f"{len(order) - len(listed):,} more terms"))
    return equation.subject, rows
