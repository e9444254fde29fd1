"""Results go to standard output; notes and progress go to standard error."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cartwheel import progress
from cartwheel.errors import CartwheelError

_QUIET_SECONDS = 0.7


def check_report(report: str | None, *others: str | None) -> None:
    """Stop a report from taking the place of another file that the command reads or writes."""
    if report is not None and os.path.realpath(report) in [os.path.realpath(other) for other in others if other]:
        raise CartwheelError(f"This command also reads or writes {report}. Choose another file for the report.")


def note(*lines: str) -> None:
    from cartwheel.render.words import printable

    for line in lines:
        print(printable(line), file=sys.stderr)


def show(blocks: Iterable[str]) -> None:
    print("\n\n".join(block for block in blocks if block))


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[None]:
    """On a terminal, a bar appears once the work has taken long enough to need one."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, started, lock = bar.add_task("", total=1), time.monotonic(), threading.Lock()

    def update(label: str, share: float) -> None:
        with lock:
            bar.update(task, description=label, completed=max(share, bar.tasks[0].completed))
            if time.monotonic() > started + _QUIET_SECONDS:
                bar.start()

    try:
        with progress.listening(update):
            yield
    finally:
        if bar.live.is_started:
            bar.stop()
