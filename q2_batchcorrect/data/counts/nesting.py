"""Tables that count each read more than once: at several ranks, in strata, or in a feature of totals."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.errors import InputError, counted, listed

_RANKS = ("s__", "g__", "f__", "o__", "c__", "p__")  # In order of preference.
_ROUNDING = 0.01  # By which a parent may fall short of its children.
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
    has_ranks = any(ranks[parent].endswith("__") for parent in parents[children])
    has_grandchildren = (parents[parents[children]] >= 0).any()
    if "|" in feature_ids[children[0]] and not (has_ranks or has_grandchildren):
        count = counted((parents < 0).sum(), "feature")
        return parents < 0, [f"The table is stratified. Its {count} were used, without their strata."]
    sums = values[:, children] @ sparse.csr_matrix(
        (np.ones(len(children)), (range(len(children)), parents[children])), (len(children), len(parents))
    )
    # In a table of lineages, a higher rank holds only the reads that could be placed no deeper.
    if ((1 - _ROUNDING) * sums > values).nnz > 0.05 * sums.nnz:
        return np.ones(len(parents), bool), []
    rank = next((rank for rank in _RANKS if rank in ranks), None)
    if rank is None:
        raise InputError(
            f"The table holds both '{feature_ids[children[0]]}' and its parent, so it counts reads twice. "
            "Keep one rank."
        )
    kept = (ranks == rank) | ~np.char.endswith(ranks, "__") & (parents < 0)  # UNCLASSIFIED is part of every rank.
    return kept, [
        f"The table lists several ranks. The {counted(kept.sum(), 'feature')} of rank {rank} were used, and the "
        "rest left out. To use another rank, keep only its rows."
    ]


def refuse_hidden_ranks(values: sparse.csc_matrix, feature_ids: pd.Index) -> None:
    """Refuse several ranks whose names do not show their lineage.

    Such a table has a large feature for all bacteria, and a clade with only one child is an exact copy of that child.
    """
    sums = np.asarray(values.sum(axis=0)).ravel()
    if sums[feature_ids.isin(_BACTERIA)].sum() <= _LEAST_IN_DOMAIN * sums.sum():
        return
    fingerprints = pd.Series(values.T @ np.sqrt(np.arange(2, values.shape[0] + 2)))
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
    largest, others = int(sums.argmax()), np.count_nonzero(sums) - 1
    if others < 2 or sums[largest] < 0.49 * sums.sum():
        return
    own = values[:, [largest]].toarray().ravel()
    rest = np.asarray(values.sum(axis=1)).ravel() - own
    is_named = _TOTAL.fullmatch(labels[largest].casefold()) and (own >= (1 - _ROUNDING) * rest).all()
    if is_named or (len(own) > 2 and np.allclose(own, rest, rtol=1e-3)):
        raise InputError(f"In the table, '{labels[largest]}' adds up the rest. Delete that row or column.")
