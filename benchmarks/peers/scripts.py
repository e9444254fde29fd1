"""What a user of pandas and scikit-learn writes in place of each command. Run: scripts.py JOB ARGUMENT ...

Each job imports only what it needs. Its trees are fitted once, with no search for their size, which flatters them.
"""

import pickle
import sys
from pathlib import Path


def labelled(file):
    import pandas as pd

    table = pd.read_csv(file, engine="pyarrow")
    return table.iloc[:, :-1], table.iloc[:, -1]


def encoded(X, *steps, as_indicators=False):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

    if as_indicators:
        encoder = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    else:
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    texts = list(X.select_dtypes(exclude="number"))
    return make_pipeline(make_column_transformer((encoder, texts), remainder="passthrough"), *steps)


def learner(kind, X, **parameters):
    if kind == "model":
        from cubist import Cubist

        return Cubist()
    if kind == "linear":
        from sklearn.linear_model import LinearRegression

        return encoded(X, LinearRegression(), as_indicators=True)
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = DecisionTreeRegressor if kind == "regression" else DecisionTreeClassifier
    return encoded(X, tree(min_samples_leaf=5, random_state=0, **parameters))


def rules(model, **limits):
    if hasattr(model, "output_"):
        return model.output_
    from sklearn.tree import export_text

    return export_text(model[-1], feature_names=model[0].get_feature_names_out(), **limits)


def fit(file, kind, output):
    from sklearn.model_selection import train_test_split

    X, X_test, y, y_test = train_test_split(*labelled(file), test_size=0.2, random_state=0)
    model = learner(kind, X).fit(X, y)
    print(rules(model, max_depth=4), model.score(X_test, y_test))
    if kind == "classification":
        print((y_test == y.mode()[0]).mean())
    else:
        print(learner("linear", X).fit(X, y).score(X_test, y_test))
    Path(output).write_bytes(pickle.dumps(model))


def predict(model_file, file, output):
    import pandas as pd

    model, table = pickle.loads(Path(model_file).read_bytes()), pd.read_csv(file, engine="pyarrow")
    table.assign(prediction=model.predict(table)).to_csv(output, index=False)


def prune(training_file, file, output):
    """scikit-learn cannot prune a fitted tree, so it is fitted again at five prices."""
    (X, y), held_out = labelled(training_file), labelled(file)
    trees = [learner("regression", X, ccp_alpha=y.var() / 10**power).fit(X, y) for power in range(1, 6)]
    score, best = max((tree.score(*held_out), place) for place, tree in enumerate(trees))
    print(rules(trees[best], max_depth=4), score)
    Path(output).write_bytes(pickle.dumps(trees[best]))


def compare(file):
    from sklearn.metrics import r2_score, root_mean_squared_error
    from sklearn.model_selection import cross_val_predict

    X, y = labelled(file)
    for kind in ("linear", "regression", "model"):
        predicted = cross_val_predict(learner(kind, X), X, y)
        print(kind, r2_score(y, predicted), root_mean_squared_error(y, predicted))


def cluster(file, k):
    """With `auto`, the k from 2 to 10 that has the best silhouette."""
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score
    from sklearn.preprocessing import StandardScaler

    table = pd.read_csv(file, engine="pyarrow")
    points = encoded(table, StandardScaler(), as_indicators=True).fit_transform(table)
    counts = range(2, 11) if k == "auto" else [int(k)]
    fits = [KMeans(count, random_state=0).fit_predict(points) for count in counts]
    widths = [silhouette_score(points, labels, sample_size=10_000, random_state=0) for labels in fits]
    print(table.groupby(fits[widths.index(max(widths))]).mean(numeric_only=True), max(widths))


def export(model_file, form, output):
    model = pickle.loads(Path(model_file).read_bytes())
    if form == "rules":
        Path(output).write_text(rules(model, max_depth=100))
    elif form == "onnx":
        from skl2onnx import to_onnx
        from skl2onnx.common.data_types import FloatTensorType

        inputs = [("X", FloatTensorType([None, model[-1].n_features_in_]))]
        Path(output).write_bytes(to_onnx(model[-1], initial_types=inputs).SerializeToString())
    else:
        import matplotlib.pyplot as plt
        from sklearn.tree import plot_tree

        figure, ax = plt.subplots(figsize=(16, 8))
        plot_tree(model[-1], max_depth=4, filled=True, ax=ax)
        figure.savefig(output)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
