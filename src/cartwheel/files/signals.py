"""Cleaning up before the process is terminated."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """A signal that would end the process at once first interrupts the block, so that its `finally` clauses run.

    A signal that the program handles or ignores is left alone. Only the main thread can receive one.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    handled = [number for number in _TERMINATING if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        if not received:  # a second signal must not cut the cleaning short
            received.append(number)
            raise KeyboardInterrupt

    try:
        for number in handled:
            signal.signal(number, interrupt)
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
