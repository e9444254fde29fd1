"""The whole fit of a model tree: regressors, growth or a given structure, pruning by evidence, and equations."""

from typing import Any

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Mask
from cartwheel.data.binning import bins_of, sample_columns
from cartwheel.data.blocks import Blocks, LocalBlocks
from cartwheel.data.encoding import chosen_indices
from cartwheel.data.limits import refuse_past
from cartwheel.data.schema import Schema
from cartwheel.data.targets import target_subject
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.kernels.linear.vectors import FIRST_TERM
from cartwheel.kernels.records import LEAF, NODE
from cartwheel.kernels.tree.criteria import SplitParams
from cartwheel.notes import Note
from cartwheel.tree.cart.refitting import fit_constants
from cartwheel.tree.growth import grow
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.equations import with_equations
from cartwheel.tree.linear.evidence import supported_splits
from cartwheel.tree.linear.growth import LinearGrower
from cartwheel.tree.linear.history import FitHistory
from cartwheel.tree.linear.newton import Scale, fit_root
from cartwheel.tree.linear.newton_growth import NewtonGrower
from cartwheel.tree.linear.node_fits import NodeFitter
from cartwheel.tree.linear.regressors import design_rows
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits
from cartwheel.tree.linear.splitters import Splitter
from cartwheel.tree.linear.splitters.exhaustive import ExhaustiveSplitter
from cartwheel.tree.linear.splitters.screened import ScreenedSplitter
from cartwheel.tree.monotony import monotonic_signs
from cartwheel.tree.nodes import NO_LEVELS, Tree
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training, class_totals

MOST_LOGISTIC_CLASSES = 50  # each has an equation in every leaf
_BINS = 512
# Rough bins will do, since they only say where to look for a threshold.
_ROWS_PER_SAMPLED, _FEWEST_SAMPLED, _MOST_SAMPLED = 16, 8_000, 100_000
_WIDE = 64
# The moment matrices of one depth's nodes must fit in so many bytes, which sets a least size for a node to be split.
_BYTES_PER_DEPTH = 1 << 28


def grow_model_tree(training: Training, settings: TreeSettings) -> tuple[Tree, list[Note]]:
    """The tree, pruned by evidence if it is to choose its size, and a note for each limit that it met."""
    schema, params = training.schema, settings.split_params(training.row_count)
    grouped, fitter = _start(training, settings)
    # Equations could cross at a split, so a monotone column acts through its terms alone.
    may_split = _chosen("split_features", settings.split_features, schema)
    features = np.flatnonzero(may_split & (monotonic_signs(settings.monotonic_cst, training) == 0))
    regressors, notes = fitter.regressors, list(fitter.regressors.notes)
    splitter: Splitter | None = None
    if len(features) and settings.splitter == "exhaustive":
        splitter = ExhaustiveSplitter(fitter, features, params.min_leaf, training.threads)
    elif len(features):
        has_missing = np.array([column.has_missing for column in schema.columns])
        splitter = ScreenedSplitter(fitter, features, has_missing, params.min_leaf)
        if (least := training.row_count * 16 * regressors.width**2 // _BYTES_PER_DEPTH) > params.min_split:
            params = params._replace(min_split=least)
            if regressors.width >= _WIDE:
                reason = f"To save memory with {len(regressors) - FIRST_TERM:,} possible terms"
                notes.append(Note(f"{reason}, no node of under {least:,} rows was split."))
    with progress.stage("Growing", 0.1, 0.9):
        tree = grow(grower := _grower(grouped, fitter, splitter, params, training), settings.max_leaf_nodes)
    if settings.chooses_size:
        evidence = grower.histories[0].evidence[tree.nodes["serial"][tree.nodes["left"]]]
        tree = tree.keeping(supported_splits(tree, evidence, within_one_error=settings.pruning == "1se"))
    fits = [history.final_fits(tree.nodes["serial"]) for history in grower.histories]
    if fitter.knows_noise:  # the nodes' weights and means are those of working rows
        tree = fit_constants(tree, training, settings)
    return with_equations(tree, fits, regressors, training, settings), notes


def fit_equations(structure: Tree, training: Training, settings: TreeSettings) -> Tree:
    """A tree from `fit_constants`, with equations fitted at each node."""
    grouped, fitter = _start(training, settings)
    grower, newest = _grower(grouped, fitter, None, settings.split_params(training.row_count), training), np.arange(1)
    while len(indices := np.flatnonzero(structure.is_split[newest])):
        grower.add_given(NodeSplits(indices, structure.nodes[newest[indices]], structure.levels), newest[indices])
        newest = newest[-1] + 1 + np.arange(2 * len(indices))
    fits = [history.final_fits(np.arange(len(structure))) for history in grower.histories]
    return with_equations(structure, fits, fitter.regressors, training, settings)


def _start(training: Training, settings: TreeSettings) -> tuple[Blocks[GroupedRows], NodeFitter]:
    """The rows in terms of regressors, all in the root. Only least squares has them weighted already."""
    schema, row_count, blocks, threads = training.schema, training.row_count, training.blocks, training.threads
    if settings.splitter == "exhaustive":
        if training.rows is None:
            raise CartwheelError('splitter="exhaustive" needs all rows in this process. Use the default splitter.')
        blocks = LocalBlocks([training.rows], threads)
    if settings.loss.predicts_classes:
        _check_classes(training)
    in_equations = _chosen("linear_features", settings.linear_features, schema)
    with progress.stage("Preparing", 0, 0.1):
        sampled = min(max(row_count // _ROWS_PER_SAMPLED, _FEWEST_SAMPLED), _MOST_SAMPLED)
        sample = sample_columns(blocks, schema, row_count, settings.max_bins, sampled)
        bins = bins_of(sample, schema, settings.max_bins or _BINS, threads, settings.split_point == "midpoint")
        regressors, designed = design_rows(blocks, bins, row_count, in_equations, settings.loss)
    fitter = NodeFitter(regressors, settings, monotonic_signs(settings.monotonic_cst, training))
    return designed.map(row_sums.in_root), fitter


def _grower(
    grouped: Blocks[GroupedRows], fitter: NodeFitter, splitter: Splitter | None, params: SplitParams, training: Training
) -> LinearGrower:
    """The one for the loss, with its root fitted."""
    regressors, loss = fitter.regressors, fitter.settings.loss
    # With one block of rows and many regressors, the work is in the nodes' algebra, so the threads share that.
    one_block = isinstance(grouped, LocalBlocks) and len(grouped.blocks) == 1
    spare = training.threads if one_block and regressors.width >= _WIDE else Threads(1)
    if loss.is_least_squares:
        moments, counts = grouped.reduce(row_sums.moments_of, regressors.width)
        return LinearGrower(grouped, FitHistory(fitter, spare, fitter.root(moments, counts), moments), splitter, params)
    stump = np.zeros(1, NODE)
    stump["feature"] = LEAF
    constant = loss.linked(fit_constants(Tree(stump, np.zeros((1, 1)), NO_LEVELS), training, fitter.settings).values)
    scale = Scale(loss, regressors.mean_weight, 1.0)
    root, scale = fit_root(grouped, fitter, scale, constant[0])
    histories = [FitHistory(fitter, spare, *pair) for pair in zip(root.fits, root.moments, strict=True)]
    return NewtonGrower(grouped, root, scale, histories, splitter, params)


def _check_classes(training: Training) -> None:
    subject = target_subject(training.target)
    refuse_past(MOST_LOGISTIC_CLASSES, len(training.classes), subject, "classes", "Use a classification tree.")
    if np.count_nonzero(class_totals(training)) < 2:
        raise CartwheelError(f"{subject} has only one class, and a logistic equation needs at least two.")


def _chosen(setting: str, value: Any, schema: Schema) -> Mask:
    chosen = np.full(len(schema), value is None)
    chosen[sorted(chosen_indices(setting, value, schema.names))] = True
    return chosen
