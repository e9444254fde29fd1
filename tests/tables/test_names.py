"""Names that polars takes for patterns, and others that are awkward, in every role and through every command."""

import json

import numpy as np
import polars as pl
import pytest

NAMES = ["*", "^a$", "^.*$", "", "n" * 300]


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


@pytest.mark.parametrize("turn", range(7))
def test_awkward_names_change_nothing(cartwheel, save, tmp_path, turn):
    names = [*NAMES, "a", "b"]
    if not EXPECTED:
        EXPECTED.extend(outcomes(cartwheel, save, tmp_path, list("pqrstuv")))
    assert outcomes(cartwheel, save, tmp_path, names[turn:] + names[:turn]) == EXPECTED


EXPECTED = []
