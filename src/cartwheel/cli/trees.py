"""What the commands that give a tree share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cartwheel.tree.model import TreeModel

Full = Annotated[bool, typer.Option("--full", help="Print the whole tree, however large.")]
Target = Annotated[
    str | None, typer.Option("--target", metavar="COL", help="The column to predict.", show_default="the last")
]
Weights = Annotated[str | None, typer.Option("--weights", metavar="COL", help="A column of row weights.")]

_MOST_LEAVES = 20
_MOST_EQUATIONS = 8
_MOST_LEVELS = 6


def tree_blocks(model: "TreeModel", full: bool) -> list[str]:
    """The rules: for a large tree, its top and how to see the rest."""
    from cartwheel.render.rules import rules

    if full:
        return [rules(model)]
    most = _MOST_LEAVES if model.tree.terms is None else _MOST_EQUATIONS
    nodes = model.tree.nodes
    is_cut = len(model.tree.leaves) > most or (nodes["level_stop"] - nodes["level_start"]).max() > _MOST_LEVELS
    rest = "… marks what is left out here. To see it all, add --full, or run: cartwheel export MODEL --format rules"
    return [rules(model, max_leaves=most, max_levels=_MOST_LEVELS), rest * bool(is_cut)]


def tree_summary(model: "TreeModel") -> dict[str, Any]:
    from cartwheel.render.rules import rules

    return {
        "kind": model.settings.kind,
        "target": model.target,
        "columns": model.schema.names,
        "training_rows": int(model.tree.nodes["count"][0]),
        "leaves": len(model.tree.leaves),
        "depth": model.tree.depth,
        "importances": dict(zip(model.schema.names, model.importances.tolist(), strict=True)),
        "rules": rules(model),
    }
