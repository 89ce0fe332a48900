"""Weigh the replicates that a user named, or a subject's samples, against the other samples.

The other samples give an estimate u of the bias, but it also holds any difference between the batches' populations
that the design could not attribute. So the replicates' prior is

    bias = trust * u + N(0, trust^2 * variance + doubt)

with the trust and the doubt learned across features. Populations differ much in a few features, so where the
replicates plainly contradict u, the doubt is as large as the contradiction.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.design.links import NO_SPECIMEN, islands
from q2_batchcorrect.methods.counts.correct.bias.replicates import Evidence, Replicates
from q2_batchcorrect.methods.counts.correct.bias.scoring import Scorer

_ROUNDS = 7
_FIRST_SCATTER = 0.1  # It stays if a single specimen leaves nothing to learn it from.
_CROSSTALK = 0.02  # Less than for twins, since a few specimens must each count.
_ENOUGH_IN_BATCH = 30  # Further groups add little but time.
_PLAINLY = 4  # A squared gap this many times its variance is a contradiction.
_SEVERAL = 2.5  # Specimens of equal weight.
_CLEARLY = 2  # Standard errors by which the trust must fall short of 1.
_TINY = 1e-12


@dataclass(frozen=True)
class Groups:
    """Rows that differ only by their batch. They are the study's samples, followed by any mocks."""

    codes: np.ndarray  # -1 for a row in none.
    batch: np.ndarray
    mock_shares: np.ndarray | None = None  # Mocks by features. NaN for a feature that the mock does not hold.
    alone: bool = False  # The other samples get no trust, as an effect that follows the batches must be kept whole.

    def of_features(self, features: np.ndarray) -> "Groups":
        return self if self.mock_shares is None else replace(self, mock_shares=self.mock_shares[:, features])

    def enough(self, n_batches: int) -> np.ndarray:
        """The codes, less the groups that would only add to batches that are well linked already."""
        codes = self.codes.copy()
        counts = np.zeros(n_batches, int)
        joined = np.arange(n_batches)
        order = np.argsort(codes, kind="stable")
        order = order[codes[order] >= 0]
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            batches = self.batch[rows]
            if counts[batches].min() >= _ENOUGH_IN_BATCH and not np.ptp(joined[batches]):
                codes[rows] = NO_SPECIMEN
                continue
            counts[batches] += 1
            joined[np.isin(joined, joined[batches])] = joined[batches[0]]
        return codes


@dataclass(frozen=True)
class Bridges:
    replicates: Replicates
    island_means: np.ndarray  # Batches by batches: takes the mean over the batches that are linked to each.
    trust: float = 1.0
    doubt: float = 0.3

    @classmethod
    def learn(
        cls, groups: Groups, shares: sparse.csc_matrix, scorer: Scorer, unlinked: np.ndarray, variance: np.ndarray
    ) -> tuple["Bridges", np.ndarray]:
        """From the pilot's features, with their log bias."""
        codes = groups.enough(len(unlinked))
        island = islands(codes, groups.batch, len(unlinked))
        together = island[:, None] == island
        replicates = Replicates.of(codes, groups.batch, len(unlinked), groups.mock_shares)
        replicates = replace(replicates, scatter=_FIRST_SCATTER, crosstalk=_CROSSTALK)
        bridges = cls(replicates, together / together.sum(axis=1, keepdims=True), trust=float(not groups.alone))
        log_bias = unlinked
        for _ in range(_ROUNDS):
            replicates = bridges.replicates.calibrated(shares, scorer, log_bias)
            evidence = replicates.evidence(shares, scorer, log_bias)
            bridges = replace(bridges, replicates=replicates)._weighed(evidence, unlinked, variance, groups.alone)
            log_bias = bridges._step(evidence, unlinked, variance)
        # The pilot has every feature that a mock holds.
        return replace(bridges, replicates=replace(bridges.replicates, mock_shares=None)), log_bias

    def refine(
        self, shares: sparse.csc_matrix, scorer: Scorer, unlinked: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        log_bias = unlinked
        for _ in range(_ROUNDS):
            log_bias = self._step(self.replicates.evidence(shares, scorer, log_bias), unlinked, variance)
        return log_bias

    def _step(self, evidence: Evidence, unlinked: np.ndarray, variance: np.ndarray) -> np.ndarray:
        prior = unlinked - (1 - self.trust) * self._contrasts(unlinked)
        surprises = self._contrasts(evidence.estimates - prior) ** 2 * self._widening
        precisions = evidence.information + _TINY
        excess = (precisions * surprises - _PLAINLY * (evidence.information > 0)).sum(axis=0) / precisions.sum(axis=0)
        doubts = np.maximum(self.doubt, excess * self._is_confirmed(evidence))
        return self.replicates.step(evidence, prior, self.trust**2 * variance + doubts)

    def _is_confirmed(self, evidence: Evidence) -> np.ndarray:
        """The features that rest on several specimens. One alone may owe its gap to the luck of detection."""
        by_specimen = self.replicates.specimens @ evidence.weights
        return by_specimen.sum(axis=0) ** 2 > _SEVERAL * (by_specimen**2).sum(axis=0)

    def _weighed(self, evidence: Evidence, unlinked: np.ndarray, variance: np.ndarray, alone: bool) -> "Bridges":
        """The trust by regression of the replicates' estimates on the others', and the doubt by moments."""
        measured = self._contrasts(evidence.estimates)
        expected = self._contrasts(unlinked)
        noise = 1 / evidence.information.clip(_TINY) + self.trust**2 * variance
        weights = (evidence.information > 0) / (noise + self.doubt)
        precision = (weights * expected**2).sum() + _TINY
        shortfall = np.clip(1 - (weights * expected * measured).sum() / precision, _TINY, 1)
        trust = 0 if alone else 1 - shortfall * max(1 - _CLEARLY**2 / precision / shortfall**2, 0)
        surprises = (measured - trust * expected) ** 2 * self._widening - noise
        doubt = max((weights**2 * surprises).sum() / ((weights**2).sum() + _TINY), 0)
        return replace(self, trust=float(trust), doubt=float(doubt))

    def _contrasts(self, log_bias: np.ndarray) -> np.ndarray:
        """Replicates say nothing of the level that linked batches share."""
        return log_bias - self.island_means @ log_bias

    @property
    def _widening(self) -> np.ndarray:
        """By batch, as a column: what undoes the loss of variance in `_contrasts`."""
        return 1 / (1 - np.diag(self.island_means)).clip(0.5)[:, None]
