"""A tree in Graphviz's DOT language."""

from collections.abc import Iterable

from cartwheel.render.text.rules import footnotes
from cartwheel.render.view.captions import branch_words, equation_rows, short, size_words, wrapped
from cartwheel.render.view.colours import INK, RULE, NodeColours
from cartwheel.render.view.tree import TreeView
from cartwheel.render.words import printable
from cartwheel.tree.model import TreeModel

# Graphviz fails on labels that are very wide or long.
_MOST_LEVELS, _MOST_TERMS, _MOST_CLASSES, _MOST_CHARACTERS, _WIDTH = 40, 40, 6, 2_000, 40


def to_dot(model: TreeModel, max_leaves: int | None = None, max_depth: int | None = None) -> str:
    """The whole tree or, under a limit, its top. Nodes are numbered as `apply` numbers them."""
    view = TreeView(model)
    splits = view.top(max_leaves, max_depth)
    shown = view.walk(splits)
    fills, conditions = NodeColours(view, shown).fills, iter(view.conditions(shown[1:]))
    font = f'fontname="Helvetica", fontcolor="{INK}"'
    lines = [
        "digraph tree {",
        f"  graph [{font}, label={_label([short(view.title, 200), *footnotes(model)])}, fontsize=11, ordering=out];",
        f'  node [{font}, fontsize=11, shape=box, style="rounded,filled", fillcolor=white, color="{RULE}"];',
        f'  edge [color="{RULE}", arrowhead=none];',
    ]
    for node, is_open in zip(shown, splits[shown].tolist(), strict=True):
        words, look = _node_words(view, node), "" if is_open else f', fillcolor="{fills[node]}"'
        if view.lefts[node] and not is_open:
            look += ", peripheries=2"
            words.append(f"{view.leaf_counts[node]:,} leaves below")
        if node:  # in the box, because Graphviz sets an edge's label where it could belong to the next edge
            asked = wrapped(short(branch_words(next(conditions), _MOST_LEVELS), _MOST_CHARACTERS), _WIDTH)
            thickness = 1 + 7 * view.counts[node] / view.counts[0]
            lines.append(f"  {view.parents[node]} -> {node} [penwidth={thickness:.1f}];")
            words = [*asked, "", *words]
        lines.append(f"  {node} [label={_label(words)}{look}];")
    return "\n".join([*lines, "}", ""])


def _node_words(view: TreeView, node: int) -> list[str]:
    if view.model.leaf_model.has_equations and not view.lefts[node]:
        subject, ((intercept, _), *terms) = equation_rows(view, node, _MOST_TERMS)
        equation = [f"{subject} = {intercept}", *(f"{number} {name}" for number, name in terms)]
        words = [*equation, view.error_words(node)]
    else:
        words = [view.outcome(node)]
    if view.model.loss.predicts_classes:
        shares = view.shares[node]
        has_outcome = not view.model.leaf_model.has_equations or bool(view.lefts[node])
        others = (-shares).argsort(kind="stable")[int(has_outcome) : _MOST_CLASSES]
        pairs = zip(others.tolist(), shares[others].tolist(), strict=True)
        words += [f"{view.class_names[index]} {share:.0%}" for index, share in pairs if share >= 0.005]
    return [*(short(line, 2 * _WIDTH) for line in words), size_words(view, node)]


def _label(lines: Iterable[str]) -> str:
    """The lines as a DOT label, escaped, since Graphviz reads backslashes and HTML entities even in strings."""
    text = "\n".join(map(printable, lines))
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n") + '"'
