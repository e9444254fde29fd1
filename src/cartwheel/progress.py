"""Progress reports from long-running work, for a progress bar or the explorer."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple

from cartwheel.notes import Note

Listener = Callable[[str, float], None]


class _Stage(NamedTuple):
    listener: Listener
    label: str
    start: float
    width: float


_stage: ContextVar[_Stage | None] = ContextVar("cartwheel_progress", default=None)
_compile_listeners: list[Callable[[Note], None]] = []  # not a context variable, since any thread may compile


@contextmanager
def _entered(current: _Stage) -> Iterator[None]:
    token = _stage.set(current)
    try:
        report(0)
        yield
    finally:
        _stage.reset(token)


def listening(listener: Listener) -> AbstractContextManager[None]:
    """Send (label, share done) to `listener`, from any thread. It cancels the work by raising."""
    return _entered(_Stage(listener, "", 0, 1))


def stage(label: str, start: float = 0, stop: float = 1) -> AbstractContextManager[None]:
    """Name a stage of the work, which covers the shares `start` to `stop` of the enclosing stage."""
    if not (outer := _stage.get()):
        return nullcontext()
    return _entered(_Stage(outer.listener, label, outer.start + start * outer.width, (stop - start) * outer.width))


def report(share: float) -> None:
    """Say how much of the current stage is done."""
    if current := _stage.get():
        current.listener(current.label, current.start + share * current.width)


@contextmanager
def on_compiling(listener: Callable[[Note], None]) -> Iterator[None]:
    """Call `listener` with a note for the user, if this process starts to compile kernels meanwhile."""
    _compile_listeners.append(listener)
    try:
        yield
    finally:
        _compile_listeners.remove(listener)


def report_compiling(how_often: str) -> None:
    note = Note(f"Compiling for this machine. This happens {how_often}.")
    logging.getLogger("cartwheel").info(note.fact)
    for listener in list(_compile_listeners):
        listener(note)
