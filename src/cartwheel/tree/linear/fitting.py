"""The whole fit of a model tree: regressors, growth, pruning by evidence, and equations."""

from typing import Any

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Mask
from cartwheel.data.binning import bins_of, sample_columns
from cartwheel.data.blocks import Blocks, LocalBlocks, Rows
from cartwheel.data.encoding import chosen_places
from cartwheel.data.schema import Schema
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.tree.growth import grow
from cartwheel.tree.linear.equations import with_equations
from cartwheel.tree.linear.evidence import pruned_by_evidence
from cartwheel.tree.linear.growth import LinearSearch
from cartwheel.tree.linear.node_fits import Fitter
from cartwheel.tree.linear.regressors import design_rows
from cartwheel.tree.linear.row_sums import first_level
from cartwheel.tree.linear.splits import Splitter
from cartwheel.tree.linear.splits.exhaustive import ExhaustiveSplitter
from cartwheel.tree.linear.splits.trials import ScreenedSplitter
from cartwheel.tree.nodes import Tree
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training

_BINS = 512
# Rough bins will do, since they only say where to look for a threshold.
_ROWS_PER_SAMPLED, _FEWEST_SAMPLED, _MOST_SAMPLED = 16, 8_000, 100_000
_WIDE = 64
# The moment matrices of a level's nodes must fit in so many bytes, which sets a least size for a node to be split.
_LEVEL_BYTES = 1 << 28


def grow_model_tree(training: Training, settings: TreeSettings, threads: Threads) -> Tree:
    """The tree, pruned as `settings.pruning` asks unless `ccp_alpha` is to do that."""
    schema, row_count, blocks = training.schema, training.row_count, _blocks_for(training, settings, threads)
    features = np.flatnonzero(_chosen("split_features", settings.split_features, schema))
    in_equations = _chosen("linear_features", settings.linear_features, schema)
    with progress.stage("Preparing", 0, 0.1):
        sampled = min(max(row_count // _ROWS_PER_SAMPLED, _FEWEST_SAMPLED), _MOST_SAMPLED)
        sample = sample_columns(blocks, schema, row_count, settings.max_bins, sampled)
        bins = bins_of(sample, schema, settings.max_bins or _BINS, threads, settings.split_point == "midpoint")
        regressors, designed = design_rows(blocks, bins, row_count, in_equations)
    rule, fitter = settings.rule(row_count), Fitter(regressors, settings)
    splitter: Splitter | None = None
    if len(features) and settings.splitter == "exhaustive":
        splitter = ExhaustiveSplitter(fitter, features, rule.min_leaf, threads)
    elif len(features):
        has_missing = np.array([column.has_missing for column in schema.columns])
        splitter = ScreenedSplitter(fitter, features, has_missing, rule.min_leaf)
        rule = rule._replace(min_split=max(rule.min_split, row_count * 16 * regressors.width**2 // _LEVEL_BYTES))
    # With one block of rows and many regressors, the work is in the nodes' algebra, so the threads share that.
    one_block = isinstance(blocks, LocalBlocks) and len(blocks.blocks) == 1
    spare = threads if one_block and regressors.width >= _WIDE else Threads(1)
    with progress.stage("Growing", 0.1, 0.9):
        search = LinearSearch(designed.map(first_level), fitter, splitter, rule, len(features), spare)
        tree = grow(search, settings.max_leaf_nodes)
    if settings.pruning is not None and not settings.ccp_alpha:
        tree = pruned_by_evidence(tree, search.evidence(tree), settings.pruning == "1se")
    return with_equations(tree, search.short_fits(tree), regressors, blocks, schema, settings)


def _blocks_for(training: Training, settings: TreeSettings, threads: Threads) -> Blocks[Rows]:
    if settings.splitter != "exhaustive":
        return training.blocks
    if training.rows is None:
        raise CartwheelError('splitter="exhaustive" needs all rows in this process. Use the default splitter.')
    return LocalBlocks([training.rows], threads)


def _chosen(setting: str, value: Any, schema: Schema) -> Mask:
    chosen = np.full(len(schema), value is None)
    chosen[sorted(chosen_places(setting, value, schema.names))] = True
    return chosen
