"""Specimens that were run in several batches, and so link them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from q2_batchcorrect.design.columns import find_column, find_label, is_blank
from q2_batchcorrect.design.labels import label_text
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.stats.variables import Variable

NO_SPECIMEN = -1
_FOLDS = 5


@dataclass(frozen=True)
class Links:
    """Rows are the study's samples, followed by its mocks: excluded samples that repeat a specimen."""

    name: str  # Of the column.
    labels: tuple[str, ...]
    specimens: np.ndarray  # For each row, a place in `labels`, or `NO_SPECIMEN`.
    mocks: pd.DataFrame = field(default_factory=pd.DataFrame)  # Their metadata.
    cautions: tuple[str, ...] = ()  # On the replicates that were set aside.

    @classmethod
    def read(cls, metadata: pd.DataFrame, name: str, mocks: pd.DataFrame) -> "Links":
        codes, labels = specimen_codes(find_column(pd.concat([metadata, mocks]) if len(mocks) else metadata, name))
        return cls(name, labels, codes, mocks)

    @property
    def n_samples(self) -> int:
        return len(self.specimens) - len(self.mocks)

    def batches(self, column: Variable) -> np.ndarray:
        """Each row's batch. It is -1 for a mock of a batch that holds no sample."""
        if not len(self.mocks):
            return column.values
        labels = find_column(self.mocks, column.name).astype(object).map(label_text)
        places = [find_label(label, column.levels or (), column.from_numbers) for label in labels]
        return np.r_[column.values, [-1 if place is None else place for place in places]]

    def spanning(self, column: Variable) -> np.ndarray:
        """As `specimens`, but only those that are in two or more of these batches."""
        return spanning(self.specimens, self.batches(column))

    def linking(self, columns: tuple[Variable, ...]) -> np.ndarray:
        """A mask of the rows that link batches of any of these columns."""
        return np.any([self.spanning(column) != NO_SPECIMEN for column in columns], axis=0)

    def islands(self, column: Variable) -> Variable:
        """Each sample's group of batches that are linked, directly or through others."""
        numbers = islands(self.spanning(column), self.batches(column), len(column.sizes))
        return Variable(column.name, numbers[column.values], tuple(map(str, range(numbers.max() + 1))))

    def take(self, rows: np.ndarray) -> "Links":
        return replace(self, specimens=np.r_[self.specimens[rows], self.specimens[self.n_samples :]])

    def without(self, rows: np.ndarray) -> "Links":
        """With the rows of this mask as ordinary samples."""
        return replace(self, specimens=np.where(rows, NO_SPECIMEN, self.specimens))

    def without_mocks(self) -> "Links":
        return replace(self, specimens=self.specimens[: self.n_samples], mocks=self.mocks.iloc[:0])

    def folds(self, columns: tuple[Variable, ...]) -> list[np.ndarray]:
        """Masks of rows to leave out in turn: whole specimens, whose batches the other specimens still link."""
        real = self.without_mocks()
        linking = np.flatnonzero(real.linking(columns))
        # Specimens of the same batches come in a run, and so fall into different folds.
        homes = pd.Series(columns[0].values[linking]).groupby(self.specimens[linking]).agg(["min", "max"])
        codes = homes.sort_values(["min", "max"], kind="stable").index.to_numpy()
        folds = []
        for first in range(min(_FOLDS, len(codes))):
            fold = np.isin(self.specimens, codes[first::_FOLDS])
            rest = real.without(fold[: self.n_samples])
            rows = np.flatnonzero(fold[: self.n_samples])
            for column in columns:
                needed = spanning(self.specimens[rows], rest.islands(column).values[rows])
                fold &= ~np.isin(self.specimens, needed)
            if fold.any():
                folds.append(fold)
        return folds

    def checkable(self, columns: tuple[Variable, ...]) -> np.ndarray:
        """As `specimens`, but only those in `folds`."""
        return np.where(np.any(self.folds(columns), axis=0), self.specimens, NO_SPECIMEN)

    def named(self, rows: np.ndarray) -> list[str]:
        """The specimens of the rows of this mask."""
        return [self.labels[code] for code in np.unique(self.specimens[rows]) if code != NO_SPECIMEN]

    def account(self, column: Variable) -> str:
        """How the batches are linked."""
        linking = self.spanning(column) != NO_SPECIMEN
        if not linking.any():
            return f"No specimen in '{self.name}' links two batches of '{column.name}', so none measures their effect."
        names = self.named(linking)
        mocks = self.named(linking & (np.arange(len(linking)) >= self.n_samples))
        is_linked = np.isin(np.arange(len(column.sizes)), self.batches(column)[linking])
        extent = "every batch" if is_linked.all() else f"{is_linked.sum():,} of the {len(is_linked):,} batches"
        text = (
            f"In '{self.name}', replicates of {counted(len(names), 'specimen')} ({listed(names, 3)}) link {extent} "
            f"of '{column.name}'"
        )
        n_groups = len(self.islands(column).sizes) - (~is_linked).sum()
        text += f", in {n_groups} separate groups." if n_groups > 1 else "."
        if not is_linked.all():
            text += f" Not linked: {listed(np.array(column.levels)[~is_linked])}."
        if mocks:
            text += f" Mocks ({listed(mocks, 3)}) count only for the features that they hold."
        return text

    def idle(self, columns: tuple[Variable, ...]) -> list[str]:
        """Specimens that link no batches. Where every sample is named, one that was run once is no replicate."""
        named = self.specimens != NO_SPECIMEN
        repeated = np.bincount(self.specimens[named], minlength=len(self.labels) + 1)[self.specimens] > 1
        meant = repeated if named[: self.n_samples].all() else named
        return sorted(set(self.named(meant)) - set(self.named(self.linking(columns))))


def specimen_codes(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """A blank cell repeats no specimen."""
    labels = column.astype(object).map(label_text).mask(is_blank(column))
    codes, specimens = pd.factorize(labels.to_numpy())
    return codes.astype(np.int64), tuple(specimens)


def spanning(groups: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Each row's group, or -1 if that group is not in two or more batches."""
    known = (groups >= 0) & (batch >= 0)
    cells = np.unique(np.c_[groups, batch][known], axis=0)
    n_batches = np.bincount(cells[:, 0], minlength=max(groups.max(), 0) + 1)
    return np.where(known & (n_batches[groups] > 1), groups, NO_SPECIMEN)


def islands(groups: np.ndarray, batch: np.ndarray, n_batches: int) -> np.ndarray:
    """A number for each batch, which it shares with the batches that these groups of rows link it to."""
    rows = np.flatnonzero(groups >= 0)
    shape = (n_batches, max(groups.max(), 0) + 1)
    holds = sparse.csr_matrix((np.ones(len(rows)), (batch[rows], groups[rows])), shape)
    return connected_components(holds @ holds.T, directed=False)[1].astype(np.int64)
