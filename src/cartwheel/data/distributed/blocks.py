"""`Blocks` as Dask futures.

Every block is the result of a task, never scattered data, so the scheduler can make a lost one again.
Tasks are pure, and merge in an order that the blocks' indices alone decide: the result is the same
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
TaskGraph = dict[Any, Any]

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
    def from_calls(
        cls, runner: Runner, function: Callable[..., Result], inputs: Sequence[Sequence[Any]], *args: Any
    ) -> "DaskBlocks[Result]":
        """A block `function(*own, *args)` for each `own` of the inputs, in which a future stands for its value."""
        graph: TaskGraph = {}
        return DaskBlocks(runner, runner.start(graph, _add_calls(graph, function, inputs, args)))

    def map(self, function: Callable[..., Result], *args: Any) -> "DaskBlocks[Result]":
        return self.from_calls(self.runner, function, self._one_input_each, *args)

    def reduce(
        self, function: Callable[..., Result], *args: Any, merge: Callable[[Result, Result], Result] = add
    ) -> Result:
        graph: TaskGraph = {}
        keys = _add_calls(graph, function, self._one_input_each, args)
        while len(keys) > 1:
            runs = [keys[start : start + _MERGED_AT_ONCE] for start in range(0, len(keys), _MERGED_AT_ONCE)]
            keys = _add_tasks(graph, _merged, [(merge, *map(TaskRef, run)) for run in runs])
        return self.runner.values(self.runner.start(graph, keys))[0]

    def each(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """`function(block, *args)` of every block, unmerged, in one round trip."""
        return self.map(function, *args).results()

    def results(self) -> list[Block]:
        return self.runner.values(self.futures)

    def regroup(self, split: Callable[..., Mapping[int, Result]], *args: Any) -> "DaskBlocks[list[Result]]":
        """A shuffle. `split(block, *args)` returns shards, by the index of the block that each should go to.

        Each new block is a list of the shards sent to it, in the order of their sources. Shards move in stages,
        one for each digit of their destination, so that tasks grow little faster than blocks.
        """
        graph: TaskGraph = {}
        stages = max(1, math.ceil(math.log(len(self), _MOST_SOURCES)))
        base = math.ceil(len(self) ** (1 / stages))
        keys = _add_calls(
            graph, _addressed, [(future, index) for index, future in enumerate(self.futures)], (split, args)
        )
        holders = dict(enumerate(keys))
        for unit in (base**stage for stage in range(stages)):
            routes = [(index, digit) for index in holders for digit in range(base)]
            parts = _add_tasks(graph, _bound_for, [(TaskRef(holders[index]), unit, base, to) for index, to in routes])
            arrivals: dict[int, list[Any]] = {}
            for (index, digit), part in zip(routes, parts, strict=True):
                arrivals.setdefault(index + (digit - index // unit % base) * unit, []).append(TaskRef(part))
            holders = dict(zip(arrivals, _add_tasks(graph, _pooled, list(arrivals.values())), strict=True))
        keys = _add_tasks(graph, _in_order, [(TaskRef(holders[index]),) for index in range(len(self))])
        return DaskBlocks(self.runner, self.runner.start(graph, keys))

    @property
    def _one_input_each(self) -> list[tuple[Any]]:
        return [(future,) for future in self.futures]


def _add_tasks(
    graph: TaskGraph, function: Callable[..., Any], inputs: Sequence[Sequence[Any]], name: str = ""
) -> list[Any]:
    name = f"{(name or function.__name__).strip('_')}-{uuid.uuid4().hex}"
    tasks = [Task((name, index), function, *own) for index, own in enumerate(inputs)]
    graph.update((task.key, task) for task in tasks)
    return [task.key for task in tasks]


def _add_calls(graph: TaskGraph, function: Any, inputs: Sequence[Sequence[Any]], args: tuple[Any, ...]) -> list[Any]:
    """Add a call for each input, and return the keys. `args` are pickled now, so the caller may then change them."""
    call: Any = cloudpickle.dumps((function, args))
    if len(call) > _MOST_INLINE_BYTES and len(inputs) > 1:
        key = f"arguments-{uuid.uuid4().hex}"
        graph[key], call = DataNode(key, call), TaskRef(key)
    return _add_tasks(graph, _called, [(call, *own) for own in inputs], getattr(function, "__name__", "call"))


@sizeof.register_lazy("polars")
def _count_polars_bytes() -> None:
    """Tell Dask the size of polars' objects, by which a worker decides when to spill."""
    import polars as pl

    sizeof.register((pl.DataFrame, pl.Series), lambda table: table.estimated_size())


def _called(call: bytes, *own: Any) -> Any:
    function, args = pickle.loads(call)
    return function(*own, *args)


def _merged(merge: Callable[[Any, Any], Any], first: Any, *rest: Any) -> Any:
    """The merged results. `merge` may change its first argument, so it gets a copy: Dask may reuse the original."""
    return reduce(merge, rest, first if merge is add or not rest else deepcopy(first))


Message = tuple[int, int, Any]  # destination, source, shard


def _addressed(block: Any, index: int, split: Callable[..., Mapping[int, Any]], args: tuple[Any, ...]) -> list[Message]:
    return [(to, index, shard) for to, shard in split(block, *args).items()]


def _bound_for(messages: list[Message], unit: int, base: int, digit: int) -> list[Message]:
    return [message for message in messages if message[0] // unit % base == digit]


def _pooled(*parts: list[Message]) -> list[Message]:
    return [message for part in parts for message in part]


def _in_order(messages: list[Message]) -> list[Any]:
    return [shard for _, _, shard in sorted(messages, key=lambda message: message[1])]
