"""Results that come with a report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from q2_batchcorrect.data.results import Result
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.report.report import Report


@dataclass(frozen=True)
class ReportedResult(Result):
    make_report: Callable[[], Report] = field(repr=False)

    @cached_property
    def report(self) -> Report:
        """Made when first asked for."""
        return self.make_report()


@dataclass(frozen=True)
class ModelResult(ReportedResult):
    model: BatchModel


@dataclass(frozen=True)
class LatentResult(ReportedResult):
    latent: Any = field(repr=False)  # A scikit-bio OrdinationResults.


@dataclass(frozen=True)
class DifferentialResult:
    """Which features differ. `effects` has a row for each feature and contrast, in the table's order."""

    effects: pd.DataFrame = field(repr=False)
    notes: tuple[str, ...]
    methods: str = field(repr=False)  # A paragraph for a paper, and its references.
    make_by_batch: Callable[[], pd.DataFrame] = field(repr=False)
    make_report: Callable[[], Report] = field(repr=False)

    @cached_property
    def by_batch(self) -> pd.DataFrame:
        """A row for each feature, contrast and batch that has an estimate. Made when first asked for."""
        return self.make_by_batch()

    @cached_property
    def report(self) -> Report:
        return self.make_report()


@dataclass(frozen=True)
class FactorResult:
    """Hidden factors, with samples in rows, and the table without them."""

    factors: pd.DataFrame = field(repr=False)
    coefficients: pd.DataFrame | None = field(repr=False)  # With `as_published`, the method's own tests.
    notes: tuple[str, ...]
    methods: str = field(repr=False)  # A paragraph for a paper, and its references.
    make_table: Callable[[], Any] = field(repr=False)
    make_report: Callable[[], Report] = field(repr=False)

    @cached_property
    def table(self) -> Any:
        """For plots, in the form and on the scale that it came in. Made when first asked for."""
        return self.make_table()

    @cached_property
    def report(self) -> Report:
        return self.make_report()


@dataclass(frozen=True)
class DistanceResult:
    """Corrected distances, in the form and order that they came in."""

    distances: Any = field(repr=False)
    notes: tuple[str, ...]
    methods: str = field(repr=False)  # A paragraph for a paper, and its references.
    make_ordination: Callable[[], Any] = field(repr=False)
    make_report: Callable[[], Report] = field(repr=False)

    @cached_property
    def ordination(self) -> Any:
        """The first ten principal coordinates, as a scikit-bio OrdinationResults."""
        return self.make_ordination()

    @cached_property
    def report(self) -> Report:
        return self.make_report()
