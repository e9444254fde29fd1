"""A tree as indented text."""

from collections.abc import Iterator

from cartwheel.errors import require_integer
from cartwheel.render.view.equations import Equation
from cartwheel.render.view.tree import TreeView
from cartwheel.render.words import counted, printable, rounded
from cartwheel.tree.model import TreeModel

_DEEPEST_INDENT = 40
_EQUATION_WIDTH = 100
_BRANCHES = (("└─ ", "   "), ("├─ ", "│  "))  # a left child's number is odd


def rules(
    model: TreeModel, max_leaves: int | None = None, max_depth: int | None = None, max_levels: int | None = None
) -> str:
    """The whole tree or, under a limit, its top. `max_levels` shortens long sets of levels."""
    if max_levels is not None:
        require_integer("max_levels", max_levels, 1)
    view = TreeView(model)
    shown = view.top(max_leaves, max_depth)
    order, lefts, counts = view.walk(shown), view.lefts, view.counts
    labels = ["all rows", *[condition.words(max_levels) for condition in view.conditions(order[1:])]]
    depths, are_open = model.tree.nodes["depth"][order].tolist(), shown[order].tolist()
    lines, indents = [view.title, ""], [""] * (max(depths) + 1)  # of what lies under the latest node at each depth
    for node, line, depth, is_open in zip(order, labels, depths, are_open, strict=True):
        if depth:
            branch, below = (f"(depth {depth}) ", "") if depth > _DEEPEST_INDENT else _BRANCHES[node % 2]
            line, indents[depth] = f"{indents[depth - 1]}{branch}{line}", indents[depth - 1] + below
        size = counted(counts[node], "row")
        if is_open:
            lines.append(f"{line}  [{size}]")
        elif lefts[node]:
            lines.append(f"{line} → … {view.leaf_counts[node]:,} leaves, overall {view.outcome(node)}  [{size}]")
        elif not model.leaf_model.has_equations:
            lines.append(f"{line} → {view.outcome(node)}  [{size}]")
        else:
            average = f"{view.average_words(node)}, " * (model.loss.link != "identity")
            lines.append(f"{line}  [{size}, {average}{view.error_words(node)}]")
            for equation in view.equations(node):
                lines += (f"{indents[depth]}  {text}" for text in _equation_lines(equation))
    notes = footnotes(model)
    return "\n".join(lines + [""] * bool(notes) + notes)


def _equation_lines(equation: Equation) -> Iterator[str]:
    if equation.is_product:
        intercept, *multipliers = equation.parts()
        yield from (f"{equation.subject} = {intercept}", *(f"    {multiplier}" for multiplier in multipliers))
    else:
        yield from _wrapped(f"{equation.subject} =", equation.parts(), " ")
    yield from _wrapped("  clipped to:", equation.limits, "; ")
    yield from _wrapped("  if missing:", equation.fills, "; ")


def _wrapped(label: str, parts: list[str], separator: str) -> Iterator[str]:
    """The label and the parts as lines, which break only between parts. No parts give no lines."""
    if parts:
        line = f"{label} {parts[0]}"
        for part in parts[1:]:
            if len(line) + len(part) < _EQUATION_WIDTH:
                line += separator + part
            else:
                yield line + separator.rstrip()
                line = f"    {part}"
        yield line


def footnotes(model: TreeModel) -> list[str]:
    tree = model.tree
    notes = []
    if any(not model.schema[feature].has_missing for feature in set(tree.nodes["feature"][tree.is_split].tolist())):
        notes.append("Where neither branch names it, a missing value goes with more rows (in a tie, to the second).")
    if model.leaf_model.link != "identity" and tree.leaf_terms["origin"].any():
        notes.append("Below the value that a multiplier starts from, it divides.")
    if model.leaf_model.link == "logit":
        has_two = len(model.classes) == 2
        notes.append(f"A probability is {'odds / (1 + odds)' if has_two else 'a score over the sum of the scores'}.")
    if model.decision is not None and model.decision.threshold is not None:
        name = printable(str(model.classes[model.decision.positive]))
        notes.append(
            f"It predicts {name} where the probability of that is {rounded(model.decision.threshold)} or more."
        )
    if model.class_weights is not None and model.leaf_model.has_equations:
        notes.append("A share is of the rows. The equations count the class weights too.")
    elif model.class_weights is not None:
        notes.append("A share is of the rows. The weighted share, which picks the class, counts the class weights too.")
    if len(tree.levels):
        notes.append('An unseen level takes the "not" branch.')
    return notes
