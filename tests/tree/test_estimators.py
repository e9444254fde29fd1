"""What a fitted tree tells about itself, and its file."""

import json
import re

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from tests.tree.tables import awkward_table, friedman


@pytest.fixture(scope="module", params=[0, 3], ids=["regression", "classification"])
def fitted(request):
    table, y, weight = awkward_table(0, 600, request.param)
    kind = cw.ClassificationTree if request.param else cw.RegressionTree
    return kind(pruning=None).fit(table, y, weight), awkward_table(1, 600)[0]


def holds(condition, row):
    """Read one printed condition as a person would."""
    condition = condition.strip("()")
    name = re.search("smooth|tied|gappy|level|other|flag", condition)[0]
    if row[name] is None or condition.endswith(" is missing"):
        return row[name] is None and condition.endswith((" or missing", " is missing"))
    condition = condition.removesuffix(" or missing").replace("is not missing", "is not None")
    if name in ("level", "other") and "None" not in condition:
        return (row[name] in re.findall(r"\b[a-z]\b", condition)) != (" not " in condition)
    return eval(condition, {"true": True, "false": False}, row)


def test_the_printed_conditions_say_where_rows_go(fitted):
    tree, table = fitted
    leaves = tree.leaves()
    for row, leaf in zip(table[:150].iter_rows(named=True), tree.apply(table), strict=False):
        matching = [
            number
            for number, conditions in leaves.select("leaf", "conditions").iter_rows()
            if all(holds(condition, row) for condition in conditions.split(" and "))
        ]
        assert matching == [leaf]


def test_contributions_add_up(fitted):
    tree, table = fitted
    explanation = tree.explain(table)
    total = explanation["baseline"] + explanation.select(pl.selectors.starts_with("contribution")).sum_horizontal()
    expected = tree.predict_proba(table).max(axis=1) if hasattr(tree, "predict_proba") else tree.predict(table)
    np.testing.assert_allclose(total, expected, atol=1e-12)
    assert (explanation["prediction"].to_numpy() == tree.predict(table)).all()
    assert explanation["path"].equals(explanation.join(tree.leaves(), on="leaf", maintain_order="left")["conditions"])


def test_rows_beyond_the_training_range_are_marked():
    x = np.arange(100.0)[:, None]
    tree = cw.RegressionTree().fit(x, x[:, 0] >= 50)
    assert tree.explain([[-1], [0], [49.2], [99], [1e6]])["outside_range"].to_list() == [True, False, True, False, True]


def test_importances_find_the_columns_that_matter():
    importances = cw.RegressionTree().fit(*friedman(3_000, 8)).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[:5].min() > 10 * importances[5:].max()


def test_class_weights_are_row_weights():
    table, y, _ = awkward_table(0, 400, 2)
    by_class = cw.ClassificationTree(class_weight={0: 5}).fit(table, y)
    by_row = cw.ClassificationTree().fit(table, y, np.where(y == 0, 5, 1))
    assert (by_class.predict_proba(table) == by_row.predict_proba(table)).all()
    balanced = cw.ClassificationTree(class_weight="balanced", max_depth=0).fit(table, y)
    np.testing.assert_allclose(balanced.predict_proba(table[:1]), [[0.5, 0.5]])
    with pytest.raises(cw.CartwheelError, match="'maybe'"):
        cw.ClassificationTree(class_weight={"maybe": 2}).fit(table, y)


def test_the_top_of_a_tree(fitted):
    text = fitted[0].rules(max_leaves=4)
    assert text.count("→") == 4
    assert (
        sum(map(int, re.findall(r"… (\d+) leaves", text))) + text.count("→") - text.count("…")
        == fitted[0].get_n_leaves()
    )


def test_a_saved_tree_comes_back_whole(fitted, tmp_path):
    tree, table = fitted
    tree.save(tmp_path / "model.json")
    loaded = cw.load(tmp_path / "model.json")
    assert type(loaded) is type(tree)
    assert loaded.get_params() == tree.get_params()
    assert loaded.to_dict() == tree.to_dict() == json.loads((tmp_path / "model.json").read_text())
    assert loaded.predict(table).tobytes() == tree.predict(table).tobytes()
    assert loaded.explain(table).equals(tree.explain(table))
    assert loaded.pruning_path_.equals(tree.pruning_path_)
    assert loaded.prune(n_leaves=7).rules() == tree.prune(n_leaves=7).rules()


@pytest.mark.parametrize(
    "labels",
    [np.array(["a", "bb"]), np.array(["a", "b"], object), np.array([3, -1], np.int8), np.array([True, False])],
    ids=str,
)
def test_classes_keep_their_type(labels, tmp_path):
    X, y = np.arange(40.0)[:, None], np.repeat(labels, 20)
    cw.ClassificationTree(class_weight={labels[0]: 2}).fit(X, y).save(tmp_path / "model.json")
    np.testing.assert_array_equal(cw.load(tmp_path / "model.json").predict(X), y, strict=True)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda saved: saved.update(version=3), "newer Cartwheel"),
        (lambda saved: saved.pop("nodes"), "'nodes' is absent"),
        (lambda saved: saved["nodes"]["left"].__setitem__(0, 0), "do not form a tree"),
        (lambda saved: saved["nodes"]["feature"].__setitem__(0, 99), "column that does not exist"),
        (lambda saved: saved["nodes"]["value"].pop(), "'value' has"),
        (lambda saved: saved["nodes"]["count"].__setitem__(0, 10**30), "out of range"),
        (lambda saved: max(saved["nodes"]["left_levels"], key=len).append(99), "level that does not exist"),
        (lambda saved: saved.update(target="other"), "checksum"),
    ],
)
def test_an_edited_file_is_refused(fitted, tmp_path, edit, cause):
    saved = fitted[0].to_dict()
    edit(saved)
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(cw.CartwheelError, match=cause):
        cw.load(tmp_path / "model.json")


def test_a_reformatted_file_opens_and_a_cut_one_does_not(fitted, tmp_path):
    text, path = json.dumps(fitted[0].to_dict(), indent=2, sort_keys=True), tmp_path / "model.json"
    path.write_text(text)
    assert cw.load(path).rules() == fitted[0].rules()
    path.write_text(text[:-100])
    with pytest.raises(cw.CartwheelError, match="cut short"):
        cw.load(path)
