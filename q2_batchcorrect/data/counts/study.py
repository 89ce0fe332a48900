"""A table and its metadata, validated and joined by sample ID."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from q2_batchcorrect.data.counts.controls import Controls
from q2_batchcorrect.data.counts.controls.reading import read_controls
from q2_batchcorrect.data.counts.known_batches import CountTruth
from q2_batchcorrect.data.counts.links import read_links
from q2_batchcorrect.data.counts.planting import CountTestbed
from q2_batchcorrect.data.counts.private import private_features
from q2_batchcorrect.data.counts.signed import SignedTable, has_negatives
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.ids import require_same_ids
from q2_batchcorrect.data.protocols import Profile, UserTable
from q2_batchcorrect.data.recognising import require_abundances
from q2_batchcorrect.design.cautions import design_cautions
from q2_batchcorrect.design.joining import UserMetadata, as_frame, join_metadata, unusable_samples
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, InputError, counted, listed
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.spec.options import OptionalBatchOptions, ScaleOptions
from q2_batchcorrect.spec.ports import ABUNDANCES, COUNTS, Method

if TYPE_CHECKING:
    from skbio import TreeNode

# Shares of a batch's reads that fall in features which another batch has too.
NO_OVERLAP = 0.01
POOR_OVERLAP = 0.5


@dataclass(frozen=True)
class CountStudy:
    table: Table
    metadata: pd.DataFrame  # In the table's order.
    design: Design
    notes: tuple[str, ...]
    controls: Controls = field(default_factory=Controls)
    mocks: Table | None = None  # The excluded samples among the design's links.

    @classmethod
    def read(cls, table: UserTable, metadata: UserMetadata, options: OptionalBatchOptions) -> "CountStudy":
        """Join and validate. The design may still be one that cannot be corrected."""
        values, joined, notes = read_samples(table, metadata, options, partial(unusable_samples, options=options))
        design = Design.read(joined, options)
        controls = read_controls(values, metadata, design.batch, options)
        study = cls(values, joined, design, (*design.notes, *notes, *controls.notes), controls)
        if design.roles.replicates is None or not design.batch_columns:
            return study
        blanks = pd.Index([]) if controls.blanks is None else controls.blanks.ids
        links, mocks = read_links(values, joined, metadata, design, blanks)
        study = replace(study, design=design.with_links(links), mocks=mocks)
        return study.with_notes(*map(links.account, design.batch_columns))

    @property
    def sample_ids(self) -> pd.Index:
        return self.table.sample_ids

    @property
    def n_excluded(self) -> int:
        return self.table.n_excluded

    @property
    def n_features(self) -> int:
        return len(self.table.feature_ids)

    def take(self, rows: np.ndarray) -> "CountStudy":
        return replace(
            self, table=self.table.take(rows), metadata=self.metadata.iloc[rows], design=self.design.take(rows)
        )

    @property
    def holds(self) -> str:
        return COUNTS if self.table.holds_counts else ABUNDANCES

    def with_design(self, design: Design) -> "CountStudy":
        return replace(self, design=design)

    def with_notes(self, *notes: str) -> "CountStudy":
        return replace(self, notes=(*self.notes, *notes))

    def require_suited(self, name: str, method: Method) -> None:
        if method.takes not in (COUNTS, ABUNDANCES):
            raise InputError(f"{name} is for methylation tables, and this one holds abundances.")
        if method.takes == COUNTS:
            self.table.require_counts()

    def profile(self, as_counts: bool = False, phylogeny: "TreeNode | None" = None) -> Profile:
        from q2_batchcorrect.data.counts.profile import CountProfile  # It loads Numba.

        return CountProfile.of(self.table, as_counts, phylogeny)

    def testbed(self) -> CountTestbed:
        return CountTestbed.of(self.table, lambda table: replace(self, table=table))

    def known_truth(self) -> CountTruth:
        return CountTruth(self.testbed())

    def profile_notes(self) -> list[str]:
        return []

    def matching(self, raw: Profile, corrected: UserTable) -> tuple[Profile, Profile, list[str]]:
        if has_negatives(corrected):
            from q2_batchcorrect.data.counts.ratios import ratio_profiles  # It loads Numba.

            ratios = SignedTable(corrected).like(self.table)
            before, after, note = ratio_profiles(self.table, ratios, self.design)
            return before, after, [note]
        table = Table.from_user(corrected)
        require_same_ids(self.table.whole or self.table, table)
        return raw, raw.like(table.take(table.sample_ids.get_indexer(self.sample_ids)).values), []

    def overlap_note(self) -> str:
        return f"Reads in features that another batch has too: {self.reads_shared.min():.1%} in the worst batch."

    def require_correctable(self) -> None:
        self.design.require_correctable(lone_samples=self.table.sample_ids)
        reads = self.batch_profiles
        shared = (reads @ (reads > 0).T.astype(float)).toarray()
        if (shared >= NO_OVERLAP).all():
            return
        count, island = connected_components(shared >= NO_OVERLAP, directed=False)
        if count > 1:
            labels = np.array(self.design.batch_labels)
            raise DesignError(
                f"Batches {listed(labels[island == 0])} share almost no features with {listed(labels[island != 0])} "
                f"(under {NO_OVERLAP:.0%} of their reads). That is usually a processing difference, not a batch "
                "effect: denoise every run with the same trimming, or collapse the table to genus."
            )

    def cautions(self) -> list[str]:
        cautions = design_cautions(self.design)
        poor = np.array(self.design.batch_labels)[self.reads_shared < POOR_OVERLAP]
        if len(poor):
            cautions.append(
                f"Most reads of {listed(poor)} are in features that no other batch has (as few as "
                f"{self.reads_shared.min():.0%} are shared). Check that all batches were trimmed and named alike."
            )
        elif private := private_features(self.table, self.design, self.batch_profiles, self.controls.contaminants):
            cautions.append(private)
        return cautions

    def sharing(self) -> dict[str, np.ndarray]:
        seen = self.batch_profiles > 0
        return {
            "features": seen.getnnz(axis=1),
            "features in another batch too": seen @ (seen.getnnz(axis=0) > 1).astype(int),
            "share of reads in those": self.reads_shared,
        }

    @cached_property
    def batch_profiles(self) -> sparse.csc_matrix:
        """Each feature's share of each batch's reads."""
        batch = self.design.batch.values
        weights = 1 / np.bincount(batch, self.table.totals)[batch]
        return sparse.csc_matrix((weights, batch, np.arange(len(batch) + 1))) @ self.table.values

    @cached_property
    def reads_shared(self) -> np.ndarray:
        """The share of each batch's reads in features that another batch has too."""
        return self.batch_profiles @ (self.batch_profiles.getnnz(axis=0) > 1).astype(float)


def read_samples(
    table: UserTable,
    metadata: UserMetadata,
    options: Any,  # Those of a correction, a report or `apply`.
    left_out: Callable[[pd.DataFrame], tuple[np.ndarray, list[str]]],  # From the joined metadata, with notes.
) -> tuple[Table, pd.DataFrame, list[str]]:
    """The table and its metadata without the excluded samples, and notes."""
    values = Table.from_user(table, thread_count(options))
    if isinstance(options, ScaleOptions) and options.scale is None:  # An action without the option takes only counts.
        require_abundances(values.values)
    joined, matching = join_metadata(as_frame(metadata), values.sample_ids, values.feature_ids)
    excluded, notes = left_out(joined)
    if excluded.any():
        values = values.take(np.flatnonzero(~excluded))
        joined = joined[~excluded]
    _refuse_empty_samples(values)
    return values, joined, [*values.notes, *matching, *notes]


def _refuse_empty_samples(table: Table) -> None:
    empty = table.sample_ids[table.totals == 0]
    if len(empty):
        raise InputError(
            f"The table has {counted(len(empty), 'sample')} with no reads: {listed(empty)}. Filter them out, for "
            "example with `qiime feature-table filter-samples --p-min-frequency 1`."
        )
