"""polars waits forever in a process that was forked after it started its threads."""

import os
import time
from functools import cache
from threading import Thread

import polars as pl

from cartwheel.errors import CartwheelError

PATIENCE_SECONDS = 5


def require_working_polars() -> None:
    if hasattr(os, "fork") and not _responds(os.getpid()):
        raise CartwheelError(
            "Cannot read a table in this process: polars does not respond, as happens in a process forked from one "
            "that has used it. Read the table before the fork, or start workers with "
            'multiprocessing.get_context("spawn").'
        )


@cache
def _responds(process_id: int) -> bool:
    """Whether a tiny read finishes. A fork hook could not tell whether the parent had used polars."""
    trial = Thread(target=pl.read_csv, args=(b"a\n1\n",), daemon=True)
    trial.start()
    is_busy = True
    while is_busy and trial.is_alive():  # the trial may merely be queued behind another thread's query
        start = time.process_time()
        trial.join(PATIENCE_SECONDS)
        is_busy = time.process_time() - start > PATIENCE_SECONDS / 20
    return not trial.is_alive()
