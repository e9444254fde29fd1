"""Clusters, and connections to them, that last for one command."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster

from cartwheel.data.threads import thread_count
from cartwheel.errors import CartwheelError

# Whoever can reach a scheduler or a worker can run code on it. A scheduler serves HTTP even with no dashboard.
_ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}
_SETTINGS = {
    # Nobody reads the profiles of a cluster with no dashboard, and taking them slows every task.
    "distributed.worker.profile.enabled": False,
    "distributed.diagnostics.computations.nframes": 0,
    # A worker that has nothing left to spill would pause for ever. Past its limit, it is restarted instead.
    "distributed.worker.memory.pause": False,
}


@contextmanager
def local_cluster(worker_count: int, threads: int | None = None, memory: int | str = "auto") -> Iterator[Any]:
    """Worker processes that listen on loopback alone. By default they share this machine's cores and memory."""
    threads = threads or max(1, thread_count(None) // worker_count)
    with (
        dask.config.set(_SETTINGS),
        LocalCluster(
            n_workers=worker_count,
            threads_per_worker=threads,
            memory_limit=memory,
            silence_logs=logging.CRITICAL,
            **_ON_LOOPBACK,
        ) as cluster,
    ):
        with Client(cluster, set_as_default=False) as client:
            client.run(_ignore_interrupts)
        yield cluster


def _ignore_interrupts() -> None:
    """A terminal sends Ctrl-C to the workers too. Their owner stops them, without a traceback from each."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """A client of a cluster, or of a scheduler's address, which is current in this thread alone."""
    try:
        client = Client(cluster, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise CartwheelError(f"No Dask scheduler answers at {cluster!r}: {error}.") from error
    with client, client.as_current():
        try:
            yield client
        except KeyboardInterrupt:
            logging.disable()  # every future that was awaited would log its own cancellation
            raise
