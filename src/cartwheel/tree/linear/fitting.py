"""The whole fit of a model tree: regressors, growth or a given structure, pruning by evidence, and equations."""

from typing import Any

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Mask
from cartwheel.data.binning import bins_of, sample_columns
from cartwheel.data.blocks import Blocks, LocalBlocks
from cartwheel.data.encoding import chosen_indices
from cartwheel.data.schema import Schema
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.kernels.linear.vectors import FIRST_TERM
from cartwheel.notes import Note
from cartwheel.tree.growth import grow
from cartwheel.tree.linear import row_sums
from cartwheel.tree.linear.equations import with_equations
from cartwheel.tree.linear.evidence import supported_splits
from cartwheel.tree.linear.growth import LinearGrower
from cartwheel.tree.linear.history import FitHistory
from cartwheel.tree.linear.node_fits import NodeFitter
from cartwheel.tree.linear.regressors import design_rows
from cartwheel.tree.linear.row_sums import GroupedRows, NodeSplits
from cartwheel.tree.linear.splitters import Splitter
from cartwheel.tree.linear.splitters.exhaustive import ExhaustiveSplitter
from cartwheel.tree.linear.splitters.screened import ScreenedSplitter
from cartwheel.tree.nodes import Tree
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

_BINS = 512
# Rough bins will do, since they only say where to look for a threshold.
_ROWS_PER_SAMPLED, _FEWEST_SAMPLED, _MOST_SAMPLED = 16, 8_000, 100_000
_WIDE = 64
# The moment matrices of one depth's nodes must fit in so many bytes, which sets a least size for a node to be split.
_BYTES_PER_DEPTH = 1 << 28


def grow_model_tree(training: Training, settings: TreeSettings) -> tuple[Tree, list[Note]]:
    """The tree, pruned by evidence if it is to choose its size, and a note for each limit that it met."""
    schema, params = training.schema, settings.split_params(training.row_count)
    features = np.flatnonzero(_chosen("split_features", settings.split_features, schema))
    grouped, history = _start(training, settings)
    fitter, regressors = history.fitter, history.fitter.regressors
    notes = list(regressors.notes)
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
        tree = grow(LinearGrower(grouped, history, splitter, params), settings.max_leaf_nodes)
    if settings.chooses_size:
        evidence = history.evidence[tree.nodes["serial"][tree.nodes["left"]]]
        tree = tree.keeping(supported_splits(tree, evidence, within_one_error=settings.pruning == "1se"))
    return with_equations(tree, history.final_fits(tree.nodes["serial"]), regressors, training, settings), notes


def fit_equations(structure: Tree, training: Training, settings: TreeSettings) -> Tree:
    """A tree, numbered breadth first and with training rows in every leaf, with an equation fitted at each node."""
    grouped, history = _start(training, settings)
    fitter, newest = history.fitter, np.arange(1)
    while len(indices := np.flatnonzero(structure.is_split[newest])):
        splits = NodeSplits(indices, structure.nodes[newest[indices]], structure.levels)
        grouped = grouped.map(row_sums.children, splits)
        moments, counts = grouped.reduce(row_sums.moments_of, fitter.regressors.width)
        parents, features = history.newest.take(indices.repeat(2)), splits.nodes["feature"].repeat(2)
        # These rows did not pick the splits, so there is no selection bias to take back.
        certain = np.full(len(indices), np.inf)
        history.add(fitter.children(parents, moments, counts, features), list(moments), newest[indices], certain)
        newest = history.first_newest + np.arange(len(counts))
    fits = history.final_fits(np.arange(len(structure)))
    return with_equations(structure, fits, fitter.regressors, training, settings)


def _start(training: Training, settings: TreeSettings) -> tuple[Blocks[GroupedRows], FitHistory]:
    """The rows in terms of regressors, all in the root, and the root's fit."""
    schema, row_count, blocks, threads = training.schema, training.row_count, training.blocks, training.threads
    if settings.splitter == "exhaustive":
        if training.rows is None:
            raise CartwheelError('splitter="exhaustive" needs all rows in this process. Use the default splitter.')
        blocks = LocalBlocks([training.rows], threads)
    in_equations = _chosen("linear_features", settings.linear_features, schema)
    with progress.stage("Preparing", 0, 0.1):
        sampled = min(max(row_count // _ROWS_PER_SAMPLED, _FEWEST_SAMPLED), _MOST_SAMPLED)
        sample = sample_columns(blocks, schema, row_count, settings.max_bins, sampled)
        bins = bins_of(sample, schema, settings.max_bins or _BINS, threads, settings.split_point == "midpoint")
        regressors, designed = design_rows(blocks, bins, row_count, in_equations)
        grouped = designed.map(row_sums.in_root)
        moments, counts = grouped.reduce(row_sums.moments_of, regressors.width)
    # With one block of rows and many regressors, the work is in the nodes' algebra, so the threads share that.
    one_block = isinstance(blocks, LocalBlocks) and len(blocks.blocks) == 1
    spare = threads if one_block and regressors.width >= _WIDE else Threads(1)
    return grouped, FitHistory(NodeFitter(regressors, settings), spare, moments, counts)


def _chosen(setting: str, value: Any, schema: Schema) -> Mask:
    chosen = np.full(len(schema), value is None)
    chosen[sorted(chosen_indices(setting, value, schema.names))] = True
    return chosen
