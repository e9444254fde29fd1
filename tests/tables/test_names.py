"""Names that polars takes for patterns, and others that are awkward, in every role and through every command."""

import json

import numpy as np
import polars as pl

import cartwheel as cw

LONG = "n" * 300


def table_text(names):
    random = np.random.default_rng(0)
    lines = [",".join(names)]
    for row in range(150):
        size, colour = round(random.normal(), 3), ("Green", "green", "black", "NA")[row % 4]
        cells = [row % 7 / 2, size, colour, f"{row % 28 + 1}/01/2024", row % 3 == 0, 1 + row % 2]
        lines.append(",".join(map(str, [*cells, round(size * 3 + row % 4, 2)])))
    return "\n".join(lines) + "\n"


def outcomes(cartwheel, save, folder, names):
    """What each command finds, without the names."""
    file, model = save(table_text(names)), folder / "model.json"
    weights, target = (name or f"x{place}" for place, name in list(enumerate(names))[-2:])
    roles = ["--weights", weights, "--target", target]

    def run(*arguments):
        code, output, errors = cartwheel(*arguments, "--json")
        assert code == 0, errors
        return json.loads(output)

    found = [run("fit", file, *roles, "--test", file, "--report", folder / "report.html", "-o", model)["scores"]]
    found += [run("predict", model, file), run("prune", model, file, "--weights", weights)["scores"]]
    for name in ("out.xlsx", "out.parquet"):
        run("predict", model, file, "-o", folder / name)
        found.append(run("predict", model, folder / name))
    found += [scores["r2"] for scores in run("compare", file, *roles, "--test", file)["scores"].values()]
    clustering = ["-k", 2, "--label", weights, "--assignments", folder / "out.parquet", "--report", folder / "a.html"]
    found += [run("cluster", file, *clustering, "-o", model)["inertia"], run("predict", model, file)]
    return [*found, pl.read_parquet(folder / "out.parquet").rows()]


def test_awkward_names_change_nothing(cartwheel, save, tmp_path):
    expected = outcomes(cartwheel, save, tmp_path, list("pqrstuv"))
    for names in (
        [f"^{name}$" for name in "pqrstuv"],
        ["a", "^.*$", "", *"bc*", LONG],
        ["a", *"bcd*", LONG, ""],
    ):
        assert outcomes(cartwheel, save, tmp_path, names) == expected


def test_patterns_as_names_in_an_untidy_file(cartwheel, save, tmp_path):
    rows = [f"n{row}, {row % 5},{'ab'[row % 2] if row else ''}," for row in range(40)]
    file = save("\n".join(["^id$,^a$,^y$,^e$", *rows, "Total,80,,"]))
    code, _, notes = cartwheel("fit", file, "--report", tmp_path / "report.html", "--missing", "?")
    assert code == 0 and all(word in notes for word in ("totals row", "no target", "naming the rows", "as empty"))


def test_patterns_as_names_in_python(tmp_path):
    table = pl.DataFrame({"^a$": ["x", "y"] * 200, "*": [1.5, 2] * 200, "^y$": ["p", "q"] * 200})
    training, held_out = cw.hold_out(table, "^y$", by_class=True)
    tree = cw.ClassificationTree().fit(training[:, :2], training["^y$"])
    assert tree.score(table, table["^y$"]) == tree.score(held_out, held_out["^y$"]) == 1
    tree.report(tmp_path / "report.html", training[:, :2], training["^y$"])
    assert "^a$" in (tmp_path / "report.html").read_text("utf-8")
