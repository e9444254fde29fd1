"""Tables cut into partitions, and ways to compare and to disturb fits."""

import os
import signal
from contextlib import contextmanager
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np

from cartwheel import progress
from tests.tree.tables import awkward_table, splits_of


def cut(table, *places):
    """A pandas table or an array, in partitions that end at the given rows and hold just what the slices do."""
    spans = [slice(*ends) for ends in pairwise([0, *places, len(table)])]
    if isinstance(table, np.ndarray):
        return da.from_array(table, chunks=(tuple(span.stop - span.start for span in spans), *table.shape[1:]))
    return of_parts([table.iloc[span] for span in spans])


def of_parts(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            lambda place: parts[place], range(len(parts)), meta=parts[0].iloc[:0], enforce_metadata=False
        )


def evenly(table, count):
    return cut(table, *(len(table) * place // count for place in range(1, count)))


def awkward_frame(row_count, class_count=0):
    """Sorted by the target, with a level that only the last rows have, and weights of which some are zero."""
    table, y, weight = awkward_table(2, row_count, class_count)
    frame = table.to_pandas().assign(y=y, weight=weight * (weight > 0.1)).sort_values("y", ignore_index=True)
    frame.loc[row_count - 40 :, "other"] = "late"
    if class_count:
        frame["y"] = frame["y"].map("class {:.0f}".format)
    return frame.drop(columns=["y", "weight"]), frame["y"], frame["weight"]


def assert_same_tree(on_dask, local):
    assert on_dask.model_.schema == local.model_.schema
    assert splits_of(on_dask) == splits_of(local)
    np.testing.assert_allclose(on_dask.model_.tree.values, local.model_.tree.values, atol=1e-9)
    for field in ("cost", "weight", "depth", "seen_low", "seen_high"):
        np.testing.assert_allclose(*(tree.model_.tree.nodes[field] for tree in (on_dask, local)), atol=1e-7)


@contextmanager
def losing_a_worker(client, label, at_report):
    """Kill the worker that holds the most, at some report of progress in a stage of the fit."""
    pids, reports = client.run(os.getpid), []

    def listen(stage, _):
        reports.extend([stage] * (stage == label))
        if stage == label and len(reports) == at_report:
            address, held = max(client.has_what().items(), key=lambda item: len(item[1]))
            assert held
            os.kill(pids[address], signal.SIGKILL)

    with progress.listening(listen):
        yield
    assert len(reports) > at_report
