"""How many non-zeros each batch keeps or gets. Arrays are batches by features."""

import numpy as np

_CHANCE_GAP = 0.3  # Standard errors of prevalence that are left alone. Every zero changed costs a sample some identity.
_LEAST_EXPECTED = 0.5  # Non-zeros, for a batch's lack of a feature to say anything.


def matched_counts(
    seen: np.ndarray, expected: np.ndarray, sizes: np.ndarray, weights: np.ndarray, level_richness: bool
) -> np.ndarray:
    """Towards what is `expected`, as far as each feature's evidence (`weights`) goes. No feature is erased."""
    gaps = expected - seen
    slack = _CHANCE_GAP * _standard_error(expected, sizes)
    wanted = seen + weights * (gaps - gaps.clip(-slack, slack))
    if level_richness:
        wanted = _levelled(wanted, expected, expected.sum(axis=1))
    fullest = np.arange(len(seen))[:, None] == seen.argmax(axis=0)
    return np.round(wanted).astype(np.int64).clip(fullest & (seen > 0), sizes)


def trimmed_counts(
    seen: np.ndarray, expected: np.ndarray, sizes: np.ndarray, weights: np.ndarray, level_richness: bool
) -> np.ndarray:
    """As many as the batch that detects the feature worst would have shown, as far as the evidence goes.

    That batch's prevalence is raised by one standard error, so that chance alone costs little.
    """

    def at_worst(found: np.ndarray) -> np.ndarray:
        ratios = np.where(expected > _LEAST_EXPECTED, found / expected.clip(1e-9), 1e9)
        return np.minimum(ratios.min(axis=0) * expected, seen)

    wanted = seen - weights * (seen - at_worst(seen + _standard_error(seen, sizes)))
    if level_richness:
        richness = expected.sum(axis=1)
        strictest = np.where(weights.any(axis=1, keepdims=True), at_worst(seen), seen)
        wanted = _levelled(wanted, strictest, richness * (wanted.sum(axis=1) / richness).min())
    return np.round(wanted).astype(np.int64)


def _standard_error(non_zeros: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of a binomial count."""
    return np.sqrt(non_zeros * abs(1 - non_zeros / sizes))


def _levelled(wanted: np.ndarray, limits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each batch's counts, moved towards their `limits` until they add up to its total.

    What each feature is spared is little, but in a deeper batch it all lies on one side.
    """
    missing = (totals - wanted.sum(axis=1))[:, None]
    room = ((limits - wanted) * np.sign(missing)).clip(0)
    return wanted + room * (missing / room.sum(axis=1, keepdims=True).clip(1e-9)).clip(-1, 1)
