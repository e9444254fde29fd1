"""DOT, as Graphviz itself reads it."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.render.words import level_text
from tests.render.tables import LEVELS, TEXT

SVG = "{http://www.w3.org/2000/svg}"


def drawn(source):
    """The lines of text of each node and edge, by its name."""
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    result = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    assert not result.stderr
    groups = ElementTree.fromstring(result.stdout).iter(f"{SVG}g")
    return {group.findtext(f"{SVG}title"): [text.text for text in group.findall(f"{SVG}text")] for group in groups}


def test_every_leaf_is_drawn_with_its_rows(trees):
    for tree in trees.values():
        parts = drawn(tree.to_dot())
        assert sum(name.isdecimal() for name in parts) == 2 * tree.get_n_leaves() - 1
        for leaf, rows in tree.leaves().select("leaf", "rows").rows():
            assert parts[str(leaf)][-1].startswith(f"{rows:,} rows")


@pytest.mark.parametrize("level", [*LEVELS, "\\N \\G", '"]; evil [label="'])
def test_names_and_levels_stay_text(level):
    X = pl.DataFrame({TEXT: [level] * 10 + ["y", "z"] * 15})
    parts = drawn(cw.RegressionTree().fit(X, X[TEXT] == level).to_dot())
    assert set(parts) == {"tree", "0", "1", "2", "0->1", "0->2"}
    assert " ".join(parts["1"][:-2]) == f"{TEXT} is {level_text(level.strip())}"


def test_a_cut_tree_says_what_lies_below(trees):
    tree = trees["regression"]
    below = [lines[-1] for lines in drawn(tree.to_dot(max_depth=1)).values() if "leaves below" in str(lines)]
    assert sum(int(line.split()[0]) for line in below) == tree.get_n_leaves()


def test_thousands_of_long_levels_still_draw():
    X = pl.DataFrame({"shop": [f"{'branch ' * 30}{code}" for code in range(3000)]})
    parts = drawn(cw.RegressionTree(pruning=None, max_depth=1).fit(X, np.arange(3000) % 2).to_dot())
    assert " ".join(parts["1"][:-2]).endswith("1,460 more}")
