"""How much of the variation each column of the metadata explains, and which columns go together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.design.every_column import Column
from q2_batchcorrect.metrics.permanova import permanova
from q2_batchcorrect.stats.bases import added_basis, orthonormal_basis
from q2_batchcorrect.stats.variables import Variable

_MOST_WORK = 6e10  # Multiplications in all the tests of one kind. Past it, they take fewer permutations.
_FEWEST_PERMUTATIONS = 199
_MOST_MODELLED = 30  # Columns.
_SHARE_OF_DEGREES = 0.5  # That the columns of the joint model may use up.


def tests_of(
    columns: list[Column],
    given: list[Column],
    inners: dict[str, np.ndarray],
    sampling: Sampling,
    most: int,
    threads: int,
) -> pd.DataFrame:
    """PERMANOVA of each column, given those of `given` that are not itself. Indexed by column and distance."""
    width = sum(column.variable.matrix().shape[1] if given else 1 for column in columns)
    count = int(np.clip(_MOST_WORK / width / len(sampling.rows) ** 2 / len(inners), _FEWEST_PERMUTATIONS, most))
    rows = {}
    for column in columns:
        term = column.filled()
        others = [*column.gaps(), *terms_of([other for other in given if other is not column])]
        tests = permanova([*inners.values()], term, sampling.shuffles(term, count), others, threads)
        for distance, test in zip(inners, tests, strict=True):
            rows[column.name, distance] = (test.r2, test.chance, test.p_value, count)
    index = pd.MultiIndex.from_tuples(rows, names=["column", "distance"])
    return pd.DataFrame(rows.values(), index, ["R2", "chance R2", "p", "permutations"])


def terms_of(columns: Sequence[Column]) -> list[Variable]:
    return [term for column in columns for term in (column.filled(), *column.gaps())]


def joint_model(ranked: list[Column]) -> list[Column]:
    """The leading columns, as many as leave enough samples to spare."""
    chosen: list[Column] = []
    for column in ranked[:_MOST_MODELLED]:
        if model_basis([*chosen, column]).shape[1] <= _SHARE_OF_DEGREES * len(column.known):
            chosen.append(column)
    return chosen


def model_basis(columns: list[Column]) -> np.ndarray:
    """Orthonormal, and without the mean."""
    matrix = np.hstack([term.matrix() for term in terms_of(columns)])
    return orthonormal_basis(matrix - matrix.mean(axis=0))


def overlaps(columns: list[Column]) -> pd.DataFrame:
    """The share of each row's variation that each column accounts for, above chance. 1 means that it determines it."""
    bases = [_own_basis(column) for column in columns]
    shares = np.zeros((len(columns), len(columns)))
    for row, explained in enumerate(bases):
        for place, explaining in enumerate(bases):
            share = ((explaining.T @ explained) ** 2).sum() / explained.shape[1]
            chance = explaining.shape[1] / (len(explaining) - 1)
            shares[row, place] = (share - chance) / (1 - chance)
    names = [column.name for column in columns]
    return pd.DataFrame(shares.clip(0, 1), pd.Index(names, name="column"), names)


def _own_basis(column: Column) -> np.ndarray:
    """What its values add to knowing which samples have one."""
    fixed = orthonormal_basis(np.c_[np.ones(len(column.known)), column.known])
    return added_basis(column.filled().matrix(), fixed)
