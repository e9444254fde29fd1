"""What the commands that give a tree share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from cartwheel.errors import CartwheelError

if TYPE_CHECKING:
    from cartwheel.tree.model import TreeModel


def shaping(text: str, metavar: str | None = None, *names: str, default: str | bool = False) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Shaping the tree", show_default=default)


Textbook = Annotated[bool, shaping("The classic algorithm, on all rows, unpruned.", None, "--textbook")]
TolS = Annotated[float | None, shaping("With --textbook: the least drop in error.", "S", default="1")]
TolN = Annotated[int | None, shaping("With --textbook: the fewest rows in a leaf.", "N", default="4")]
Full = Annotated[bool, typer.Option("--full", help="Print the whole tree, however large.")]
Target = Annotated[
    str | None, typer.Option("--target", metavar="COL", help="The column to predict.", show_default="the last")
]
Weights = Annotated[str | None, typer.Option("--weights", metavar="COL", help="A column of row weights.")]

_MOST_LEAVES = 20
_MOST_EQUATIONS = 8
_MOST_LEVELS = 6


def preset(kind: str, textbook: bool, tol_s: float | None, tol_n: int | None) -> dict[str, Any]:
    """The parameters that --textbook stands for, if it is given."""
    from cartwheel.tree.settings import textbook_parameters

    if textbook:
        return textbook_parameters(1 if tol_s is None else tol_s, 4 if tol_n is None else tol_n, kind)
    if tol_s is not None or tol_n is not None:
        raise CartwheelError("--tol-s and --tol-n go with --textbook. Add it, or see --help for other limits.")
    return {}


def tree_blocks(model: "TreeModel", full: bool) -> list[str]:
    """The rules: for a large tree, its top and how to see the rest."""
    from cartwheel.render.text.rules import rules

    if full:
        return [rules(model)]
    most = _MOST_LEAVES if model.tree.terms is None else _MOST_EQUATIONS
    nodes = model.tree.nodes
    is_cut = len(model.tree.leaves) > most or (nodes["level_stop"] - nodes["level_start"]).max() > _MOST_LEVELS
    rest = "… marks what is left out here. To see it all, add --full, or run: cartwheel export MODEL --format rules"
    return [rules(model, max_leaves=most, max_levels=_MOST_LEVELS), rest * bool(is_cut)]


def tree_summary(model: "TreeModel") -> dict[str, Any]:
    from cartwheel.render.text.rules import rules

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
