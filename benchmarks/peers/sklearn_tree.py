import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def fit(X, y, **parameters):
    kind = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    tree = kind(random_state=0, **parameters)
    if isinstance(X, pl.DataFrame) and (text := X.select(pl.col(pl.String)).columns):
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        tree = make_pipeline(make_column_transformer((encoder, text), remainder="passthrough"), tree)
    return tree.fit(X, y)
