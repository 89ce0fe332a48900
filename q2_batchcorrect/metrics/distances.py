"""Square distance matrices between the rows of a sparse table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.solvers.pairs import fill_distances

PSEUDOCOUNT = 0.5
NAMES = ("Bray-Curtis", "Aitchison", "Jaccard", "Canberra", "Manhattan")  # In the order of `fill_distances`.
SHARED = "Shared Bray-Curtis"


def table_distances(
    values: sparse.spmatrix, pseudocount: float = PSEUDOCOUNT, names: Sequence[str] = NAMES
) -> dict[str, np.ndarray]:
    """Canberra is averaged over the features in either sample, as in vegan and the papers."""
    by_row = sparse.csr_matrix(values, dtype=float, copy=True)
    by_row.eliminate_zeros()
    by_column, matrices = by_row.tocsc(), np.empty((len(names), values.shape[0], values.shape[0]))
    indices = (each.astype(np.int64) for each in (by_row.indptr, by_row.indices, by_column.indptr, by_column.indices))
    row_starts, features, starts, rows = indices
    logs, wanted = np.log1p(by_column.data / pseudocount), np.array([NAMES.index(name) for name in names], np.int64)
    fill_distances(row_starts, features, starts, rows, by_column.data, logs, wanted, matrices)
    return dict(zip(names, matrices, strict=True))


def euclidean(products: np.ndarray) -> np.ndarray:
    """From inner products."""
    return np.sqrt((np.diag(products)[:, None] + np.diag(products) - 2 * products).clip(0))


def unifrac(shares: sparse.spmatrix, feature_ids: pd.Index, tree: Any) -> dict[str, np.ndarray]:
    """Unweighted, and weighted without normalising, for a rooted scikit-bio tree."""
    tips = {tip.name: tip for tip in tree.tips()}
    missing = [name for name in feature_ids if name not in tips]
    if missing:
        raise InputError(
            f"The phylogeny lacks {counted(len(missing), 'feature')} of the table: {listed(missing)}. "
            "Build the tree from the merged table's sequences."
        )
    branches: dict[int, int] = {}
    paths = [[tips[name], *tips[name].ancestors()] for name in feature_ids]
    places = [branches.setdefault(id(node), len(branches)) for path in paths for node in path]
    lengths = [node.length or 0.0 for path in paths for node in path]
    if not any(lengths):
        raise InputError("The phylogeny has no branch lengths, which UniFrac needs.")
    above = sparse.csr_matrix((lengths, places, np.cumsum([0, *map(len, paths)])))
    weighted = sparse.csr_matrix(shares @ above)
    covered = (weighted > 0).multiply(above.max(axis=0).toarray())
    # On branch lengths, Bray-Curtis counts a shared branch twice, and UniFrac once.
    apart = table_distances(covered, names=["Bray-Curtis"])["Bray-Curtis"]
    return {
        "Unweighted UniFrac": 2 * apart / (1 + apart),
        "Weighted UniFrac": table_distances(weighted, names=["Manhattan"])["Manhattan"],
    }
