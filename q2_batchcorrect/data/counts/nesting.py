"""Tables that count each read more than once: at several ranks, in strata, or in a feature of totals."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.errors import InputError, counted, listed

_RANKS = ("s__", "g__", "f__", "o__", "c__", "p__")  # In order of preference.
_ROUNDING = 0.01  # By which a parent may fall short of its children.
_MOST_SHORT = 0.05  # The share of parents' values that may fall short by more.
_BACTERIA = ("2", "Bacteria", "k__Bacteria", "d__Bacteria", "k_Bacteria", "d_Bacteria")  # 2 is NCBI's number.
_LEAST_IN_DOMAIN = 0.05  # Of all reads. Among seven ranks, the domain holds a seventh.
_MOST_IN_COPIES = 0.02  # Of all reads. Only the rarest features are alike in every sample by chance,
_FEWEST_IN_COPY = 3  # or those with fewer non-zeros than this.
_TOTAL = re.compile(r"(grand[ _.]?)?(total|sum)s?([ _.]?(reads|counts?))?:?|(read[ _.]?)?depth|library[ _.]?size")


def parents_of(feature_ids: Sequence[str]) -> np.ndarray:
    """For each feature, the place of the one whose name it extends by a rank or a stratum, or -1."""
    stems = [name.rpartition("|" if "|" in name else ";")[0].strip() for name in feature_ids]
    ids = pd.Index(feature_ids)
    return ids.get_indexer(stems) if any(stems) and ids.is_unique else np.full(len(ids), -1)


def one_level(values: sparse.csc_matrix, feature_ids: pd.Index) -> tuple[np.ndarray, list[str]]:
    """The features that count each read once, and a note if that is not all of them."""
    parents = parents_of(feature_ids)
    children = np.flatnonzero(parents >= 0)
    if not len(children):
        return parents < 0, []
    ranks = np.array([re.split("[|;]", name)[-1].strip()[:3] for name in feature_ids])
    is_ranked = np.char.endswith(ranks, "__")
    has_grandchildren = (parents[parents[children]] >= 0).any()
    if "|" in feature_ids[children[0]] and not is_ranked[parents[children]].any() and not has_grandchildren:
        count = counted((parents < 0).sum(), "feature")
        return parents < 0, [f"The table is stratified. Its {count} were used, without their strata."]
    if not _parents_hold_children(values, parents):
        return np.ones(len(parents), bool), []
    rank = next((rank for rank in _RANKS if rank in ranks), None)
    if rank is None:
        raise InputError(
            f"The table holds both '{feature_ids[children[0]]}' and its parent, so it counts reads twice. "
            "Keep one rank."
        )
    kept = (ranks == rank) | (~is_ranked & (parents < 0))  # UNCLASSIFIED is part of every rank.
    return kept, [
        f"The table lists several ranks. The {counted(kept.sum(), 'feature')} of rank {rank} were used, and the "
        "rest left out. To use another rank, keep only its rows."
    ]


def _parents_hold_children(values: sparse.csc_matrix, parents: np.ndarray) -> bool:
    """If not, a higher rank holds only the reads that could be placed no deeper, and none is counted twice."""
    children = np.flatnonzero(parents >= 0)
    to_parents = sparse.csr_matrix(
        (np.ones(len(children)), (children, parents[children])), (len(parents), len(parents))
    )
    children_sums = values @ to_parents
    falls_short = (1 - _ROUNDING) * children_sums > values
    return falls_short.nnz <= _MOST_SHORT * children_sums.nnz


def refuse_hidden_ranks(values: sparse.csc_matrix, feature_ids: pd.Index) -> None:
    """Refuse several ranks whose names do not show their lineage.

    Such a table has a large feature for all bacteria, and a clade with only one child is an exact copy of that child.
    """
    sums = np.asarray(values.sum(axis=0)).ravel()
    if sums[feature_ids.isin(_BACTERIA)].sum() <= _LEAST_IN_DOMAIN * sums.sum():
        return
    fingerprints = pd.Series(values.T @ np.sqrt(np.arange(2, values.shape[0] + 2)))  # Equal for equal features.
    is_copy = fingerprints.duplicated().to_numpy() & (values.getnnz(axis=0) >= _FEWEST_IN_COPY)
    if sums[is_copy].sum() > _MOST_IN_COPIES * sums.sum():
        largest = np.argmax(sums * is_copy)
        raise InputError(
            f"The features {listed(feature_ids[fingerprints == fingerprints[largest]], 3)} are alike in every sample, "
            "so the table seems to count each read at several ranks. Keep one rank."
        )


def refuse_totals(values: sparse.spmatrix, labels: pd.Index) -> None:
    """Refuse a column that adds up the others. One that is named like a total may have been taken before filtering."""
    sums = np.asarray(values.sum(axis=0)).ravel()
    largest = int(sums.argmax())
    if np.count_nonzero(sums) < 3 or sums[largest] < (1 / 2 - _ROUNDING) * sums.sum():
        return
    suspect = values[:, [largest]].toarray().ravel()
    rest = np.asarray(values.sum(axis=1)).ravel() - suspect
    is_named = _TOTAL.fullmatch(labels[largest].casefold()) and (suspect >= (1 - _ROUNDING) * rest).all()
    adds_up = len(suspect) > 2 and np.allclose(suspect, rest, rtol=1e-3)
    if is_named or adds_up:
        raise InputError(f"In the table, '{labels[largest]}' adds up the rest. Delete that row or column.")
