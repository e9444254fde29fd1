"""Each command as a whole process, beside the script that a user would write in its place.

Tables have nine columns of numbers, one of text and a target, unless a row says otherwise. Where the script would
take minutes, only the command is timed.
"""

import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from benchmarks.measure import Figure, best_time
from benchmarks.table_files import ODD_SHAPES, SIZES, csv_file, scratch

_SCRIPTS = Path(__file__).parents[1] / "peers" / "scripts.py"
_MEDIUM, _LARGE = SIZES[1:]


def python(*arguments):
    return subprocess.run([sys.executable, "-P", *map(str, arguments)], check=True, capture_output=True)


command, script = partial(python, "-m", "cartwheel"), partial(python, _SCRIPTS)


def against(work, ours, theirs=None, peer="scikit-learn", note=""):
    """A run that compiles does not count. A process of over a second and a half runs once."""
    timed = partial(best_time, partial(command, *ours), budget=1.5)
    seconds, process = timed()
    if b"Compiling" in process.stderr:
        seconds, _ = timed()
    if theirs is None:
        return Figure(work, seconds, note=note)
    return Figure(work, seconds, peer, best_time(partial(script, *theirs), budget=1.5)[0], note=note)


@cache
def our_tree(rows):
    command("fit", csv_file(rows), "--kind", "regression", "-o", path := scratch(f"{rows}.json"))
    return path


@cache
def their_tree(rows):
    script("fit", csv_file(rows), "regression", path := scratch(f"{rows}.pickle"))
    return path


def fit(work, file, kind, has_peer=True):
    ours, theirs = ("fit", file, "--kind", kind, "-o", scratch("fit.json")), ("fit", file, kind, scratch("fit.pickle"))
    peer = "Cubist" if kind == "model" else "scikit-learn"
    return against(f"`fit --kind {kind}`, {work}", ours, theirs if has_peer else None, peer)


def cluster(work, file, k, has_peer=True):
    return against(f"`cluster -k {k}`, {work}", ("cluster", file, "-k", k), ("cluster", file, k) if has_peer else None)


def case_fit():
    for kind, shape in ("regression", {}), ("classification", {"classes": 3}), ("model", {}):
        for rows in SIZES:
            yield fit(f"{rows:,} rows", csv_file(rows, **shape), kind, rows < _LARGE)


def case_predict():
    for rows in SIZES:
        fitted, file, output = min(rows, _MEDIUM), csv_file(rows), scratch("predicted.csv")
        ours, theirs = ("predict", our_tree(fitted), file, "-o", output), ("predict", their_tree(fitted), file, output)
        yield against(f"`predict`, {rows:,} rows", ours, theirs, note=f"a regression tree of {fitted:,} rows")


def case_prune():
    for rows in SIZES:
        fitted, file = min(rows, _MEDIUM), csv_file(rows, seed=1)
        ours = "prune", our_tree(fitted), file, "-o", scratch("pruned.json")
        theirs = "prune", csv_file(fitted), file, scratch("pruned.pickle")
        yield against(f"`prune`, {rows:,} rows", ours, theirs, note=f"a regression tree of {fitted:,} rows")


def case_compare():
    for rows in SIZES:
        arguments = "compare", csv_file(rows)
        yield against(f"`compare`, {rows:,} rows", arguments, arguments if rows < _LARGE else None, "with Cubist")


def case_cluster():
    for k in (8, "auto"):
        for rows in SIZES:
            yield cluster(f"{rows:,} rows", csv_file(rows), k, rows < _LARGE or k == 8)


def case_export():
    for form in ("rules", "onnx", "png"):
        for rows in SIZES:
            output = scratch(f"export.{form}")
            theirs = ("export", their_tree(rows), form, output) if rows < _LARGE else None
            ours = "export", our_tree(rows), "--format", form, "-o", output
            yield against(f"`export --format {form}`, a tree of {rows:,} rows", ours, theirs)


def case_odd_shapes():
    for work, shape in ODD_SHAPES.items():
        yield fit(work, csv_file(**shape), "classification" if "classes" in shape else "regression")
    yield cluster("20,000 rows", csv_file(_MEDIUM), 1_000)
