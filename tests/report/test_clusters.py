import json

import numpy as np
import polars as pl

import cartwheel as cw
from cartwheel.cli.main import run


def test_the_command_reports_what_it_prints(page, examples, tmp_path, capsys):
    path = tmp_path / "out.html"
    assert run(["cluster", str(examples / "penguins.csv"), "--label", "species", "--report", str(path), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    page.goto(path.as_uri())
    assert page.inner_text("h1") == f"{printed['k']} clusters in 344 rows"
    assert printed["choice"]["reason"] in page.inner_text(".summary")
    clusters = page.locator("table").first
    assert clusters.locator("td:nth-child(3)").all_inner_texts() == [one["rule"] for one in printed["clusters"]]
    clusters.get_by_text("Rows").click()
    sizes = list(map(int, clusters.locator("td:nth-child(4)").all_inner_texts()))
    assert sizes == sorted(one["size"] for one in printed["clusters"])
    assert f"Agreement {printed['label']['adjusted_rand']:.2f}" in page.inner_text("main")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True] * 4
    assert path.stat().st_size < 2_000_000


def test_a_cluster_of_one_row_does_not_give_that_row_away(tmp_path):
    X = pl.DataFrame({"pay": [*np.linspace(10, 20, 50), 987_000.0], "<u>": [*np.linspace(1, 2, 50), 543.0]})
    cw.KMeans(2).fit(X).report(path := tmp_path / "out.html", X, ["<s>"] * 50 + [None])
    page = path.read_text("utf-8")
    assert "a single row, so not shown" in page
    assert not [text for text in ("987,000", ">543<", "<u>", "<s>") if text in page]
