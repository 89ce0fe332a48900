"""How many factors stand out from noise: parallel analysis by sign flips.

Flipping the residuals' signs at random destroys what features share, and keeps how noisy each feature and each
sample is. Shuffling each feature, as SVA does, would take one noisy or shallow sample for a factor.
"""

import math
from dataclasses import dataclass

import numpy as np

from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.inference.hidden.components import spectrum
from q2_batchcorrect.inference.hidden.signals import Signals, row_squares, with_intercept

MOST_FACTORS = 20
FEWEST_FEATURES = 10
FEWEST_SPARE = 4  # Samples beyond the known columns. Also the number of those that each factor needs.
FLIPS = 12
# A factor must pass the mean of the flipped tables' largest components by this many standard deviations, and by a
# margin: with thousands of features, what is left of depth's effect would be significant, though slight.
DEVIATIONS = 4
MARGIN = 0.1
LEAST_SHARE = 0.015  # In reads. With hundreds of samples too, what is left of that effect can pass the margin.
_MOST_SAMPLES = 600
_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Count:
    """Shares are of the variation that the known columns leave, with every feature counting alike."""

    spectrum: np.ndarray  # The leading components' shares. Empty if the study is too small to tell.
    threshold: float  # The share that noise does not reach.
    n_factors: int

    @property
    def shares(self) -> np.ndarray:
        """Of the factors."""
        return self.spectrum[: self.n_factors]

    @property
    def can_tell(self) -> bool:
        return len(self.spectrum) > 0


def count_hidden(study: Study, known: np.ndarray, seed: int = 0) -> Count:
    """The factors left beside `known`, which is samples by columns, needs no intercept and may be redundant."""
    return count_factors(Signals.of(study), known, study.design.roles.subject_codes, seed)


def count_factors(signals: Signals, known: np.ndarray, subjects: np.ndarray | None, seed: int) -> Count:
    """A subject's samples flip together, so that their likeness is no factor."""
    rng = np.random.default_rng(seed)
    samples = np.sort(rng.permutation(len(known))[:_MOST_SAMPLES])
    signals = signals.take(slice(None, None, math.ceil(len(signals.ids) * len(samples) / _MOST_CELLS) or 1))
    basis = with_intercept(known[samples])
    residuals = Signals(signals.ids, signals.values[:, samples], signals.artefacts).standardised(basis)
    spare = len(samples) - basis.shape[1]
    if len(residuals) < FEWEST_FEATURES or spare < FEWEST_SPARE:
        return Count(np.empty(0), np.nan, 0)

    units = np.unique(samples if subjects is None else subjects[samples], return_inverse=True)[1]
    shares = spectrum(residuals)[: min(spare, 2 * MOST_FACTORS)] / row_squares(residuals).sum()
    single = residuals.astype(np.float32)
    noise = [_flipped_share(single, basis.astype(np.float32), units, rng) for _ in range(FLIPS)]
    threshold = float((1 + MARGIN) * np.mean(noise) + DEVIATIONS * np.std(noise, ddof=1))
    if signals.artefacts.size:
        threshold = max(threshold, LEAST_SHARE)
    most = min(MOST_FACTORS, spare // FEWEST_SPARE)
    return Count(shares, threshold, min(int((shares > threshold).sum()), most))


def _flipped_share(residuals: np.ndarray, basis: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> float:
    """The largest component's share, once the signs are random and the known columns are taken out again."""
    signs = 2 * rng.integers(0, 2, (len(residuals), units.max() + 1), dtype=np.int8) - 1
    flipped = residuals * signs.take(units, axis=1)
    flipped -= (flipped @ basis) @ basis.T
    flipped *= np.sqrt(row_squares(residuals) / row_squares(flipped).clip(1e-12))[:, None]
    squares = spectrum(flipped)
    return float(squares[0] / squares.sum())
