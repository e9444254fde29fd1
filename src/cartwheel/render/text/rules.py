"""A tree as indented text."""

from collections.abc import Iterator

from cartwheel.errors import require_integer
from cartwheel.render.view.equations import Equation
from cartwheel.render.view.tree import TreeView
from cartwheel.render.words import counted, printable, rounded
from cartwheel.tree.model import TreeModel

_DEEPEST_INDENT = 40
_EQUATION_WIDTH = 100


def rules(
    model: TreeModel, max_leaves: int | None = None, max_depth: int | None = None, max_levels: int | None = None
) -> str:
    """The whole tree or, under a limit, its top. `max_levels` shortens long sets of levels."""
    if max_levels is not None:
        require_integer("max_levels", max_levels, 1)
    view = TreeView(model)
    shown, leaf_counts = view.top(max_leaves, max_depth), view.leaf_counts()
    lines, indents = [view.title, ""], {-1: ""}
    for node in view.walk(shown):
        parent, depth = view.parents[node], view.depths[node]
        is_last = node != view.lefts[parent]
        line, indent = "all rows", indents[parent]
        if node:
            branch = f"(depth {depth}) " if depth > _DEEPEST_INDENT else "└─ " if is_last else "├─ "
            line = indent + branch + view.condition(node).words(max_levels)
            indent += "" if depth > _DEEPEST_INDENT else "   " if is_last else "│  "
        size = counted(view.counts[node], "row")
        if shown[node]:
            indents[node] = indent
            lines.append(f"{line}  [{size}]")
        elif view.lefts[node]:
            lines.append(f"{line} → … {leaf_counts[node]:,} leaves, overall {view.outcome(node)}  [{size}]")
        elif equation := view.equation(node):
            lines.append(f"{line}  [{size}, RMSE {rounded(view.errors[node], 3)}]")
            lines += (f"{indent}  {text}" for text in _equation_lines(printable(model.target), equation))
        else:
            lines.append(f"{line} → {view.outcome(node)}  [{size}]")
    notes = footnotes(model)
    return "\n".join(lines + [""] * bool(notes) + notes)


def _equation_lines(target: str, equation: Equation) -> Iterator[str]:
    yield from _wrapped(f"{target} =", equation.parts(), " ")
    yield from _wrapped("  clipped to:", equation.limits, "; ")
    yield from _wrapped("  if missing:", equation.fills, "; ")


def _wrapped(label: str, parts: list[str], separator: str) -> Iterator[str]:
    """Breaks lines only between parts."""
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
    if len(tree.levels):
        notes.append('An unseen level takes the "not" branch.')
    return notes
