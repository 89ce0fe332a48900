"""`fit` and `apply` as a scikit-learn transformer."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from q2_batchcorrect import api
from q2_batchcorrect.errors import InputError, listed


class BatchCorrector(TransformerMixin, BaseEstimator):
    """Correct batch effects inside a Pipeline, so that each fold's test samples stay out of the fit.

    `X` is a DataFrame with samples in rows. Its index finds each sample in `metadata`. Covariates are
    read only by `fit`; `transform` reads the batch columns alone. The options are those of `fit`.
    """

    def __init__(
        self,
        metadata: pd.DataFrame,
        batch_column: str,
        covariates: list[str] | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.metadata = metadata
        self.batch_column = batch_column
        self.covariates = covariates
        self.options = options

    def fit(self, X: pd.DataFrame, y: object = None) -> "BatchCorrector":
        self.model_ = api.FUNCTIONS["fit"](
            _framed(X), self.metadata, self.batch_column, self.covariates, **(self.options or {})
        )
        self.feature_names_in_ = np.asarray(X.columns, dtype=object)
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The columns are always those of `fit`, in its order, as the next step expects."""
        check_is_fitted(self)
        settings = {name: value for name, value in (self.options or {}).items() if name in ("threads", "scale")}
        corrected = api.FUNCTIONS["apply"](_framed(X), self.metadata, self.model_, **settings).table
        unknown = corrected.columns.difference(self.feature_names_in_, sort=False)
        if len(unknown):
            warnings.warn(f"The features {listed(unknown)} were not there in `fit`, and are left out.", stacklevel=2)
        return corrected.reindex(columns=self.feature_names_in_, fill_value=0)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return self.feature_names_in_


def _framed(X: object) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        raise InputError("BatchCorrector needs a DataFrame indexed by sample ID. Make it the Pipeline's first step.")
    return X
