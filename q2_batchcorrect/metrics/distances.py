"""Square distance matrices between the rows of a sparse table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.errors import InputError, counted, listed
from q2_batchcorrect.solvers.inputs import Cells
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
    by_column = by_row.tocsc()
    cells = Cells(by_column.indptr.astype(np.int64), by_column.indices.astype(np.int64), by_column.data)
    logs = np.log1p(cells.values / pseudocount)
    wanted = np.array([NAMES.index(name) for name in names], np.int64)
    matrices = np.empty((len(names), values.shape[0], values.shape[0]))
    fill_distances(by_row.indptr.astype(np.int64), by_row.indices.astype(np.int64), cells, logs, wanted, matrices)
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
    above = sparse.csr_matrix((lengths, places, np.cumsum([0, *map(len, paths)])))  # Features by branches.
    weighted = sparse.csr_matrix(shares @ above)
    covered = (weighted > 0).multiply(above.max(axis=0).toarray())
    # On branch lengths, Bray-Curtis counts a shared branch twice, and UniFrac once.
    apart = table_distances(covered, names=["Bray-Curtis"])["Bray-Curtis"]
    return {
        "Unweighted UniFrac": 2 * apart / (1 + apart),
        "Weighted UniFrac": table_distances(weighted, names=["Manhattan"])["Manhattan"],
    }
