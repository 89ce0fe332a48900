"""A model's step for the features that a table has, and back again."""

from dataclasses import replace

import numpy as np

from q2_batchcorrect.data.counts.model import Step


def for_features(step: Step, features: np.ndarray) -> Step:
    baseline = step.baseline and step.baseline.take(features)
    detection = step.detection
    if detection is not None:
        maps = detection.maps
        maps = replace(maps, weights=maps.weights.take(features, axis=1), index=maps.index.take(features, axis=1))
        detection = replace(detection, target=detection.target.take(features), maps=maps)
    log_bias = step.log_bias.take(features, axis=1)
    return replace(step, log_bias=log_bias, uneven=step.uneven[features], baseline=baseline, detection=detection)


def grown_step(stored: Step, narrow: Step, features: np.ndarray) -> Step:
    """`stored` with the further batches of `narrow`, which has only these features. They leave the rest alone."""
    n_known = len(stored.batches)
    if len(narrow.batches) == n_known:
        return stored

    def grown(whole: np.ndarray, part: np.ndarray, elsewhere: int) -> np.ndarray:
        rows = np.full((len(part) - n_known, whole.shape[1]), elsewhere, whole.dtype)
        rows[:, features] = part[n_known:]
        return np.vstack([whole, rows])

    detection = stored.detection
    if detection is not None and narrow.detection is not None:
        maps = narrow.detection.maps
        weights = grown(detection.maps.weights, maps.weights, elsewhere=0)
        index = grown(detection.maps.index, maps.index, elsewhere=-1)
        detection = replace(detection, maps=replace(maps, weights=weights, index=index))
    log_bias = grown(stored.log_bias, narrow.log_bias, elsewhere=0)
    return replace(stored, batches=narrow.batches, log_bias=log_bias, detection=detection, depths=narrow.depths)
