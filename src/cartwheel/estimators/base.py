"""What every estimator shares."""

from collections.abc import Sequence
from copy import copy
from dataclasses import fields, replace
from typing import Any, ClassVar, Generic, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from cartwheel.files.atomic import PathLike
from cartwheel.files.models import Fitted, as_shared, model_document, save_model
from cartwheel.files.models.documents import Document
from cartwheel.files.read_options import ReadOptions


def seed_of(random_state: Any) -> Any:
    """A plain seed: drawn from a generator, or for None from NumPy's global one. Anything else passes through."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return random_state


class Estimator(BaseEstimator, Generic[Fitted]):
    """Holds parameters and, once fitted, a model that knows nothing of scikit-learn."""

    __dataclass_fields__: ClassVar[dict[str, Any]]  # each subclass is a dataclass of its parameters
    model_: Fitted
    n_jobs: int | None
    random_state: Any

    @classmethod
    def from_model(cls, model: Fitted) -> Self:
        """A fitted estimator with the parameters that the model was fitted with."""
        known = cls().get_params()
        settings = {field.name: getattr(model.settings, field.name) for field in fields(model.settings)}
        given = {name: value for name, value in settings.items() if name in known}
        return cls(**given)._adopt(model)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `cartwheel.load` and the command line."""
        save_model(self._model, path)

    def with_missing(
        self, na_values: str | Sequence[str], *, decimal: str | None = None, dates: str | None = None
    ) -> Self:
        """A new estimator that takes `na_values` as missing values in new rows, as one fitted with `--missing` does.

        `decimal` and `dates` say how they are written, as they do for `read_table`.
        """
        from cartwheel.files.reading.types.na_values import notation_for

        notation = notation_for(ReadOptions(missing=na_values, decimal=decimal, dates=dates))
        model: Any = self._model
        return copy(self)._adopt(replace(model, schema=replace(model.schema, notation=notation)))

    def to_dict(self) -> Document:
        """The model as plain lists and dictionaries: exactly what `save` writes."""
        return model_document(self._model)

    def __getstate__(self) -> dict[str, Any]:
        """The state to pickle, which reveals no more of the table than a saved file does."""
        state = dict(super().__getstate__())
        return state | {"model_": as_shared(self.model_)} if "model_" in state else state

    @property
    def _model(self) -> Fitted:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _adopt(self, model: Fitted) -> Self:
        self.model_ = model
        self.n_features_in_ = len(model.schema)
        if model.schema.named:
            self.feature_names_in_ = np.array(model.schema.names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

    def _setting_values(self) -> dict[str, Any]:
        """The parameters that shape the model, with `random_state` as a plain seed."""
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "n_jobs"}
        return values | {"random_state": seed_of(self.random_state)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
