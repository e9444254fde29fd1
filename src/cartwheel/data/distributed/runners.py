"""Where Dask's tasks run: on the current client's cluster or, with no client, on this process's threads."""

import itertools
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import dask
import dask.threaded
from dask.core import flatten
from dask.task_spec import DataNode

_PRIORITIES = itertools.count(1)


class Runner(Protocol):
    """Runs task graphs. A handle, such as a future, refers to a result and can be an argument of later tasks."""

    def start(self, graph: dict[Any, Any], keys: list[Any]) -> list[Any]:
        """A handle for each key."""

    def chunks(self, arrays: list[Any]) -> list[list[Any]]:
        """Handles for the chunks of each Dask array. What the arrays share is computed once."""

    def values(self, handles: Sequence[Any]) -> list[Any]: ...


def current_runner() -> Runner:
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return OnCluster(sys.modules["distributed"].get_client())
    return OnThreads()


class OnCluster(NamedTuple):
    client: Any

    def start(self, graph: dict[Any, Any], keys: list[Any]) -> list[Any]:
        # Dask's advice on a large graph is to scatter, which would lose the lineage.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            # Later work goes first, so that a block is used, and freed, before more partitions are read.
            return self.client.get(graph, keys, sync=False, priority=next(_PRIORITIES))

    def chunks(self, arrays: list[Any]) -> list[list[Any]]:
        persisted = self.client.persist(arrays)
        return [sorted(self.client.futures_of(table), key=lambda future: future.key[1:]) for table in persisted]

    def values(self, handles: Sequence[Any]) -> list[Any]:
        return self.client.gather(list(handles), direct=self.client.cluster is not None)


class OnThreads:
    def start(self, graph: dict[Any, Any], keys: list[Any]) -> list[Any]:
        return [DataNode(None, value) for value in dask.threaded.get(graph, keys)]

    def chunks(self, arrays: list[Any]) -> list[list[Any]]:
        return [
            self.start(dict(table.__dask_graph__()), list(flatten(table.__dask_keys__())))
            for table in dask.persist(*arrays)
        ]

    def values(self, handles: Sequence[Any]) -> list[Any]:
        return [handle.value for handle in handles]
