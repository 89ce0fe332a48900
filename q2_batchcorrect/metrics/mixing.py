"""How well batches mix, as the ABaCo paper scores it. Higher is better mixed, and noise scores best of all."""

import warnings

import numpy as np
from scipy import special

_KBET_LEVEL = 0.05


def neighbour_counts(distances: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Samples by batches: how many of each sample's sqrt(n) nearest, itself included, are in each batch."""
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : int(np.sqrt(len(batch)))]
    return np.array([np.bincount(labels, minlength=batch.max() + 1) for labels in batch[nearest]])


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
    from sklearn.metrics import silhouette_score

    if not 0 < groups.max() < len(groups) - 1:
        return np.nan
    return float(silhouette_score(distances * (1 - np.eye(len(groups))), groups, metric="precomputed"))


def batch_ari(coordinates: np.ndarray, batch: np.ndarray) -> float:
    """One minus the adjusted Rand index between the batches and as many Gaussian clusters."""
    from sklearn.metrics import adjusted_rand_score
    from sklearn.mixture import GaussianMixture

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Duplicate samples or a slow fit still give clusters.
        clusters = GaussianMixture(batch.max() + 1, random_state=42).fit_predict(coordinates)
    return 1 - float(adjusted_rand_score(batch, clusters))
