"""The one way that a loop is compiled: without the GIL, and with a disk cache that cannot go stale."""

import gc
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
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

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
        dispatcher = _dispatcher(function, nogil=True, _nrt=allocates, **options)
        if folder := _cache_folder(function.__module__):
            users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
            try:
                dispatcher._cache = _QuickCache(function)
            finally:
                numba.config.CACHE_DIR = users_folder
        return cast(Function, dispatcher)

    return compiled if function is None else compiled(function)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True, _nrt=False))


def inlined(function: Function) -> Function:
    """A step that LLVM must merge into its caller, however long it is."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True, _nrt=False, forceinline=True))


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


class _QuickCache(FunctionCache):
    """Loads machine code without first importing all that Numba needs to compile, which takes longer than a fit."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh = lambda: rtsys.initialize(context)  # Numba's compiler lock keeps other threads out
        try:
            loaded = super().load_overload(signature, context)
        finally:
            del context.refresh
        # Two processes that save different signatures at once can leave one's index pointing at the other's code.
        return loaded if loaded and loaded.signature.args == tuple(signature) else None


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


class _WhileCompiling(event.Listener):
    """Logs, once in a process, why it has paused. Holds off the garbage collector, which would scan in vain."""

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
            when = "once per install" if _cache_root() else "on every run until NUMBA_CACHE_DIR names a writable folder"
            logging.getLogger("cartwheel").info("Compiling for this machine. This happens %s.", when)

    def on_end(self, event: Any) -> None:
        if self.was_collecting and self.was_collecting.pop():
            gc.enable()


event.register("numba:compile", _WhileCompiling())
