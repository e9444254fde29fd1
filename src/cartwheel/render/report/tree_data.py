"""A tree as the plain data that static/tree.js shows."""

import math
from typing import Any

import numpy as np

from cartwheel.arrays import Integers, Mask
from cartwheel.evaluation.node_errors import NodeLosses
from cartwheel.render.view.captions import branch_words
from cartwheel.render.view.colours import ClassColours, hex_colours, shades_at, tint
from cartwheel.render.view.conditions import Condition
from cartwheel.render.view.equations import Equation
from cartwheel.render.view.tree import TreeView
from cartwheel.render.words import capitalised, counted, exact, percent, printable, rounded
from cartwheel.tree.losses import Impurity
from cartwheel.tree.pruning import splits_by_strength

_LABEL_LENGTH, _LEVELS_IN_A_RULE = 26, 40
_MOST_SHARES = 8
_TONES = hex_colours(tint(shades_at(np.arange(30) / 30), 0.52))  # light enough to write on


def tree_data(
    view: TreeView,
    splits: Mask,
    held_out: NodeLosses | None = None,
    keys: Integers | None = None,
    origin: str = "held-out",
) -> dict[str, Any]:
    """JSON data of the nodes that `splits` reach, parents first. `keys`, if given, replace their numbers.

    `origin` is what to call the rows of `held_out`.
    """
    model, tree = view.model, view.model.tree
    order = view.walk(splits)
    keys = np.arange(len(tree)) if keys is None else keys
    ranks = np.zeros(len(tree), int)
    ranks[splits_by_strength(tree)] = np.arange(len(tree) // 2)
    training, leaf_counts = NodeLosses.in_training(model), view.leaf_counts
    lowest, highest = (order[index] for index in (tree.values[order, 0].argmin(), tree.values[order, 0].argmax()))
    low, span = tree.values[lowest, 0], tree.values[highest, 0] - tree.values[lowest, 0]

    nodes, conditions = [], dict(zip(order[1:], view.conditions(order[1:]), strict=True))
    for node, path in zip(order, view.paths(order), strict=True):
        item = {"id": node, "key": int(keys[node]), "leaves": leaf_counts[node], "outcome": view.outcome(node)}
        item |= _errors(training, node)
        if node:
            condition = conditions[node]
            item["parent"] = int(keys[view.parents[node]])
            item["test"] = _branch_label(condition)
            item["condition"] = next(part for part in path if part.column is condition.column).words(_LEVELS_IN_A_RULE)
        if view.lefts[node]:
            item |= {"column": printable(model.schema[tree.nodes["feature"][node]].name), "rank": int(ranks[node])}
        if view.model.loss.predicts_classes:
            shares, code = view.shares[node], view.class_of(node)
            item |= {"code": code, "share": percent(shares.item(code))}
            largest = np.argsort(-shares, kind="stable")[:_MOST_SHARES].tolist()
            item["shares"] = [(index, round(shares.item(index), 4)) for index in largest if shares[index]]
        else:
            item["tone"] = round((len(_TONES) - 1) * ((tree.values[node, 0] - low) / span if span else 0.4))
        if equations := view.equations(node):
            item["equations"] = list(map(_equation, equations))
        if held_out is not None:
            item["held"] = _errors(held_out, node)
        nodes.append(item)
    return {
        "target": printable(model.target),
        "classes": named_colours(ClassColours(view.class_names, view.shares[0]))
        if view.model.loss.predicts_classes
        else [],
        "tones": _TONES,
        "range": [view.outcome(lowest), view.outcome(highest)],
        "errorName": capitalised(model.loss.error_name),
        "heldName": capitalised(origin),
        "nodes": nodes,
    }


def named_colours(groups: ClassColours) -> list[dict[str, str]]:
    pairs = zip(groups.names, hex_colours(groups.colours), strict=False)
    return [{"name": name, "colour": colour} for name, colour in pairs]


def error_text(error: float, classifies: bool) -> str:
    return "-" if math.isnan(error) else f"{error:.1%}" if classifies else rounded(error)


def _branch_label(condition: Condition) -> str:
    """A branch's short label: its condition without the column's name, and with as many levels as fit."""
    name = f"{printable(condition.column.name)} "
    for most in range(min(len(condition.levels), 8) + 1, 0, -1):
        if len(label := branch_words(condition, most).removeprefix(name)) <= _LABEL_LENGTH:
            break
    return label


def _errors(losses: NodeLosses, node: int) -> dict[str, Any]:
    classifies = isinstance(losses.model.loss, Impurity)
    return {
        "rows": losses.counts.item(node),
        "error": error_text(losses.as_leaves.item(node), classifies),
        "errorBelow": error_text(losses.as_branches.item(node), classifies),
    }


def _equation(equation: Equation) -> dict[str, Any]:
    brief = " ".join(equation.parts(lambda number: rounded(number, 3))).replace(" * ", " ")
    return {
        "brief": brief if len(brief) <= 20 else counted(len(equation.terms), "term"),
        "subject": equation.subject,
        "intercept": exact(equation.intercept),
        "terms": equation.cells(),
        "limits": equation.limits,
        "fills": equation.fills,
    }
