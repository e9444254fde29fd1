"""Write docs/gallery.md and its pictures. Run it from the project's root: python docs/make_gallery.py

Each example is run exactly as the page prints it.
"""

import io
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

from cartwheel.render.plots import figure_bytes

DOCS = Path(__file__).parent
INTRODUCTION = """\
# Gallery

Every picture is what the code above it draws. [Plots](plots.md) describes the options. The tables are the
[bundled examples](../src/cartwheel/examples/README.md), with their credits, and generated data.
`python docs/make_gallery.py` writes this page."""
SETUP = """\
import numpy as np
import polars as pl
from sklearn.datasets import load_iris

import cartwheel as cw

penguins = cw.read_table("src/cartwheel/examples/penguins.csv")
birds, species = penguins.drop("species"), penguins["species"]
concrete = cw.read_table("src/cartwheel/examples/concrete.csv")
mixes, strength = concrete.drop("compressive_strength"), concrete["compressive_strength"]
random = np.random.default_rng(0)"""

# Under each heading: a picture's name, what it shows, and its code. The last line draws.
EXAMPLES = {
    "Trees": [
        (
            "tree",
            "A classification tree. Each card has its condition above it, and a bar of its class shares.",
            "classifier = cw.ClassificationTree().fit(birds, species).prune(n_leaves=4)\nclassifier.plot()",
        ),
        (
            "large-tree",
            "A large regression tree is cut to its top, and says so. Darker cards predict more.",
            "regressor = cw.RegressionTree().fit(mixes, strength)\nregressor.plot(max_leaves=9)",
        ),
        (
            "model-tree",
            "A model tree has an equation in each leaf.",
            "cw.ModelTree(max_leaf_nodes=4).fit(mixes, strength).plot()",
        ),
    ],
    "A tree and its data": [
        (
            "comparison",
            "Linear regression, steps and line pieces on one column.",
            'outside = pl.DataFrame({"temperature": random.uniform(-5, 35, 300)})\n'
            'degrees = outside["temperature"].to_numpy()\n'
            "demand = 40 + 3 * np.maximum(14 - degrees, 0) + 4 * np.maximum(degrees - 23, 0)\n"
            'cw.compare(outside, pl.Series("demand", demand + random.normal(0, 4, 300))).plot()',
        ),
        (
            "million-rows",
            "A million rows become an image of their density.",
            'hours = pl.DataFrame({"hour": random.uniform(0, 24, 1_000_000)})\n'
            'load = pl.Series("load", 50 - 20 * np.sin(hours["hour"] / 3.8) + random.normal(0, 5, len(hours)))\n'
            "cw.RegressionTree(max_leaf_nodes=12).fit(hours, load).plot_fit(hours, load)",
        ),
        (
            "partition",
            "The regions of two columns.",
            'bills = birds.select("bill_length_mm", "bill_depth_mm")\n'
            "cw.ClassificationTree().fit(bills, species).plot_partition(bills, species)",
        ),
        ("predictions", "Predicted against actual values.", "regressor.plot_predictions(mixes, strength)"),
        ("confusion", "For classes, the confusion matrix.", "classifier.plot_predictions(birds, species)"),
        ("pruning", "The pruning curve, with the chosen size.", "regressor.plot_pruning()"),
        ("importances", "The columns that remove the most error.", "regressor.plot_importances()"),
    ],
    "Clusters": [
        (
            "clusters",
            "Clusters on principal components, beside the true labels.",
            'sizes = birds.drop("island", "sex")\n'
            "clusters = cw.KMeans(3, scale=True).fit(sizes)\n"
            "clusters.plot(sizes, species)",
        ),
        (
            "iris-radar",
            "A radar chart of the three centres of iris.",
            "iris = load_iris()\ncw.KMeans(3).fit(pl.DataFrame(iris.data, schema=iris.feature_names)).plot_centers()",
        ),
        ("centres", "Levels get spokes too.", 'cw.KMeans(3, scale=True).fit(birds.drop("sex")).plot_centers()'),
        ("silhouette", "Each row's silhouette.", "clusters.plot_silhouette(sizes)"),
        (
            "choice",
            "The three curves that choose k, on five generated clusters.",
            "blobs = random.normal(size=(600, 5)) + np.repeat(6 * np.eye(5), 120, axis=0)\ncw.choose_k(blobs).plot()",
        ),
        (
            "rings",
            "Kernel k-means parts shapes that k-means cannot.",
            "angles, radii = random.uniform(0, 2 * np.pi, 900), np.repeat([1, 3], [300, 600])\n"
            "rings = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])\n"
            "rings += random.normal(0, 0.15, rings.shape)\n"
            "cw.KernelKMeans(2).fit(rings).plot(rings)",
        ),
    ],
}


def main():
    names, blocks = {}, [INTRODUCTION, f"```python\n{SETUP}\n```"]
    exec(SETUP, names)
    for heading, examples in EXAMPLES.items():
        blocks.append(f"## {heading}")
        for name, caption, code in examples:
            exec(code, names)
            picture = Image.open(io.BytesIO(figure_bytes(pyplot.gcf(), dpi=150 if name == "tree" else 100)))
            small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
            small.save(DOCS / "images" / f"{name}.png", optimize=True)
            pyplot.close()
            blocks += [caption, f"```python\n{code}\n```", f"![{caption}](images/{name}.png)"]
    (DOCS / "gallery.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
