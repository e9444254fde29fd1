"""The `cartwheel` command: its subcommands, and how their failures become exit codes."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import TextIO, cast

import click

from cartwheel.cli.commands.cluster import cluster
from cartwheel.cli.commands.compare import compare
from cartwheel.cli.commands.explore import explore
from cartwheel.cli.commands.export import export
from cartwheel.cli.commands.fit import fit
from cartwheel.cli.commands.predict import predict
from cartwheel.cli.commands.prune import prune
from cartwheel.cli.output import StandardOutput, note
from cartwheel.errors import ON_WORKERS, CartwheelError
from cartwheel.version import __version__

MISTAKE, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=[fit, predict, prune, compare, cluster, export, explore],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, message="cartwheel %(version)s", help="Print the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Split a table into a few groups that a person can read.

    Start with: cartwheel fit FILE
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        with redirect_stdout(cast(TextIO, StandardOutput(sys.stdout))):
            code = _invoke(arguments)
            sys.stdout.flush()
        return code
    except BrokenPipeError:
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except CartwheelError as error:
        note(*f"Error: {error}".split("\n"))
    except MemoryError:
        note("Error: This does not fit in memory.", ON_WORKERS)
    except click.UsageError as error:
        message, advice = error.format_message(), f"See {error.ctx.command_path if error.ctx else 'cartwheel'} --help."
        if "extra argument" in message:
            advice = f"For a table in many files, give their folder, or a pattern in quotes. {advice}"
        note(f"Error: {message}", advice)
    return MISTAKE


def _invoke(arguments: Sequence[str]) -> int:
    try:
        with app.make_context("cartwheel", list(arguments)) as context:
            app.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    return 0


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def main() -> None:
    # Imports and compilation make millions of lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A stream that was closed before the start is None.
    sys.stdout, sys.stderr = sys.stdout or io.TextIOWrapper(io.FileIO(os.devnull, "w")), sys.stderr or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.getLogger("cartwheel").addHandler(_Notes())
    logging.getLogger("cartwheel").setLevel(logging.INFO)
    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        os._exit(code)  # or Python would try again as it exits, print the error and change the code
    if code in (INTERRUPTED, PIPE_CLOSED):
        os._exit(code)  # without waiting for threads that are still at work
    gc.freeze()
    sys.exit(code)
