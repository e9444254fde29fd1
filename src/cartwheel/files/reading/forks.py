"""polars waits forever in a process that was forked after it started its threads."""

import os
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
    """A fork hook cannot tell: the parent may have used polars without importing this module, or never used it."""
    trial = Thread(target=pl.read_csv, args=(b"a\n1\n",), daemon=True)
    trial.start()
    trial.join(PATIENCE_SECONDS)
    return not trial.is_alive()
