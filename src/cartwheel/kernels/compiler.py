"""The one way that a loop is compiled: without the GIL, and with a disk cache that cannot go stale."""

import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event

from cartwheel.kernels.cache import cache_folder, enable_cache
from cartwheel.progress import report_compiling

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = False, **options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **options: Any) -> Any:
    """Compile a function on its first call. `options` go to `numba.njit`.

    Unless it `allocates`, a kernel can only write into arrays that it is given. It is then compiled without
    reference counting, which slows both small calls and compilation.
    """

    def compiled(function: Function) -> Function:
        dispatcher = _dispatcher(function, nogil=True, _nrt=allocates, **options)
        enable_cache(dispatcher)
        return cast(Function, dispatcher)

    return compiled if function is None else compiled(function)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True, _nrt=False))


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


class _WhileCompiling(event.Listener):
    """Logs the first compilation in a process, and pauses the garbage collector, which slows every one."""

    def __init__(self) -> None:
        self.has_logged = False
        self.was_collecting: list[bool] = []  # compilations nest

    def on_start(self, event: Any) -> None:
        is_ours = str(event.data["dispatcher"].py_func.__module__).startswith("cartwheel.")
        self.was_collecting.append(is_ours and gc.isenabled())
        if is_ours:
            gc.disable()
        if is_ours and not self.has_logged:
            self.has_logged = True
            uncached = "on every run until NUMBA_CACHE_DIR names a writable folder"
            when = "once per install" if cache_folder() else uncached
            report_compiling(when)

    def on_end(self, event: Any) -> None:
        if self.was_collecting and self.was_collecting.pop():
            gc.enable()


event.register("numba:compile", _WhileCompiling())
