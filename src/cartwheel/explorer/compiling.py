"""After an install, a second process compiles what the page will ask for next, so that no control waits for it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cartwheel.notes import Note
from cartwheel.progress import on_compiling


@contextmanager
def compiling_ahead() -> Iterator[list[subprocess.Popen[bytes]]]:
    """Start the second process if this one has to compile, and end it on leaving. Yields a list that will hold it."""
    started: list[subprocess.Popen[bytes]] = []

    def start(_: Note) -> None:
        command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
        started.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))

    try:
        with on_compiling(start):
            yield started
    finally:
        for process in started:
            process.kill()
            process.wait()


def fit_one_of_each() -> None:
    """Fit each kind of model. A stump comes first, to compile the kernels that the page's own fit reaches last."""
    from cartwheel.explorer.forms import Form
    from cartwheel.explorer.sources import Sources
    from cartwheel.explorer.tabs import Tab

    tab, table = Tab(Sources(None)), {"source": "penguins.csv", "target": "body_mass_g"}
    for job, controls in (
        ("tree", {"depth": 0}),
        ("tree", {"classic": True, "depth": 1}),
        ("tree", {"kind": "regression"}),
        ("clusters", {"scale": True}),
        ("tree", {}),
        ("tree", {"table": {"source": "penguins.csv"}}),
    ):
        tab.answer(job, Form({"table": table} | controls))


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    fit_one_of_each()
