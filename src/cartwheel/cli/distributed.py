"""The options that send a command's work to a Dask cluster."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from cartwheel.cli.options import option
from cartwheel.cli.output import note
from cartwheel.errors import CartwheelError, import_extra, require_integer
from cartwheel.files.signals import unwinding_on_termination

if TYPE_CHECKING:
    from cartwheel.workflows.predicting import Predictions

_MOST_WORKERS = 1_024

_on_dask = functools.partial(option, section="Tables larger than memory")


def distributes(function: Callable[..., None]) -> Callable[..., None]:
    """Run a command with the cluster that its options name, and tell it whether it is `distributed`."""

    @_on_dask("--workers", type=int, help="Start N Dask workers on this machine, which spill to disk.")
    @_on_dask(
        "--scheduler", metavar="ADDRESS", help="Use a Dask cluster whose workers see the files at the same paths."
    )
    @functools.wraps(function)
    def with_cluster(workers: int | None, scheduler: str | None, **values: Any) -> None:
        if workers is None and scheduler is None:
            function(distributed=False, **values)
        else:
            with unwinding_on_termination(), _cluster(workers, scheduler):
                function(distributed=True, **values)

    return with_cluster


@contextmanager
def _cluster(workers: int | None, scheduler: str | None) -> Iterator[None]:
    if workers is not None and scheduler is not None:
        raise CartwheelError("Give --workers to start a cluster, or --scheduler to use one, but not both.")
    if workers is not None:
        require_integer("--workers", workers, 1, _MOST_WORKERS)
    dask = import_extra("distributed", "dask")
    from cartwheel.data.distributed.connections import connected, local_cluster

    with ExitStack() as stack:
        client = stack.enter_context(
            connected(scheduler if workers is None else stack.enter_context(local_cluster(workers)))
        )
        if not client.nthreads():
            note(f"Waiting for a worker to join {scheduler}.")
        try:
            yield
        except dask.KilledWorker:
            raise CartwheelError(
                "Workers died again and again on one partition of the table, most likely for lack of memory.\n"
                "Give each worker more (as fewer --workers do), or cut zipped files into smaller ones."
            ) from None


def predictions_kind(distributed: bool) -> type["Predictions"]:
    if distributed:
        from cartwheel.workflows.distributed.predicting import DistributedPredictions

        return DistributedPredictions
    from cartwheel.workflows.predicting import Predictions

    return Predictions


def write_predictions(predictions: "Predictions", output: str | None) -> None:
    from cartwheel.files.writing.tables import write_table

    if output is None or not (output.endswith(("/", os.sep)) or os.path.isdir(os.path.expanduser(output))):
        write_table(predictions, output)
    elif hasattr(predictions, "write_parts"):
        predictions.write_parts(output)
    else:
        raise CartwheelError(f"{output} is a folder, which only workers write. Name a file, or add --workers N.")
