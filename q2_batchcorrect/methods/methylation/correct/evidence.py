"""Where a new batch lies among the training samples, before and after its correction."""

import numpy as np
from scipy.special import ndtr

from q2_batchcorrect.data.added import Evidence
from q2_batchcorrect.data.methylation.model import ProbeColumn, ProbeMaps, ProbeRows
from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.methods.methylation.correct.layout import weighted_means
from q2_batchcorrect.methods.methylation.correct.mapping import residuals_of
from q2_batchcorrect.methods.methylation.correct.new_batches import NewBatch
from q2_batchcorrect.methods.methylation.correct.responses import weights_of

_MOST_SQUARE = 16.0  # Of a standardised value, so that a few probes cannot decide.
# Over thousands of probes, samples lie at nearly one distance, and those that were not fitted a little further out.
_DISTANCE_BLUR = 0.15


def evidence_on(batch: NewBatch, maps: ProbeMaps, column: ProbeColumn, probes: Probes, rows: ProbeRows) -> Evidence:
    """From the drawn probes, whose `rows` hold every new batch."""
    own = probes.samples(batch.samples)
    weights = weights_of(own)
    before = residuals_of(own, batch.scale, rows, batch.levels[:, :0])
    after = residuals_of(own, batch.scale, rows, batch.levels)
    trained = [place for place in column.places if place < maps.rows.shifts.shape[1]]

    def offset(residuals: np.ndarray) -> float:
        squares = weighted_means(residuals, weights) ** 2 / (rows.variances * batch.chance).clip(1e-12)
        return float(np.sqrt(squares.mean()))

    def places(residuals: np.ndarray) -> np.ndarray:
        ratios = distances(residuals, weights, rows).clip(1e-12)[:, None] / np.clip(maps.sample_distances, 1e-12, None)
        return ndtr(np.log(ratios) / _DISTANCE_BLUR).mean(axis=1)

    return Evidence(
        size=float(np.sqrt(np.mean(rows.shifts[:, batch.level] ** 2))),
        usual_size=float(np.sqrt(np.mean(rows.shifts[:, trained] ** 2))),
        measured=batch.share_measured(rows),
        from_bridges=0.0,
        offset_before=offset(before),
        offset_after=offset(after),
        places_before=places(before),
        places_after=places(after),
    )


def distances(residuals: np.ndarray, weights: np.ndarray, rows: ProbeRows) -> np.ndarray:
    """Each sample's from the target's centre, in standard deviations."""
    squares = (residuals**2 / rows.variances.clip(1e-12)[:, None]).clip(max=_MOST_SQUARE)
    return np.sqrt(weighted_means(squares.T, weights.T))
