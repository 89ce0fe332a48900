"""`fit` and `apply` as a scikit-learn transformer."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from q2_batchcorrect import api
from q2_batchcorrect.design.joining import as_frame, join_metadata, text_ids
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.spec.corrections import FitOptions
from q2_batchcorrect.spec.declaring import describe


class BatchCorrector(TransformerMixin, BaseEstimator):
    """Correct batch effects inside a Pipeline, so that each fold's test samples stay out of the fit.

    `X` is a DataFrame with samples in rows. Each sample's batch comes from a column of `X`, if it has one of that
    name, or else from `metadata`, by its index. So a fitted pipeline takes any later sample that brings its batch
    along, and `metadata` may be None. Such columns are never passed on as features.

    Covariates are read only by `fit`. The options are those of `fit`.
    """

    def __init__(
        self,
        metadata: pd.DataFrame | None,
        batch_column: str,
        covariates: list[str] | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.metadata = metadata
        self.batch_column = batch_column
        self.covariates = covariates
        self.options = options

    def fit(self, X: pd.DataFrame, y: object = None) -> "BatchCorrector":
        table, metadata = self._split(X)
        self.model_ = api.FUNCTIONS["fit"](table, metadata, self.batch_column, self.covariates, **(self.options or {}))
        self.feature_names_in_ = np.asarray(table.columns, dtype=object)
        self.n_features_in_ = table.shape[1]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The columns are always those of `fit`, in its order, as the next step expects."""
        check_is_fitted(self)
        settings = {name: value for name, value in (self.options or {}).items() if name in ("threads", "scale")}
        table, metadata = self._split(X)
        # The covariates are what is being predicted, so not even a refusal may depend on them.
        hidden = {mix.name.casefold() for mix in self.model_.training.covariates}
        metadata = metadata.loc[:, [str(name).casefold() not in hidden for name in metadata.columns]]
        corrected = api.FUNCTIONS["apply"](table, metadata, self.model_, **settings).table
        unknown = corrected.columns.difference(self.feature_names_in_, sort=False)
        if len(unknown):
            warnings.warn(f"The features {listed(unknown)} were not there in `fit`, and are left out.", stacklevel=2)
        return corrected.reindex(columns=self.feature_names_in_, fill_value=0)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return self.feature_names_in_

    def _split(self, X: object) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The features, and the metadata of their samples."""
        frame = _framed(X)
        carried = [name for name in self._column_names() if name in frame.columns]
        table = frame.drop(columns=carried) if carried else frame
        stored = pd.DataFrame() if self.metadata is None else as_frame(self.metadata)
        if self.batch_column in carried and not text_ids(frame.index).isin(text_ids(stored.index)).all():
            stored = stored.set_axis(text_ids(stored.index), axis=0).reindex(text_ids(frame.index))
        try:
            joined, _ = join_metadata(stored, text_ids(frame.index), text_ids(table.columns))
        except InputError as error:
            fault = "BatchCorrector has no metadata." if self.metadata is None else str(error)
            raise InputError(
                f"{fault} For samples that came later, give X a column '{self.batch_column}' with each one's batch, or "
                "give the fitted pipeline their metadata with set_params(batchcorrector__metadata=...)."
            ) from None
        return table, joined.assign(**{name: frame[name].array for name in carried})

    def _column_names(self) -> list[str]:
        given = {**(self.options or {}), "batch_column": self.batch_column, "covariates": self.covariates}
        names: list[str] = []
        for option in describe(FitOptions):
            value = given.get(option.name)
            if option.names_columns and value:
                names += [value] if isinstance(value, str) else value
        return list(dict.fromkeys(names))


def _framed(X: object) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        raise InputError("BatchCorrector needs a DataFrame indexed by sample ID. Make it the Pipeline's first step.")
    return X
