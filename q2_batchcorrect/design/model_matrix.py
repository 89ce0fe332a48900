"""Batches and covariates as model matrices, and whether they can be told apart."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.design.columns import read_batch, read_covariate
from q2_batchcorrect.design.gaps import gap_notes, refuse_lone_values, require_no_gaps
from q2_batchcorrect.design.links import Links
from q2_batchcorrect.design.roles import Roles
from q2_batchcorrect.errors import DesignError, InputError, listed
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.declaring import Options
from q2_batchcorrect.spec.options import OptionalBatchOptions
from q2_batchcorrect.stats.bases import orthonormal_basis, orthonormalise
from q2_batchcorrect.stats.gaps import with_gaps_filled
from q2_batchcorrect.stats.linear_model import TermTests
from q2_batchcorrect.stats.variables import NO_VALUE, Variable

_NO_OVERLAP = 1e-9
_ENTANGLED = 0.2  # A covariate with less than this share of its variation to itself cannot be tested by itself.
_MOST_PREDICTING = 100  # A further batch column with more levels is too costly to fill gaps by.
_MOST_TABULATED = 6  # A number with more different values is summarised by its range.
_BRIDGES = (
    "Or run a few specimens again in the other batches, and name them in the replicate_column of `correct` or "
    "`correct_distances`."
)


@dataclass(frozen=True)
class Design:
    batch: Variable  # With no batch column, every sample is in one unnamed batch.
    covariates: tuple[Variable, ...] = ()
    notes: tuple[str, ...] = ()
    other_batches: tuple[Variable, ...] = ()
    roles: Roles = field(default_factory=Roles)

    def __post_init__(self) -> None:
        if any(covariate.n_gaps for covariate in self.covariates):
            beside = [column for column in self.other_batches if len(column.sizes) <= _MOST_PREDICTING]
            object.__setattr__(self, "covariates", with_gaps_filled(self.covariates, self.batch.values, beside))

    @classmethod
    def read(cls, metadata: pd.DataFrame, options: OptionalBatchOptions) -> "Design":
        names = options.covariates or []
        categorical = options.categorical_covariates or []
        stray = [name for name in categorical if name not in names]
        if stray:
            raise InputError(f"categorical_covariates names {listed(stray)}. Name each among the covariates too.")
        batch, *others = _read_batches(metadata, options)
        given = [read_covariate(metadata, name, name in categorical) for name in names]
        limits.check(
            "covariate columns", sum(1 if covariate.is_numeric else len(covariate.sizes) - 1 for covariate in given)
        )
        refuse_lone_values(given)
        if getattr(options, "as_published", False):
            require_no_gaps(given, "The published form", "leave out as_published")
        kept = tuple(covariate for covariate in given if not covariate.is_constant)

        notes = [f"Batch: {_readings([batch, *others])}. Covariates: {_readings(kept)}.", *gap_notes(given)]
        for covariate in given:
            if covariate.is_constant:
                notes.append(f"Covariate '{covariate.name}' is constant, so it was left out.")
        return cls(batch, kept, tuple(notes), tuple(others), Roles.read(metadata, options))

    @property
    def batch_columns(self) -> tuple[Variable, ...]:
        """None, one or several."""
        return (self.batch, *self.other_batches) if self.batch.name else ()

    def with_columns_of(self, metadata: pd.DataFrame, options: Options) -> "Design":
        """With the further batch columns that a method's own options name."""
        others = _read_batches(metadata, options)[1:] if isinstance(options, OptionalBatchOptions) else []
        return replace(self, other_batches=tuple(others)) if others else self

    def with_links(self, links: Links | None) -> "Design":
        return replace(self, roles=replace(self.roles, links=links))

    @property
    def without_mocks(self) -> "Design":
        links = self.roles.links
        return self if links is None else self.with_links(links.without_mocks())

    @property
    def linked(self) -> "Design":
        """With the batches that replicates link taken as one. What varies within those can be told from the batch."""
        links = self.roles.links
        return self if links is None else Design(links.islands(self.batch), self.covariates)

    @property
    def estimable(self) -> "Design":
        """Without the covariates that the batches determine. Only replicates can tell those from the batch."""
        if self.roles.links is None:
            return self
        design = replace(self, covariates=())
        for covariate in self.covariates:
            wider = replace(self, covariates=(*design.covariates, covariate))
            by_column = [replace(wider, batch=column) for column in self.batch_columns]
            if not any(each.is_confounded() or each.share_within(covariate) < _NO_OVERLAP for each in by_column):
                design = wider
        return design

    @property
    def batch_labels(self) -> tuple[str, ...]:
        return self.batch.levels or ()

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The rows of each batch."""
        return np.split(np.argsort(self.batch.values, kind="stable"), np.cumsum(self.batch.sizes)[:-1])

    @cached_property
    def indicators(self) -> sparse.csr_matrix:
        """Batches by samples."""
        batch = self.batch.values
        return sparse.csc_matrix((np.ones(len(batch)), batch, np.arange(len(batch) + 1))).tocsr()

    @property
    def matrix(self) -> np.ndarray:
        """The covariates' columns (samples by columns), less any that the others determine."""
        return self._coded[0]

    @property
    def owners(self) -> np.ndarray:
        """For each column of `matrix`, its covariate."""
        return self._coded[1]

    @cached_property
    def _coded(self) -> tuple[np.ndarray, np.ndarray]:
        pieces = [covariate.matrix() for covariate in self.covariates]
        columns = np.hstack([np.empty((len(self.batch.values), 0)), *pieces])
        kept = orthonormalise(columns - columns.mean(axis=0))[1]
        owners = np.repeat(np.arange(len(pieces)), [piece.shape[1] for piece in pieces] or 0)
        return columns[:, kept], owners[kept]

    @cached_property
    def families(self) -> np.ndarray:
        """A number for each covariate. Those that nearly determine each other, as cell fractions do, share one."""
        numbers = np.arange(len(self.covariates))
        if len(numbers) < 2:
            return numbers
        pieces = [self.within_batches(covariate.matrix()) for covariate in self.covariates]
        entangled = np.zeros(len(pieces), bool)
        for index, piece in enumerate(pieces):
            others = orthonormal_basis(np.hstack(pieces[:index] + pieces[index + 1 :]))
            correlations = np.linalg.svd(others.T @ orthonormal_basis(piece), compute_uv=False)
            entangled[index] = 1 - correlations.max(initial=0) ** 2 < _ENTANGLED
        numbers[entangled] = entangled.argmax()
        return np.unique(numbers, return_inverse=True)[1]

    def take(self, rows: np.ndarray) -> "Design":
        if len(rows) == len(self.batch.values):
            return self
        return Design(
            batch=self.batch.take(rows),
            covariates=tuple(covariate.take(rows) for covariate in self.covariates),
            other_batches=tuple(column.take(rows) for column in self.other_batches),
            roles=self.roles.take(rows),
        )

    def labelled(self, covariate: Variable) -> "Design":
        """The batch and this one covariate, for the samples that have a value of it."""
        return Design(self.batch, (covariate,)).take(np.flatnonzero(covariate.known))

    def share_within(self, covariate: Variable) -> float:
        """Its `overlap`, among the samples that have a value."""
        if not covariate.n_gaps:
            return self.overlap(covariate.matrix())
        labelled = self.labelled(covariate)
        return labelled.overlap(labelled.covariates[0].matrix())

    @cached_property
    def tests(self) -> TermTests:
        return self._tests([self.owners == index for index in range(len(self.covariates))])

    @cached_property
    def family_tests(self) -> TermTests:
        """The covariates of a family are tested together, and share the result."""
        return self._tests([self.families[self.owners] == family for family in self.families])

    def _tests(self, tested: list[np.ndarray]) -> TermTests:
        return TermTests.of(self.batch.values, self.matrix, self.within_batches(self.matrix), tested)

    def within_batches(self, columns: np.ndarray) -> np.ndarray:
        """The columns less their batch means."""
        means = np.array([columns[rows].mean(axis=0) for rows in self.members])
        return columns - means[self.batch.values]

    def overlap(self, columns: np.ndarray) -> float:
        """The share of the columns' variation that lies within batches, for their worst-placed contrast."""
        within = self.within_batches(orthonormal_basis(columns - columns.mean(axis=0)))
        return float(np.linalg.eigvalsh(within.T @ within).min(initial=1))

    def is_confounded(self, columns: np.ndarray | None = None) -> bool:
        """Whether the batches determine some contrast of these columns, by default the covariates'."""
        return self.overlap(self.matrix if columns is None else columns) < _NO_OVERLAP

    def cross_table(self, covariate: Variable) -> pd.DataFrame:
        batch = pd.Series(self.batch.labels, name=self.batch.name)
        values = pd.Series(covariate.labels, name=covariate.name)
        if covariate.is_numeric and values.nunique() > _MOST_TABULATED:
            return values.groupby(batch).agg(["count", "min", "median", "max"]).rename_axis(columns=covariate.name)
        table = pd.crosstab(batch, values.mask(~covariate.known))
        if covariate.n_gaps:
            gaps = pd.Series(~covariate.known).groupby(batch).sum()
            table = table.reindex(gaps.index, fill_value=0)
            table[NO_VALUE] = gaps
        return table

    def require_several_batches(self) -> None:
        if self.batch.is_constant:
            raise DesignError(
                f"Every sample has '{self.batch_labels[0]}' in column '{self.batch.name}', so there is only one batch "
                "and nothing to correct. Check the batch column, and that the table holds every batch."
            )

    def require_correctable(self, lone_samples: pd.Index | None) -> None:
        """Refuse what no correction can do. Pass the sample IDs to refuse one-sample batches too."""
        self.require_several_batches()
        name = self.batch.name
        lone = self.batch.sizes[self.batch.values] == 1
        if lone.all():
            raise DesignError(f"Every sample has its own value in column '{name}'. Give a column that groups samples.")
        if lone.any() and lone_samples is not None:
            raise DesignError(
                f"In column '{name}', these batches hold one sample each: {listed(self.batch.labels[lone])} (samples "
                f"{listed(lone_samples[lone])}). One sample cannot show a batch effect: drop it, or merge its batch "
                "with another."
            )
        self._refuse_confounding()

    def _refuse_confounding(self) -> None:
        linked = self.linked
        links = self.roles.links
        remedy = _BRIDGES if links is None else f"{links.account(self.batch)} Replicates must link the groups' batches."
        for covariate in self.covariates:
            name = covariate.name
            if len(covariate.levels or ()) == covariate.known.sum():
                raise DesignError(f"Every sample has its own value of '{name}'. Take it out of the covariates.")
            if linked.share_within(covariate) < _NO_OVERLAP:
                raise DesignError(
                    f"'{name}' is confounded with '{self.batch.name}': some of its values never share a batch "
                    f"with the rest, so removing the batch effect would remove the effect of '{name}' too.\n\n"
                    f"{self.show_crossing(covariate)}\n\nNo method can separate the two. Process a batch that "
                    f"holds the different groups together, or keep only groups that share batches. {remedy}"
                )
        if len(self.covariates) > 1 and linked.is_confounded():
            names = listed(covariate.name for covariate in self.covariates)
            tables = "\n\n".join(map(self.show_crossing, self.covariates))
            raise DesignError(
                f"Together, the covariates {names} are confounded with '{self.batch.name}'. "
                f"Drop one of them, or process a batch that mixes their values. {remedy}\n\n{tables}"
            )

    def show_crossing(self, covariate: Variable) -> str:
        return self.cross_table(covariate).to_string(max_rows=60, max_cols=15)


def _read_batches(metadata: pd.DataFrame, options: OptionalBatchOptions) -> list[Variable]:
    names = [] if options.batch_column is None else [options.batch_column]
    others = getattr(options, "other_batch_columns", None) or []
    if others and not names:
        raise InputError("other_batch_columns come beside a batch_column. Name one of them as that.")
    names += others
    for name in names:
        if name in (options.covariates or ()):
            raise InputError(
                f"'{name}' is both {'the' if name == options.batch_column else 'a'} batch column and a covariate. "
                "Covariates are the biology to keep, so take it out of the covariates."
            )
    batches = [read_batch(metadata, name) for name in names]
    for batch in batches:
        limits.check("batches", len(batch.sizes))
    return batches or [Variable("", np.zeros(len(metadata), np.int64), ("all samples",))]


def _readings(variables: Iterable[Variable]) -> str:
    return ", ".join(variable.reading for variable in variables if variable.name) or "none"
