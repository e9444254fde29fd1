"""Nothing that happens to the cache of compiled kernels stops a run or changes a result."""

import errno
import os
import tempfile
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.compiler import CompileResult

from cartwheel.kernels import cache
from cartwheel.kernels.cluster.axes import write_points
from cartwheel.kernels.compiler import kernel


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.config.reload_config()
    cache.cache_folder.cache_clear()
    yield tmp_path / "cartwheel"
    monkeypatch.undo()
    numba.config.reload_config()
    cache.cache_folder.cache_clear()


def compiles(dtype="f8"):
    """Run a kernel as a new process would, check its result, and say whether it had to be compiled."""
    fresh, points = kernel(write_points.py_func), np.zeros((1, 1))
    fresh(np.full((1, 1), 3, dtype), np.zeros(1, int), np.c_[[-1, 0, 1, 2.0]], points)
    assert points == 1
    return not fresh.stats.cache_hits


def test_a_damaged_entry_is_compiled_and_saved_again(folder):
    assert compiles()
    [entry] = folder.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]):
        entry.write_bytes(damaged)
        assert compiles() and not compiles()


def test_code_for_another_type_is_never_run(folder):
    assert compiles("f4") and compiles("f8")
    first, second = folder.iterdir()
    contents = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(contents)
    assert compiles("f4") and compiles("f8")


def test_a_disk_that_fills_up_leaves_no_draft(folder, monkeypatch):
    def write_none(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    assert cache.cache_folder() == folder
    monkeypatch.setattr(Path, "write_bytes", write_none)
    assert compiles()
    assert not list(folder.iterdir())


def test_each_unwritable_folder_is_tried_once(folder, monkeypatch):
    """On Windows, `tempfile` takes a refusal for a name that is in use, and tries billions of others."""
    attempts = []

    def refuse(path, content):
        attempts.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setenv("XDG_CACHE_HOME", str(folder.parent / "user"))
    monkeypatch.setattr(Path, "write_bytes", refuse)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("This would hang."))
    assert compiles()
    assert cache.cache_folder() is None and len(attempts) <= 3


@pytest.mark.parametrize("method", ["_rebuild", "_reduce"])
def test_a_numba_with_other_private_methods_compiles(folder, monkeypatch, method):
    monkeypatch.delattr(CompileResult, method)
    assert compiles() and compiles()


def test_a_numba_with_another_cache_class_compiles(folder, monkeypatch):
    class Sealed:
        __slots__ = ()
        cache_path = None
        load_overload = save_overload = staticmethod(lambda *_: None)

    monkeypatch.setattr("numba.core.dispatcher.NullCache", Sealed)
    assert compiles() and compiles()


def test_paths_are_no_longer_than_the_packages_own(folder):
    """Windows allows 260 characters, so wherever the package could be installed, its cache must fit."""
    compiles()
    [entry] = folder.iterdir()
    package = Path(cache.__file__).parents[1]
    longest = max(len(os.fspath(path)) for path in package.rglob("*.py"))
    assert len(os.fspath(package / "__pycache__" / entry.relative_to(folder.parent))) <= longest + len("__pycache__/")


def test_kernels_with_and_without_bounds_checks_are_kept_apart(folder, monkeypatch):
    for is_first_run in (True, False):
        for setting in "01":
            monkeypatch.setenv("NUMBA_BOUNDSCHECK", setting)
            numba.config.reload_config()
            assert compiles() == is_first_run
    with pytest.raises(IndexError):
        kernel(write_points.py_func)(np.ones((1, 1)), np.array([5]), np.c_[[-1, 0, 1, 2.0]], np.zeros((1, 1)))
