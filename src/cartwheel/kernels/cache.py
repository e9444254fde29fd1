"""Compiled kernels on disk. Whatever goes wrong with an entry, the kernel is compiled again.

Numba's own cache misses changes to callees in other files and to NUMBA_BOUNDSCHECK, raises on a damaged file,
imports the whole compiler to load one, and makes paths that are too long for Windows.
"""

import hashlib
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import numba

_PACKAGE = Path(__file__).parents[1]
_KERNEL_IMPORT = re.compile(rb"^from (cartwheel\.kernels\.[\w.]+) import", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _best_effort(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return None on any failure: a cache only saves time, and this one rests on private parts of Numba."""

    @wraps(function)
    def attempt(*args: Any, **options: Any) -> Any:
        with suppress(Exception):
            return function(*args, **options)

    return attempt


@_best_effort
def enable_cache(dispatcher: Any) -> None:
    """Make a Numba dispatcher keep one file for each signature that it compiles."""
    dispatcher._cache.load_overload = partial(_load, dispatcher.py_func)
    dispatcher._cache.save_overload = partial(_save, dispatcher.py_func)


@cache
def cache_folder() -> Path | None:
    """The first of the candidate folders that can be written to."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for base in filter(None, (numba.config.CACHE_DIR, _PACKAGE / "__pycache__", user_cache)):
        folder = Path(base, "cartwheel")
        # Not `tempfile`, which on Windows tries new names without end in a folder that may not be written.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            _write_whole(probe := folder / secrets.token_hex(8), b"probe")
            probe.unlink()
            return folder
    return None


@_best_effort
def _load(function: Callable[..., Any], signature: Any, context: Any) -> Any:
    from numba.core.compiler import CompileResult
    from numba.core.runtime import rtsys

    if not (path := _entry_path(function, signature, context)):
        return None
    content = path.read_bytes()
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum != _checksum(path, payload):
        return None
    rtsys.initialize(context)
    return CompileResult._rebuild(context, *pickle.loads(payload))


@_best_effort
def _save(function: Callable[..., Any], signature: Any, compiled: Any) -> None:
    from numba.core.serialize import dumps

    path = _entry_path(function, signature, compiled.target_context)
    if path and not compiled.library.has_dynamic_globals:  # which are addresses in this process
        payload = dumps(compiled._reduce())
        _write_whole(path, _checksum(path, payload) + payload)


def _entry_path(function: Callable[..., Any], signature: Any, context: Any) -> Path | None:
    """A short name that changes with everything that the machine code depends on."""
    key = (
        _source_digest(function.__module__),
        function.__qualname__,
        [str(argument) for argument in signature],
        context.codegen().magic_tuple(),  # the system and the processor
        sys.implementation.cache_tag,
        numba.__version__,
        numba.config.BOUNDSCHECK,
        numba.config.OPT,
    )
    folder = cache_folder()
    return folder and folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.nbc"


@cache
def _source_digest(module: str) -> str:
    """A hash of a module's source, and of every kernel module that it imports."""
    source = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py").read_bytes()
    imported = "".join(_source_digest(name.decode()) for name in _KERNEL_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()


def _checksum(path: Path, payload: bytes) -> bytes:
    """Damaged machine code would crash the process, and so would sound code under another entry's name."""
    return hashlib.sha256(path.name.encode() + payload).digest()


def _write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
