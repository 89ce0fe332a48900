"""A learned correction: plain values and arrays only, so that it can be stored."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Coding:
    """How a covariate becomes model columns: (value - centre) / scale, a level's value being 1 or 0."""

    name: str
    known_levels: list[str] | None
    column_levels: list[str] | None
    centres: list[float]
    scale: float


@dataclass(frozen=True)
class Target:
    """Each feature's batch-free distribution. Slopes are features by covariate columns."""

    presence_intercepts: np.ndarray
    presence_slopes: np.ndarray
    quantiles: np.ndarray  # Of the log share where present, less the covariates' effects.
    abundance_slopes: np.ndarray
    misfit: np.ndarray  # The observed quantiles less those that the rest of this model predicts.

    def take(self, features: np.ndarray | slice) -> "Target":
        return Target(*(array[features] for array in vars(self).values()))


@dataclass(frozen=True)
class Maps:
    """For each batch, a monotone map of each feature (see `solvers/maps.py`)."""

    weights: np.ndarray  # Batches by features: the probability of a batch effect.
    index: np.ndarray  # Batches by features: which map, or -1 for none.
    cuts: np.ndarray
    starts: np.ndarray  # Of each map's knots.
    knots: np.ndarray


@dataclass(frozen=True)
class Detection:
    """What changes presence, after the bias is gone."""

    case_mix: np.ndarray  # The training samples' covariate columns, sorted, or an even sample of them.
    target: Target
    maps: Maps


@dataclass(frozen=True)
class Baseline:
    """The corrected training samples' scores, about log(1 + share / knee), against which a new batch is measured."""

    knees: np.ndarray
    prevalences: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    gains: np.ndarray  # How fast the mean rises with a log bias.
    slopes: np.ndarray  # Features by covariate columns.
    loadings: np.ndarray  # Features by factors, in standard deviations: the noise that features share.
    usual_bias: np.ndarray  # The training batches' mean log bias, which is not 0 against a reference.
    roots: np.ndarray  # The mean root share: the centre from which `distances` are taken.
    centre_size: np.ndarray  # One number: the length of `roots`, with all features.
    spread: np.ndarray  # One number: the variance of a batch's log bias around the usual one.
    chance_of_none: np.ndarray  # One number: that a new batch has no bias at all.
    grain: np.ndarray  # One number: the share of one read in a typical sample.
    distances: np.ndarray  # Even quantiles of the training samples'.

    def take(self, features: np.ndarray) -> "Baseline":
        for_all = ("centre_size", "spread", "chance_of_none", "grain", "distances")
        return Baseline(**{name: each if name in for_all else each[features] for name, each in vars(self).items()})


@dataclass(frozen=True)
class Depths:
    """Each batch's median sample."""

    reads: np.ndarray  # Zeros, for relative abundances.
    richness: np.ndarray
    common: np.ndarray  # One number: the reads that every batch is brought to.
    largest: np.ndarray  # One number: the deepest sample's reads, which scaling lets no count pass.


@dataclass(frozen=True)
class Step:
    """The correction for one batch column."""

    column: str
    batches: list[str]
    reference_batches: list[str]
    codings: list[Coding]
    n_samples: int  # In the target.
    log_bias: np.ndarray  # Batches by features.
    uneven: np.ndarray  # The features whose detection depends on the batch.
    baseline: Baseline | None  # Without one, a new batch gets maps alone.
    detection: Detection | None
    depths: Depths | None  # With these, batches come to one depth and fills are traces.
