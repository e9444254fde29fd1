import numpy as np

import cartwheel as cw


def table_of(points):
    return ("a,b\n" + "".join(f"{a},{b}\n" for a, b in points)).encode()


def sizes(explorer):
    return [int(text.split()[0]) for text in explorer.page.locator(".profile .name small").all_inner_texts()]


def test_the_slider_moves_the_curves_scatter_radar_and_profiles(explorer, examples):
    X = cw.read_table(examples / "penguins.csv").drop("species")
    explorer.example("penguins.csv").turn_to("Clusters")
    assert len(sizes(explorer)) == cw.choose_k(X, scale=True).k
    assert "resampled rows" in explorer.text("#cluster-notes")
    charts = ("elbow", "silhouette", "gap", "scatter")
    before = {explorer.pixels(chart) for chart in charts}
    explorer.page.fill("#k-slider", "4")
    assert sizes(explorer.settled()) == np.bincount(cw.KMeans(4, scale=True).fit(X).labels_).tolist()
    assert not before & {explorer.pixels(chart) for chart in charts}
    assert explorer.page.locator("#radar polygon").count() == 4
    assert "resampled rows" not in explorer.text("#cluster-notes")  # stability is known only for the recommended k
    assert "Gentoo" in explorer.text("#cross")

    explorer.click(".profile >> nth=1")
    assert explorer.page.locator("#radar .faded").count() == 3
    explorer.page.click("#elbow canvas", position={"x": 5, "y": 40})
    assert sizes(explorer.settled()) == [344]
    assert explorer.type("k", 0).mistake_beside("k") == "Give a whole number from 1 to 100."
    assert explorer.select("label", "").page.is_hidden("#cross")


def test_a_kernel_parts_rings_that_k_means_cuts_across(explorer):
    turns = np.concatenate([np.linspace(0, 2 * np.pi, count, endpoint=False) for count in (60, 200)])
    points = np.column_stack([np.cos(turns), np.sin(turns)]) * np.repeat([1, 4], [60, 200])[:, None]
    explorer.upload("rings.csv", table_of(points)).turn_to("Clusters").type("k", 2)
    assert sorted(sizes(explorer)) != [60, 200]
    assert sorted(sizes(explorer.pick("Neighbours"))) == [60, 200]
    explorer.page.click("#take")
    assert explorer.page.is_hidden("#take-sql")
