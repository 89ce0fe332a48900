"""The largest inputs that are accepted, and the size of what a model stores."""

from q2_batchcorrect.errors import InputError

MOST_READS = 1e14  # In one sample. Beyond this, floating point no longer counts exactly.
N_LEVELS = 50  # A stored quantile function is held at the midpoints of this many equal steps.

# For each thing that is counted: the most, and what to do about more.
LIMITS = {
    "samples": (200_000, "Check that the table is the right way round, or correct the study in parts."),
    "features": (5_000_000, "Filter out rare features first."),
    "simulated cells": (100_000_000, "Ask for fewer samples or features."),
    "combinations of covariate values": (200, "Give abaco fewer covariates, or group their levels."),
    "cells in a dense table": (100_000_000, "Filter out rare features, or use `correct`, which stays sparse."),
    "samples in a distance matrix": (30_000, "Correct the table with `correct` instead, or take fewer samples."),
    "batches": (1_000, "Check the batch column, or group small batches."),
    "covariate columns": (200, "Each level of a categorical covariate adds one. Drop a covariate or group its levels."),
}


def check(what: str, count: int) -> None:
    most, fix = LIMITS[what]
    if count > most:
        raise InputError(f"There are {count:,} {what}, and the limit is {most:,}. {fix}")
