import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from cartwheel.workflows.clustering import cross_table
from tests.cluster import naive


@pytest.fixture
def players(cartwheel):
    """Three groups that only show once the columns are standardised."""
    X = naive.blobs() * [1, 1000]
    names = {"name": [f"player {row}" for row in range(150)], "player_id": np.arange(150) * 7}
    table = pl.DataFrame(names | {"goals": X[:, 0], "pay": X[:, 1], "role": np.repeat(["back", "wing", "keeper"], 50)})
    table.write_csv("players.csv")
    return table


def test_tells_how_many_groups_how_surely_and_what_sets_them_apart(cartwheel, players):
    code, out, err = cartwheel("cluster", "players.csv", "--label", "role")
    assert code == 0
    assert "Standardised" in err
    assert "Set aside as naming the rows: 'name', 'player_id'" in err
    for words in ("k = 3.", "Stable", "pay is high: 10,", "Rule: goals > ", "Adjusted Rand index: 1.000"):
        assert words in out


def test_assignments_and_the_saved_model_agree(cartwheel, players):
    assert cartwheel("cluster", "players.csv", "-k", 3, "-o", "m.json", "--assignments", "a.csv")[0] == 0
    assigned = pl.read_csv("a.csv")
    assert assigned.drop("cluster").equals(players)
    predicted = pl.read_csv(io.StringIO(cartwheel("predict", "m.json", "players.csv")[1]))
    assert predicted["prediction"].to_list() == assigned["cluster"].to_list()
    assert cw.load("m.json").predict(players).tolist() == assigned["cluster"].to_list()
    assert cartwheel("cluster", "players.csv", "-k", 3, "--assignments", "-")[1] == Path("a.csv").read_text()


def test_json_is_one_object_in_the_files_units(cartwheel, players):
    _, out, err = cartwheel("cluster", "players.csv", "--label", "role", "--no-scale", "-k", 2, "--json")
    result = json.loads(out)
    assert "Standardised" not in err
    assert (result["k"], result["scaled"], result["columns"]) == (2, False, ["goals", "pay"])
    assert result["inertia"] == pytest.approx(cw.KMeans(2).fit(players["goals", "pay"]).inertia_)
    assert result["clusters"][1]["centre"]["pay"] == pytest.approx(players["pay"][100:].mean())
    assert (result["label"]["labels"], result["label"]["counts"]) == (
        ["back", "keeper", "wing"],
        [[50, 0], [0, 50], [50, 0]],
    )
    assert json.loads(cartwheel("cluster", "players.csv", "--k-max", 4, "--json")[1])["choice"]["table"][3]["k"] == 4


def test_a_kernel_separates_moons(cartwheel):
    X, side = naive.moons(400, 0.05)
    pl.DataFrame({"x": X[:, 0], "y": X[:, 1], "side": side}).write_csv("moons.csv")
    _, out, _ = cartwheel("cluster", "moons.csv", "--kernel", "neighbors", "--label", "side", "-o", "m.json")
    assert "Adjusted Rand index: 1.000" in out
    assert cw.load("m.json").n_clusters_ == 2


def test_says_when_there_are_no_clusters_or_too_few_rows(cartwheel):
    pl.DataFrame(np.random.default_rng(0).normal(size=(200, 2))).write_csv("mass.csv")
    assert "No clusters found" in cartwheel("cluster", "mass.csv")[1]
    Path("three.csv").write_text("x,y\n" + "0,0\n1,5\n9,2\n" * 10)
    code, _, err = cartwheel("cluster", "three.csv", "-k", 5)
    assert code == 0
    assert "Only 3 distinct rows exist" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-k", "0"], "-k must be"),
        (["-k", "2.5"], "-k must be"),
        (["-k", "151"], "fewer rows than clusters"),
        (["-k", "3", "--k-max", "9"], "--k-max goes with"),
        (["--k-max", "0"], "--k-max must be"),
        (["--label", "rolle"], "Did you mean 'role'"),
        (["--kernel", "precomputed"], "--kernel must be"),
        (["--gamma", "2"], "--gamma goes with"),
        (["--assignments", "players.csv"], "is an input"),
        (["--assignments", "m.csv", "-o", "m.csv"], "the same file"),
    ],
)
def test_mistakes_are_named(cartwheel, players, arguments, cause):
    code, out, err = cartwheel("cluster", "players.csv", *arguments)
    assert (code, out) == (2, "")
    assert cause in err
    assert pl.read_csv("players.csv").equals(players)


def test_a_cross_table_counts_every_row():
    label = pl.Series("kind", [None] * 5 + [100] * 20 + list(range(30)))
    table = cross_table(label, np.arange(55) % 2, 2)
    assert table.labels == ["100", "(others)", "(missing)"]
    assert table.counts.tolist() == [[10, 10], [15, 15], [3, 2]]
    assert table.counts.sum() == 55
