import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

import cartwheel as cw
from tests.tree.tables import splits_of


@pytest.fixture
def on_workers(cartwheel, cluster):
    return lambda *arguments: cartwheel(*arguments, "--scheduler", cluster.scheduler_address)


def sales(count=1_200, seed=0):
    """Sorted by a text column, and with a column that is empty in the first rows."""
    random = np.random.default_rng(seed)
    shop, size = np.sort(random.integers(3, size=count)), random.integers(40, size=count) / 4
    return pl.DataFrame(
        {
            "id": np.arange(count),
            "shop": np.array(["north", "south", "west"])[shop],
            "day": [date(2024, 1, 1) + timedelta(row * 30 // count) for row in range(count)],
            "size": size,
            "late": [None] * (count - 100) + list(range(2)) * 50,
            "weight": random.integers(3, size=count),
            "y": 10 * shop + np.abs(size - 5) + random.normal(0, 0.1, count),
        }
    )


def write_parts(table, folder, suffix="csv"):
    Path(folder).mkdir()
    for number, part in enumerate([table[:300], table[:0], table[300:350], table[350:]]):
        if suffix == "csv":
            part.write_csv(f"{folder}/{number}.csv", date_format="%d/%m/%Y")
        else:
            part.write_parquet(f"{folder}/{number}.parquet")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_fit_gives_the_local_tree_and_test_scores(cartwheel, on_workers, suffix):
    write_parts(sales().with_columns(y=pl.when(pl.col("id") % 100 > 0).then("y")), "train", suffix)
    write_parts(sales(seed=1), "test", suffix)
    command = f"fit train --test test/*.{suffix} --weights weight --kind regression"
    command += " --max-bins 64 --max-depth 3 --pruning none"
    results = []
    for run, output in ((cartwheel, "local.json"), (on_workers, "on_dask.json")):
        code, out, err = run(*command.split(), "--json", "-o", output)
        assert code == 0, err
        assert "1,200 rows and 7 columns from train (4 files" in err and "Dropped 12 rows" in err and "'id'" in err
        results.append(json.loads(out))
    local, on_dask = cw.load("local.json"), cw.load("on_dask.json")
    assert splits_of(on_dask) == splits_of(local) and on_dask.model_.schema == local.model_.schema
    for name, scores in results[0]["scores"].items():
        assert results[1]["scores"][name] == pytest.approx(scores)


def test_held_out_scores_cannot_be_earned_by_memorising(on_workers):
    random = np.random.default_rng(0)
    write_parts(pl.DataFrame({"x": random.random(500), "y": random.choice(["a", "b"], 500)}), "noise")
    for extra, trained_on, scored_on in (([], 400, "100 "), (["--all-rows"], 500, "500 ")):
        options = "--pruning", "none", "--min-samples-leaf", 1, "--class-weight", "balanced"
        result = json.loads(on_workers("fit", "noise", "--json", *options, *extra)[1])
        assert result["training_rows"] == trained_on and result["scored_on"].startswith(scored_on)
        assert result["scores"]["tree"]["accuracy"] < 0.65


def test_the_default_fit_writes_a_report(on_workers):
    write_parts(sales(), "train")
    code, out, err = on_workers("fit", "train", "--drop", "weight", "--report", "report.html", "--json")
    assert code == 0, err
    scores = json.loads(out)["scores"]
    assert scores["tree"]["r2"] > 0.999 > scores["linear regression"]["r2"] > 0.9
    assert "240 held-out rows" in Path("report.html").read_text()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_predict_keeps_every_row_in_order(cartwheel, on_workers, suffix):
    write_parts(table := sales(), "rows", suffix)
    cw.ClassificationTree(max_depth=2).fit(table.select("size", "y"), table["shop"]).save("model.json")
    command = "predict", "model.json", "rows", "--probabilities"
    assert on_workers(*command)[1] == cartwheel(*command)[1]
    assert "Wrote 1,200 rows" in on_workers(*command, "-o", "out/")[2]
    written = cw.read_table("out")
    assert written["id"].to_list() == list(range(1_200)) and (written["prediction"] == table["shop"]).all()
    assert "has files in it" in on_workers(*command, "-o", "out")[2]
    assert "only workers write" in cartwheel(*command, "-o", "other/")[2]


def test_a_fault_in_one_file_is_told_and_nothing_is_written(on_workers):
    write_parts(table := sales(), "rows")
    cw.RegressionTree(max_depth=2).fit(table.select("size"), table["y"]).save("model.json")
    with open("rows/2.csv", "a") as file:
        file.write("1,north,20/01/2024,large,,1,1\n")
    for command in (("predict", "model.json", "rows", "-o", "out/"), ("fit", "rows", "-o", "new.json")):
        code, _, err = on_workers(*command)
        assert code == 2 and "Error: 2.csv, line 52: column 'size' has 'large'" in err
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "rows"]


def test_cluster_counts_labels_and_writes_assignments(cartwheel, on_workers):
    write_parts(sales().select("id", "shop", "y"), "rows")
    results = []
    for run, output in ((cartwheel, "local.csv"), (on_workers, "on_dask.csv")):
        code, out, err = run("cluster", "rows", "-k", 3, "--label", "shop", "--json", "--assignments", output)
        assert code == 0, err
        results.append(json.loads(out))
    for key in ("rows", "label", "columns"):
        assert results[1][key] == results[0][key]
    assert results[1]["silhouette"] == pytest.approx(results[0]["silhouette"])
    assert Path("on_dask.csv").read_text() == Path("local.csv").read_text()


def test_a_report_of_clusters_states_its_sample(on_workers):
    write_parts(sales().select("size", "y"), "rows", "parquet")
    assert on_workers("cluster", "rows", "-k", 3, "--report", "report.html")[0] == 0
    assert "The pictures show 1,200 rows" in Path("report.html").read_text()


def test_workers_start_and_stop_with_the_command(cartwheel):
    write_parts(sales(), "rows")
    cw.KMeans(2).fit(sales().select("y")).save("model.json")
    before = set(psutil.Process().children(recursive=True))
    code, out, _ = cartwheel("predict", "model.json", "rows", "--workers", 1)
    assert code == 0 and len(out.splitlines()) == 1_201
    assert not [child for child in set(psutil.Process().children()) - before if "spawn_main" in str(child.cmdline())]


def test_a_local_cluster_listens_on_loopback_alone(cluster):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [end for process in processes for end in process.net_connections() if end.status == "LISTEN"]
    assert {end.laddr.ip for end in listening} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--workers", 0], "--workers must be a whole number"), (["--workers", 1, "--scheduler", "a"], "not both")],
)
def test_options_that_cannot_be_met(cartwheel, arguments, message):
    code, _, err = cartwheel("fit", "rows", *arguments)
    assert code == 2 and message in err


def test_what_workers_cannot_do_is_refused(on_workers):
    assert "cannot read standard input" in on_workers("fit", "-")[2]
    assert "--textbook tries every value" in on_workers("fit", "rows", "--textbook")[2]
