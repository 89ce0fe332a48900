"""How well batches mix, as the ABaCo paper scores it. Higher is better mixed, and noise scores best of all."""

import warnings

import numpy as np
from scipy import sparse, special

_KBET_LEVEL = 0.05


def neighbour_counts(distances: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Samples by batches: how many of each sample's sqrt(n) nearest, itself included, are in each batch."""
    size = int(np.sqrt(len(batch)))
    counts = np.empty((len(batch), batch.max() + 1), int)
    for sample, row in enumerate(distances):
        near = np.flatnonzero(~(row > np.partition(row, size - 1)[size - 1]))  # With ties, of which the first count.
        nearest = near[np.argsort(row[near], kind="stable")[:size]]
        counts[sample] = np.bincount(batch[nearest], minlength=counts.shape[1])
    return counts


def kbet(counts: np.ndarray, batch: np.ndarray) -> float:
    """The share of neighbourhoods whose batch mix a chi-squared test cannot tell from the whole study's."""
    expected = np.round(counts[0].sum() * np.bincount(batch) / len(batch) + 1e-6) + 1e-6
    chi_squared = ((counts - expected) ** 2 / expected).sum(axis=1)
    return float(np.mean(special.chdtrc(batch.max(), chi_squared) > _KBET_LEVEL))


def ilisi(counts: np.ndarray) -> float:
    """The effective number of batches in a neighbourhood, scaled from 0 (one) to 1 (all).

    >>> ilisi(np.array([[2, 2], [4, 0]]))
    0.5
    """
    effective = 1 / ((counts / counts[0].sum()) ** 2).sum(axis=1)
    return float((effective.mean() - 1) / (counts.shape[1] - 1))


def silhouette(distances: np.ndarray, groups: np.ndarray) -> float:
    """Rousseeuw's mean width. A sample that is alone in its group has none."""
    if not 0 < groups.max() < len(groups) - 1:
        return np.nan
    groups = np.unique(groups, return_inverse=True)[1]
    samples = np.arange(len(groups))
    sizes = np.bincount(groups)
    sums = sparse.csr_matrix((np.ones(len(groups)), (groups, samples))) @ distances  # Groups by samples.
    mates = sizes[groups] - 1
    within = (sums[groups, samples] - distances.diagonal()) / mates.clip(1)
    sums[groups, samples] = np.inf
    nearest = (sums / sizes[:, None]).min(axis=0)
    with np.errstate(invalid="ignore"):
        widths = (nearest - within) / np.maximum(nearest, within)
    return float(np.mean(np.nan_to_num(widths) * (mates > 0)))


def batch_ari(coordinates: np.ndarray, batch: np.ndarray) -> float:
    """One minus the adjusted Rand index between the batches and as many Gaussian clusters."""
    from sklearn.metrics import adjusted_rand_score
    from sklearn.mixture import GaussianMixture
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), warnings.catch_warnings():  # Its threads would spin beside ours.
        warnings.simplefilter("ignore")  # Duplicate samples or a slow fit still give clusters.
        clusters = GaussianMixture(batch.max() + 1, random_state=42).fit_predict(coordinates)
    return 1 - float(adjusted_rand_score(batch, clusters))
