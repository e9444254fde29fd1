"""`Blocks` as Dask futures.

Every block is the result of a task, never scattered data, so the scheduler can make a lost one again.
Tasks are pure, and merge in an order that the blocks' places alone decide: the result is the same
whichever workers do the work, and however often.
"""

import math
import pickle
import uuid
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

import cloudpickle
from dask.sizeof import sizeof
from dask.task_spec import DataNode, Task, TaskRef

from cartwheel.data.blocks import Blocks, add
from cartwheel.data.distributed.runners import Runner

Block = TypeVar("Block", covariant=True)
Result = TypeVar("Result")
Graph = dict[Any, Any]

_MERGED_AT_ONCE = 8  # a worker holds this many results together
_MOST_INLINE_BYTES = 1 << 18  # larger arguments go once to each worker, and not once with each task
_MOST_SOURCES = 16  # of a block, in one stage of regrouping


@dataclass(frozen=True, eq=False)
class DaskBlocks(Blocks[Block]):
    runner: Runner
    futures: Sequence[Any]

    def __len__(self) -> int:
        return len(self.futures)

    @classmethod
    def made(
        cls, runner: Runner, function: Callable[..., Result], inputs: Sequence[Sequence[Any]], *args: Any
    ) -> "DaskBlocks[Result]":
        """A block `function(*own, *args)` for each `own` of the inputs, in which a future stands for its value."""
        graph: Graph = {}
        return DaskBlocks(runner, runner.start(graph, _add_calls(graph, function, inputs, args)))

    def map(self, function: Callable[..., Result], *args: Any) -> "DaskBlocks[Result]":
        return self.made(self.runner, function, self._singly, *args)

    def reduce(
        self, function: Callable[..., Result], *args: Any, merge: Callable[[Result, Result], Result] = add
    ) -> Result:
        graph: Graph = {}
        keys = _add_calls(graph, function, self._singly, args)
        while len(keys) > 1:
            runs = [keys[start : start + _MERGED_AT_ONCE] for start in range(0, len(keys), _MERGED_AT_ONCE)]
            keys = _add_tasks(graph, _merged, [(merge, *map(TaskRef, run)) for run in runs])
        return self.runner.values(self.runner.start(graph, keys))[0]

    def each(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """`function(block, *args)` of every block, unmerged, in one round trip."""
        return self.map(function, *args).results()

    def results(self) -> list[Block]:
        return self.runner.values(self.futures)

    def regroup(self, deal: Callable[..., Mapping[int, Result]], *args: Any) -> "DaskBlocks[list[Result]]":
        """`deal(block, *args)` addresses pieces to the places of blocks. A new block lists its pieces, in order.

        Pieces move in stages, each of which settles one digit of their address, so that tasks grow
        little faster than blocks.
        """
        graph: Graph = {}
        stages = max(1, math.ceil(math.log(len(self), _MOST_SOURCES)))
        base = math.ceil(len(self) ** (1 / stages))
        keys = _add_calls(
            graph, _addressed, [(future, place) for place, future in enumerate(self.futures)], (deal, args)
        )
        holders = dict(enumerate(keys))
        for unit in (base**stage for stage in range(stages)):
            routes = [(place, digit) for place in holders for digit in range(base)]
            parts = _add_tasks(graph, _bound_for, [(TaskRef(holders[place]), unit, base, to) for place, to in routes])
            arrivals: dict[int, list[Any]] = {}
            for (place, digit), part in zip(routes, parts, strict=True):
                arrivals.setdefault(place + (digit - place // unit % base) * unit, []).append(TaskRef(part))
            holders = dict(zip(arrivals, _add_tasks(graph, _pooled, list(arrivals.values())), strict=True))
        keys = _add_tasks(graph, _in_order, [(TaskRef(holders[place]),) for place in range(len(self))])
        return DaskBlocks(self.runner, self.runner.start(graph, keys))

    @property
    def _singly(self) -> list[tuple[Any]]:
        return [(future,) for future in self.futures]


def _add_tasks(
    graph: Graph, function: Callable[..., Any], inputs: Sequence[Sequence[Any]], name: str = ""
) -> list[Any]:
    name = f"{(name or function.__name__).strip('_')}-{uuid.uuid4().hex}"
    tasks = [Task((name, place), function, *own) for place, own in enumerate(inputs)]
    graph.update((task.key, task) for task in tasks)
    return [task.key for task in tasks]


def _add_calls(graph: Graph, function: Any, inputs: Sequence[Sequence[Any]], args: tuple[Any, ...]) -> list[Any]:
    """The arguments are pickled now, so the caller may change them, and the scheduler never opens them."""
    call: Any = cloudpickle.dumps((function, args))
    if len(call) > _MOST_INLINE_BYTES and len(inputs) > 1:
        key = f"arguments-{uuid.uuid4().hex}"
        graph[key], call = DataNode(key, call), TaskRef(key)
    return _add_tasks(graph, _called, [(call, *own) for own in inputs], getattr(function, "__name__", "call"))


@sizeof.register_lazy("polars")
def _count_polars_bytes() -> None:
    """A worker spills by these sizes."""
    import polars as pl

    sizeof.register((pl.DataFrame, pl.Series), lambda table: table.estimated_size())


def _called(call: bytes, *own: Any) -> Any:
    function, args = pickle.loads(call)
    return function(*own, *args)


def _merged(merge: Callable[[Any, Any], Any], first: Any, *rest: Any) -> Any:
    """`merge` may work in its first argument, which is a result that Dask could hand out again."""
    return reduce(merge, rest, first if merge is add or not rest else deepcopy(first))


Parcel = tuple[int, int, Any]  # to, from, and a piece


def _addressed(block: Any, place: int, deal: Callable[..., Mapping[int, Any]], args: tuple[Any, ...]) -> list[Parcel]:
    return [(to, place, piece) for to, piece in deal(block, *args).items()]


def _bound_for(parcels: list[Parcel], unit: int, base: int, digit: int) -> list[Parcel]:
    return [parcel for parcel in parcels if parcel[0] // unit % base == digit]


def _pooled(*parts: list[Parcel]) -> list[Parcel]:
    return [parcel for part in parts for parcel in part]


def _in_order(parcels: list[Parcel]) -> list[Any]:
    return [piece for _, _, piece in sorted(parcels, key=lambda parcel: parcel[1])]
