"""What the commands that give a tree share."""

from functools import partial
from typing import TYPE_CHECKING, Any

from cartwheel.cli.options import option, together
from cartwheel.errors import CartwheelError

if TYPE_CHECKING:
    from cartwheel.tree.model import TreeModel

shaping = partial(option, section="Shaping the tree")

max_leaves = shaping("--max-leaves", "--max-leaf-nodes", "max_leaf_nodes", type=int, help="The most leaves.")
textbook_options = together(
    shaping("--textbook", is_flag=True, help="The classic algorithm, on all rows, unpruned."),
    shaping("--tol-s", type=float, metavar="S", help="With --textbook: the least drop in error. By default, 1."),
    shaping("--tol-n", type=int, help="With --textbook: the fewest rows in a leaf. By default, 4."),
)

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
    """The rules as blocks of text: for a large tree, its top and how to see the rest."""
    from cartwheel.render.text.rules import rules

    if full:
        return [rules(model)]
    most = _MOST_EQUATIONS if model.leaf_model.has_equations else _MOST_LEAVES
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
