"""Results go to standard output; notes and progress go to standard error."""

import errno
import json
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from cartwheel import progress
from cartwheel.errors import CartwheelError
from cartwheel.escapes import printable

_QUIET_SECONDS = 0.7


class StandardOutput:
    """Wraps standard output, so that a failed write is either a closed pipe or an error that names the cause."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "StandardOutput":
        return StandardOutput(self._stream.buffer)

    def write(self, content: str | bytes) -> int:
        with self._naming_failure():
            return self._stream.write(content)

    def flush(self) -> None:
        with self._naming_failure():
            self._stream.flush()

    @contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL:  # as Windows reports a closed pipe
                raise BrokenPipeError from error
            raise CartwheelError(f"Cannot write to standard output: {error.strerror or error}.") from error


def check_report(report: str | None, *others: str | None) -> None:
    """Stop a report from replacing another file that the command reads or writes."""
    from cartwheel.files.atomic import full_path, refuse_overwriting

    if report is not None and full_path(report) in [full_path(other) for other in others if other]:
        raise CartwheelError(f"This command also reads or writes {report}. Choose another file for the report.")
    refuse_overwriting(report, *others)


def note(*lines: object) -> None:
    with suppress(OSError):  # a note that nobody can read is no reason to lose the result
        for line in lines:
            print(printable(str(line)), file=sys.stderr)


def show(blocks: Iterable[str]) -> None:
    print(printable("\n\n".join(filter(None, blocks)), keep="\n"))


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show a progress bar on a terminal, once the work has taken long enough to need one."""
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
