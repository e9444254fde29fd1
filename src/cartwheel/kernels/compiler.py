"""The one way that a loop is compiled: without the GIL, and with a disk cache that cannot go stale."""

import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_KERNEL_IMPORT = re.compile(rb"^from (cartwheel\.kernels\.[\w.]+) import", re.MULTILINE)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = False, **options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **options: Any) -> Any:
    """Compile a function on its first call. `options` go to `numba.njit`.

    A kernel writes into arrays that it is given, unless it `allocates`. That spares it reference
    counting, which slows both small calls and compilation.
    """

    def compiled(function: Function) -> Function:
        folder = _cache_folder(function.__module__)
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = folder or users_folder
        try:
            decorate = numba.njit(
                nogil=True, cache=bool(folder), error_model="numpy", no_cfunc_wrapper=True, _nrt=allocates, **options
            )
            return cast(Function, decorate(function))
        finally:
            numba.config.CACHE_DIR = users_folder

    return compiled if function is None else compiled(function)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    decorate = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
    return cast(Function, decorate(function))


@cache
def _digest(module: str) -> str:
    """Numba misses changes to callees in other files, so the key covers every kernel module imported."""
    source = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py").read_bytes()
    imported = "".join(_digest(name.decode()) for name in _KERNEL_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]


@cache
def _cache_root() -> Path | None:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for base in filter(None, (numba.config.CACHE_DIR, _PACKAGE / "__pycache__", user_cache)):
        root = Path(base, "cartwheel")
        try:
            root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
        except OSError:
            continue
        return root
    return None


def _cache_folder(module: str) -> str | None:
    root = _cache_root()
    return str(root / _digest(module)) if root else None


class _CompileNotice(event.Listener):
    """Logs, once in a process, why it has paused."""

    given = False

    def on_start(self, event: Any) -> None:
        if not self.given and event.data["dispatcher"].py_func.__module__.startswith("cartwheel."):
            self.given = True
            when = "once per install" if _cache_root() else "on every run until NUMBA_CACHE_DIR names a writable folder"
            logging.getLogger("cartwheel").info("Compiling for this machine. This happens %s.", when)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
