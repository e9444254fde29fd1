"""Names, and a tree's nodes, in the few words that fit in a picture."""

import math

import numpy as np
from rich.cells import cell_len, chop_cells

from cartwheel.kernels.records import NUMERIC_TERM
from cartwheel.render.view.conditions import Condition
from cartwheel.render.view.equations import input_text, plain_terms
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


def equation_rows(view: TreeView, node: int, most_terms: int) -> list[tuple[str, str]]:
    """A leaf's equation, rounded, as pairs of a number and what it multiplies. The terms that move it most lead."""
    model, terms = view.model, view.model.tree.terms_of(node)
    indicators = terms["level"] != NUMERIC_TERM
    spans = np.where(
        indicators, 2 * np.sqrt(np.abs(terms["mean"] * (1 - terms["mean"]))), terms["seen_high"] - terms["seen_low"]
    )
    order = np.argsort(-np.abs(terms["coefficient"] * spans), kind="stable")
    listed = order if len(order) <= most_terms + 1 else order[:most_terms]
    intercept = float(model.tree.nodes["intercept"][node])
    rows = [(rounded(intercept, view.digits).replace("-", "−", intercept < 0), "")]
    for term in plain_terms(terms.take(listed)):
        sign = "−" if term.coefficient < 0 else "+"
        rows.append((f"{sign} {rounded(abs(term.coefficient))}", "× " + input_text(model.schema[term.feature], term)))
    if len(listed) < len(order):
        rows.append(("+ …", f"{len(order) - len(listed):,} more terms"))
    return rows
