"""The tree view, in Chromium."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import cartwheel as cw


@pytest.fixture(scope="module")
def fitted(examples, tmp_path_factory):
    table = cw.read_table(examples / "concrete.csv").sample(fraction=1, shuffle=True, seed=0)
    X, y = table.drop("compressive_strength"), table["compressive_strength"]
    tree = cw.RegressionTree(max_leaf_nodes=40, pruning=None).fit(X[:800], y[:800])
    tree.report(path := tmp_path_factory.mktemp("report") / "tree.html", X[800:], y[800:])
    return tree, path


@pytest.fixture
def report(page, fitted):
    page.goto(fitted[1].as_uri())
    return page


def test_the_page_is_one_file(page, fitted):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(fitted[1].as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [fitted[1].as_uri()]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 300)") == [True] * 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366


def test_branches_fold_and_open_and_never_overlap(report):
    nodes = report.locator(".node")
    at_first = nodes.count()
    assert 7 <= at_first < 79
    report.locator('.node[data-key="0"] .fold').click()
    assert nodes.count() == 1
    assert "40 leaves" in nodes.inner_text()
    report.get_by_label("Open all branches").click()
    boxes = nodes.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().toJSON())")
    assert len(boxes) == 79
    assert all(
        any(a[end] < b[start] or b[end] < a[start] for start, end in (("left", "right"), ("top", "bottom")))
        for a, b in combinations(boxes, 2)
    )
    report.get_by_label("Reset the view").click()
    assert nodes.count() == at_first


def test_the_tree_zooms_and_pans(report):
    root = report.locator('.node[data-key="0"]')
    root.locator("b").click()
    width = root.bounding_box()["width"]
    report.get_by_label("Zoom in").click()
    assert root.bounding_box()["width"] == pytest.approx(1.3 * width, rel=0.01)
    report.get_by_label("Fit to the frame").click()
    root.locator("b").click()
    report.mouse.wheel(0, 100)
    report.wait_for_function(f"() => document.querySelector('.node').getBoundingClientRect().width < {0.9 * width}")
    before = root.bounding_box()
    report.mouse.move(before["x"] + 20, before["y"] + 10)
    report.mouse.down()
    report.mouse.move(before["x"] + 120, before["y"] + 40, steps=3)
    report.mouse.up()
    assert root.bounding_box()["x"] == pytest.approx(before["x"] + 100, abs=1)


def test_the_keyboard_walks_the_tree(report):
    report.locator('.node[data-key="0"]').focus()
    for key in ("ArrowDown", "ArrowRight"):
        report.keyboard.press(key)
    assert "Branch 2" in report.inner_text("#details")
    report.keyboard.press("Enter")
    assert report.get_attribute(".node:focus", "aria-expanded") == "false"
    report.keyboard.press("ArrowUp")
    assert "The whole tree" in report.inner_text("#details")


def test_the_leaf_table_has_the_rules_and_sorts_and_leads_to_the_tree(report, fitted):
    leaves = fitted[0].leaves()
    rules = report.locator("#leaves tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('.chip')].map(chip => chip.textContent).join(' and '))"
    )
    assert rules == leaves["conditions"].to_list()
    for descending in (False, True):
        report.locator("#leaves th button", has_text="Rows").first.click()
        sizes = report.locator("#leaves td:nth-child(4)").all_inner_texts()
        assert list(map(int, sizes)) == sorted(leaves["rows"], reverse=descending)
    deepest = leaves.sort("leaf").row(-1, named=True)
    report.locator("#leaves .link", has_text=str(deepest["leaf"])).click()
    assert report.get_attribute('.node[aria-selected="true"]', "data-key") == str(deepest["leaf"])
    assert " and ".join(report.locator(".rule li").all_text_contents()) == deepest["conditions"]


def test_names_stay_text(page, tmp_path):
    name, level, label = "</script><b>花瓣 {{ 1 }}", '"><i id=made>$a$', "<!-- <u>it's"
    X, y = pl.DataFrame({name: [level, "b"] * 30}), pl.Series("</title><s>", [label, "other"] * 30)
    cw.ClassificationTree().fit(X, y).report(path := tmp_path / "out.html", X, y)
    page.goto(path.as_uri())
    assert page.title() == "What predicts </title><s>"
    assert name in page.text_content(".node .question")
    assert "<i id=made>$a$" in page.text_content("#leaves")
    assert label in page.text_content(".legend")
    assert not page.locator("#made, u, s").count()


@pytest.mark.parametrize("rows", [1, 1_100])
def test_a_single_leaf_and_a_very_deep_tree_show(page, tmp_path, rows):
    x = np.arange(rows)
    tree = cw.RegressionTree(pruning=None, min_samples_leaf=1).fit(x[:, None], x % 2)
    tree.report(path := tmp_path / "out.html")
    page.goto(path.as_uri())
    page.get_by_label("Open all branches").click()
    assert page.locator(".node").count() == 2 * rows - 1


def test_a_notebook_shows_the_same_view_twice_over(page, fitted, tmp_path):
    assert "<iframe" not in cw.RegressionTree()._repr_html_()
    outputs = [fitted[0]._repr_mimebundle_()["text/html"], fitted[0].prune(n_leaves=2)._repr_html_()]
    (path := tmp_path / "notebook.html").write_text("<meta charset=utf-8>" + "".join(outputs), "utf-8")
    page.goto(path.as_uri())
    first, second = (page.frame_locator("iframe").nth(place) for place in (0, 1))
    first.locator('.node[data-key="0"] .fold').click()
    second.locator('.node[data-key="2"] b').click()
    assert (first.locator(".node").count(), second.locator(".node").count()) == (1, 3)
    assert "Leaf 2" in second.locator("#details").inner_text()
    assert "all rows" not in page.locator("body").inner_text()
    page.evaluate("document.querySelectorAll('iframe, style').forEach(tag => tag.remove())")  # as if not trusted
    assert "all rows" in page.locator("body").inner_text()


@pytest.mark.parametrize(
    ("estimator", "card"),
    [
        (cw.ClassificationTree(max_depth=0, class_weight={"b": 9}), "b 25% of 400"),
        (cw.LogisticTree(max_depth=0), "a 75% of 400 1 term"),
    ],
)
def test_a_card_shows_its_class_with_the_share_of_its_rows(page, tmp_path, estimator, card):
    x = np.arange(400.0)
    estimator.fit(pl.DataFrame({"x": x}), np.where((x % 2 == 0) & (x >= 200), "b", "a")).report(tmp_path / "tree.html")
    page.goto((tmp_path / "tree.html").as_uri())
    assert page.locator(".node").inner_text().split() == card.split()
