"""Samples that name a specimen: what a model remembers of them, and how they tie a new batch to earlier ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.controls import Controls
from q2_batchcorrect.data.counts.model import Step
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.specimens import MOST_SPECIMENS, Specimens
from q2_batchcorrect.design.columns import find_column, find_label, is_blank
from q2_batchcorrect.design.joining import UserMetadata, as_frame, join_metadata
from q2_batchcorrect.design.labels import label_text
from q2_batchcorrect.design.links import NO_SPECIMEN, Links
from q2_batchcorrect.errors import listed
from q2_batchcorrect.methods.counts.correct.bias.scoring import grains_of

_NEARLY_ALL = 0.9
_LEAST_READS = 0.1  # Of the samples' median.
_LEAST_COVERED = 0.01  # Of a sample's reads. A mock with less in the model's features can tell nothing about them.


class Replicates(NamedTuple):
    links: Links
    mocks: Table | None


def read_replicates(
    table: Table, joined: pd.DataFrame, metadata: UserMetadata, column: str, controls: Controls
) -> Replicates:
    """For later samples. `joined` holds their rows of `metadata`. A blank, or a failed mock, repeats nothing."""
    whole = table.whole or table
    everyone = join_metadata(as_frame(metadata), whole.sample_ids, whole.feature_ids)[0]
    is_mock = ~whole.sample_ids.isin(table.sample_ids) & ~is_blank(find_column(everyone, column))
    is_mock &= whole.totals >= _LEAST_READS * np.median(table.totals)
    if controls.blanks is not None:
        is_mock &= ~whole.sample_ids.isin(controls.blanks.ids)
    mocks = whole.take(np.flatnonzero(is_mock)) if is_mock.any() else None
    return Replicates(Links.read(joined, column, everyone[is_mock]), mocks)


@dataclass(frozen=True)
class Named:
    """The samples and mocks that name a specimen."""

    rows: np.ndarray  # In the table, or -1 for a mock.
    specimens: np.ndarray
    shares: sparse.csr_matrix
    grains: np.ndarray
    metadata: pd.DataFrame
    names_all: bool  # Every sample has a specimen, so one that was run once was not meant as a bridge.

    @classmethod
    def of(cls, table: Table, metadata: pd.DataFrame, replicates: Replicates, features: np.ndarray) -> "Named":
        links, mocks = replicates
        tables = [table] if mocks is None else [table, mocks]
        shares = sparse.vstack([each.shares(features) for each in tables], format="csr")
        is_named = links.specimens != NO_SPECIMEN
        kept = np.flatnonzero(is_named & (shares @ np.ones(len(features)) >= _LEAST_COVERED))
        return cls(
            rows=np.where(kept < links.n_samples, kept, -1),
            specimens=np.array(links.labels, dtype=object)[links.specimens[kept]],
            shares=shares[kept],
            grains=np.concatenate([grains_of(each) for each in tables])[kept],
            metadata=(metadata if mocks is None else pd.concat([metadata, links.mocks])).iloc[kept],
            names_all=bool(is_named[: links.n_samples].mean() > _NEARLY_ALL),
        )

    def take(self, chosen: np.ndarray) -> "Named":
        arrays = {name: getattr(self, name)[chosen] for name in ("rows", "specimens", "shares", "grains")}
        return replace(self, metadata=self.metadata.iloc[chosen], **arrays)

    def places(self, column: str, batches: list[str]) -> np.ndarray:
        """Each one's place among these batches, or -1."""
        labels = find_column(self.metadata, column)
        by_value = pd.api.types.is_numeric_dtype(labels)
        places = {label: find_label(label_text(label), batches, by_value) for label in labels.dropna().unique()}
        return np.array([-1 if places.get(label) is None else places[label] for label in labels], int)

    def corrected(self, steps: list[Step]) -> "Named":
        """Without the bias of those of their batches that the steps know."""
        shares = self.shares.copy()
        rows = shares.tocoo().row
        for step in steps:
            batch = self.places(step.column, step.batches)[rows]
            shares.data *= np.exp(-step.log_bias[batch, shares.indices] * (batch >= 0))
        ones = np.ones(shares.shape[1])
        shares.data *= (self.shares @ ones / (shares @ ones))[rows]
        return replace(self, shares=shares)

    def known_to(self, steps: list[Step]) -> "Named":
        return self.take(
            np.flatnonzero(np.all([self.places(each.column, each.batches) >= 0 for each in steps], axis=0))
        )

    def profiles(self, labels: list[str]) -> Specimens:
        """Of those of the specimens that are here."""
        labels = [label for label in labels if label in set(self.specimens)]
        if not labels:
            return Specimens.none(self.shares.shape[1])
        members = sparse.csr_matrix(np.array(labels, dtype=object)[:, None] == self.specimens, dtype=float)
        runs = members.getnnz(axis=1).astype(float)
        return Specimens(labels, (members @ self.shares).toarray() / runs[:, None], runs)


def earlier_specimens(stored: Specimens, named: Named, steps: list[Step], features: np.ndarray) -> Specimens:
    """The model's, for these of its features, and any that the table itself holds in a batch that the model knows."""
    known = named.known_to(steps)
    repeated = set(named.specimens[~named.metadata.index.isin(known.metadata.index)])
    in_table = known.corrected(steps).profiles(sorted(repeated - set(stored.labels)))
    return replace(stored, profiles=stored.profiles[:, features]).joined(in_table)


def remembered(stored: Specimens, named: Named, steps: list[Step], features: np.ndarray) -> Specimens:
    """With the further specimens that a later batch may repeat: mocks first, then those that were run most."""
    known = named.known_to(steps)
    runs = (
        pd.DataFrame({"is_mock": known.rows < 0, "runs": 1})
        .groupby(known.specimens)
        .agg({"is_mock": "any", "runs": "sum"})
    )
    runs = runs.drop(stored.labels, errors="ignore")
    if named.names_all:
        runs = runs[runs["is_mock"] | (runs["runs"] > 1)]
    labels = runs.sort_values(["is_mock", "runs"], ascending=False, kind="stable").index
    further = known.corrected(steps).profiles(list(labels[: MOST_SPECIMENS - len(stored.labels)]))
    profiles = np.zeros((len(further.labels), stored.profiles.shape[1]))
    profiles[:, features] = further.profiles
    return stored.joined(replace(further, profiles=profiles))


def unlinked_notes(named: Named, earlier: Specimens, steps: list[Step]) -> list[str]:
    """Where few samples name a specimen, one that the model cannot place was probably meant as a bridge."""
    is_new = ~named.metadata.index.isin(named.known_to(steps).metadata.index)
    is_meant = (named.rows < 0) | (not named.names_all)
    unknown = sorted(set(named.specimens[is_new & is_meant]) - set(earlier.labels))
    if unknown:
        return [
            f"The model holds no earlier run of {listed(unknown)}, so these link nothing. If a batch that it knows had "
            "one, put that sample in the table too, with its specimen named."
        ]
    return []
