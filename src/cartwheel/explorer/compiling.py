"""After an install, a second process compiles what the page will ask for next, so that no control waits for it."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _CompilerStarter(logging.Handler):
    """Starts the second process when Cartwheel logs that it is compiling."""

    process: subprocess.Popen[bytes] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if self.process is None:
            quiet = subprocess.DEVNULL
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet
            )


@contextmanager
def compiling_ahead() -> Iterator[None]:
    logging.getLogger("cartwheel").addHandler(helper := _CompilerStarter())
    try:
        yield
    finally:
        logging.getLogger("cartwheel").removeHandler(helper)
        if helper.process is not None:
            helper.process.kill()
            helper.process.wait()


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
