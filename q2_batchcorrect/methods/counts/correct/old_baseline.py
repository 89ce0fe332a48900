"""A version 1 model has no baseline. Its target gives one, for a new batch that is too small for maps."""

import numpy as np

from q2_batchcorrect.data.counts.model import Baseline, Detection
from q2_batchcorrect.methods.counts.correct.baseline import chance_of_none, knees_of, spread_of
from q2_batchcorrect.methods.counts.correct.target import goal
from q2_batchcorrect.methods.shared.strata import Strata

_LEAST_PREVALENCE = 1e-3
_LEAST_VARIANCE = 1e-3


def baseline_of_target(detection: Detection, log_bias: np.ndarray, grain: float) -> Baseline:
    mix = detection.case_mix
    chances, quantiles = goal(detection.target, Strata.find(np.zeros(len(mix), np.int64), mix), 0)
    prevalences = chances.clip(_LEAST_PREVALENCE)
    shares = np.exp(quantiles)
    knees = knees_of(quantiles.mean(axis=1), grain)
    scores = np.log1p(shares / knees[:, None])
    means = prevalences * scores.mean(axis=1)
    gains = prevalences * (shares / (shares + knees[:, None])).mean(axis=1)
    by_presence = ((1 - prevalences) * means)[:, None] * detection.target.presence_slopes
    variances = (prevalences * (scores**2).mean(axis=1) - means**2).clip(_LEAST_VARIANCE * means)
    roots = prevalences * np.sqrt(shares).mean(axis=1)
    return Baseline(
        knees=knees,
        prevalences=prevalences,
        means=means,
        variances=variances,
        gains=gains,
        slopes=by_presence + gains[:, None] * detection.target.abundance_slopes,
        loadings=np.zeros((len(means), 0)),
        usual_bias=log_bias.mean(axis=0),
        roots=roots,
        centre_size=np.array(np.linalg.norm(roots)),
        spread=np.array(spread_of(log_bias, gains**2 / variances * len(mix) / len(log_bias))),
        chance_of_none=np.array(chance_of_none(log_bias)),
        grain=np.array(grain),
        distances=np.array([0.0, 1.0]),  # Unknown, so a report does not place these samples.
    )
