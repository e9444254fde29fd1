"""Every file holds the model that is on screen."""

import runpy
import shutil
import sqlite3

import polars as pl
import pytest

import cartwheel as cw


def by_sqlite(query, table):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({', '.join(table.columns)})")
    database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * table.width)})", table.rows())
    return [value for (value,) in database.execute(query)]


def check_files(explorer, file, folder, monkeypatch):
    table = cw.read_table(shutil.copy(file, folder))
    model = cw.load(explorer.take("[value=model]", folder))
    expected = [
        value if isinstance(value, str) else pytest.approx(value, 1e-9) for value in model.predict(table).tolist()
    ]
    assert pl.read_csv(explorer.take("[value=predictions]", folder))["prediction"].to_list() == expected
    assert by_sqlite(explorer.take("[data-dialect=sqlite]", folder).read_text(), table) == expected
    monkeypatch.chdir(folder)
    again = runpy.run_path(explorer.take("[value=python]", folder))["model"]
    assert str(again) == str(model)
    return model


@pytest.mark.parametrize(
    ("file", "kind", "size"),
    [("concrete.csv", "Regression", "grown"), ("concrete.csv", "Model tree", 4), ("penguins.csv", "Classification", 5)],
)
def test_a_tree_pruned_and_collapsed_by_hand(explorer, examples, tmp_path, monkeypatch, file, kind, size):
    explorer.example(file).pick(kind).type("tol_n", 2)
    explorer.type("leaves", explorer.field("leaves").get_attribute("max") if size == "grown" else size)
    explorer.click(".node[aria-expanded=true] >> nth=-1 >> b").click("#collapse")
    explorer.type("tol_s", "oops")  # which leaves the screen as it was
    assert check_files(explorer, examples / file, tmp_path, monkeypatch).get_n_leaves() == explorer.leaves


def test_a_clustering(explorer, examples, tmp_path, monkeypatch):
    explorer.example("penguins.csv").turn_to("Clusters").type("k", 4)
    assert check_files(explorer, examples / "penguins.csv", tmp_path, monkeypatch).n_clusters_ == 4
    assert explorer.take("[value=png]", tmp_path).read_bytes().startswith(b"\x89PNG")
    assert "4 clusters in 344 rows" in explorer.take("[value=report]", tmp_path).read_text("utf-8")


def test_the_pictures_and_the_report(concrete, tmp_path):
    held_out_r2 = concrete.type("leaves", 3).scores["Tree"][1]
    assert "3 leaves" in concrete.take("[value=svg]", tmp_path).read_text("utf-8")
    assert concrete.take("[value=fit]", tmp_path).read_bytes().startswith(b"\x89PNG")
    concrete.page.goto(concrete.take("[value=report]", tmp_path).as_uri())
    assert concrete.page.locator(".node.leaf").count() == 3
    assert held_out_r2 in concrete.text(".tiles")
    assert "pruned by hand" in concrete.text(".summary")


def test_an_untidy_file_keeps_its_options_and_its_rows_with_no_target(explorer, tmp_path, monkeypatch):
    content = "größe;y\n" + "".join(f"{n if n % 9 else -999};{n // 50 if n else ''}\n" for n in range(150))
    (tmp_path / "it's.csv").write_text(content, "cp1252")
    explorer.upload("it's.csv", content.encode("cp1252")).type("encoding", "cp1252").type("missing", "-999")
    explorer.turn_to("Tree")
    predictions = pl.read_csv(explorer.take("[value=predictions]", tmp_path))
    assert (predictions.height, predictions["prediction"].null_count()) == (150, 0)
    monkeypatch.chdir(tmp_path)
    again = runpy.run_path(explorer.take("[value=python]", tmp_path))["model"]
    model = cw.load(explorer.take("[value=model]", tmp_path))
    assert str(again) == str(model)
    new_rows = pl.DataFrame({"größe": [-999, None]})
    assert len({*model.predict(new_rows), *again.predict(new_rows)}) == 1
    assert again.model_.schema.notation.missing_numbers == model.model_.schema.notation.missing_numbers == (-999,)


@pytest.mark.parametrize("row_count", [40, 150])
def test_the_script_takes_names_that_look_like_patterns(explorer, tmp_path, monkeypatch, row_count):
    content = "^x$,*,^y$\n" + "".join(f"{n},{n % 7},{n // 15 if n else ''}\n" for n in range(row_count))
    (tmp_path / "odd.csv").write_text(content)
    explorer.upload("odd.csv", content.encode())
    monkeypatch.chdir(tmp_path)
    again = runpy.run_path(explorer.take("[value=python]", tmp_path))["model"]
    assert str(again) == str(cw.load(explorer.take("[value=model]", tmp_path)))
