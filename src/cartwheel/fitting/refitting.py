"""A model's splits, with all its other numbers fitted anew to any rows."""

from dataclasses import replace

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.data.blocks import Rows
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError
from cartwheel.fitting.trees import TreeFit, model_of, weighted_rows
from cartwheel.tree.cart.refitting import fit_constants
from cartwheel.tree.linear.fitting import fit_equations
from cartwheel.tree.model import TreeModel
from cartwheel.tree.monotony import monotone_params, monotone_splits
from cartwheel.tree.nodes import Tree
from cartwheel.tree.pruning import pruning_path, with_alphas
from cartwheel.tree.routing import leaves_of
from cartwheel.tree.training import Training


def refit_tree(model: TreeModel, training: Training) -> TreeFit:
    """`training` has the model's columns. A split that sends all its rows one way becomes a leaf."""
    training, class_weights, fences = weighted_rows(training, settings := model.settings)
    structure = _recoded(model.tree, model.schema, training.schema)
    counts = structure.summed_up(training.blocks.reduce(_leaf_counts, structure))
    lefts = structure.nodes["left"]
    tree = fit_constants(structure.keeping((counts[lefts] > 0) & (counts[lefts] < counts)), training, settings)
    if settings.leaf_model.has_equations:
        tree = fit_equations(tree, training, settings)
    else:
        tree = tree.keeping(monotone_splits(tree, monotone_params(training, settings)))
    refitted = model_of(tree := with_alphas(tree), pruning_path(tree), training, settings, class_weights)
    if model.decision is not None and np.array_equal(model.classes, training.classes):
        refitted = replace(refitted, decision=model.decision)
    return TreeFit(refitted, refitted, fences, [])


def _recoded(tree: Tree, old: Schema, new: Schema) -> Tree:
    """The same splits on the codes of other rows' levels. Levels that those rows lack are left out."""
    nodes, levels = tree.nodes.copy(), list[int]()
    for node in tree.splits.tolist():
        before, after = (schema[nodes["feature"][node]] for schema in (old, new))
        if before.kind != after.kind:
            raise CartwheelError(f"Column {before.name!r} was of the kind {before.kind}, but now is {after.kind}.")
        names = [before.levels[code] for code in tree.left_levels(node).tolist()]
        codes = [after.codes[name] for name in names if name in after.codes]
        nodes["level_start"][node], nodes["level_stop"][node] = len(levels), len(levels) + len(codes)
        levels += codes
        if names and not codes:  # all rows go right
            nodes["threshold"][node], nodes["missing_left"][node] = -np.inf, False
    return replace(tree, nodes=nodes, levels=np.array(levels, np.int32))


def _leaf_counts(rows: Rows, tree: Tree) -> Integers:
    return np.bincount(leaves_of(tree, rows.matrix), minlength=len(tree))
