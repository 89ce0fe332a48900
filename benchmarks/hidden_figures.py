"""Hidden factors: `speed` against R's sva, and `discoveries` of `differential` with and without them."""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

import q2_batchcorrect as q2
from benchmarks.timing import authors_seconds, cpu_seconds, show
from tests.inference.hidden.unrecorded import discovery_rates

_SEEDS = 20
_BATCHES = {
    "none": {"batch": 0},
    "balanced": {},
    "80% with the label": {"follows": 0.8},
    "the same, weak": {"follows": 0.8, "batch": 0.4},
    "four runs, 200 samples": {"follows": 0.8, "runs": 4, "n_samples": 200},
    "the same, 80 features": {"follows": 0.8, "runs": 4, "n_samples": 200, "n_features": 80},
}


def speed():
    """On noise, as R was timed. Neither makes a table. Ours reads a draw of 20,000 probes."""
    samples = pd.Index([f"s{number}" for number in range(100)])
    values = np.random.default_rng(0).normal(size=(100, 50_000))
    table = pd.DataFrame(values, samples, [f"cg{number:08}" for number in range(50_000)])
    metadata = pd.DataFrame({"group": ["a", "b"] * 50}, samples)
    call = partial(q2.hidden_factors, table, metadata, covariates=["group"], scale="m-values", threads=1)
    for setting, n_factors in (("default", None), ("n.sv=5", 5)):
        theirs = authors_seconds("sva", "random normal", setting)
        for published in (False, True):
            ours = cpu_seconds(partial(call, n_factors=n_factors, as_published=published), 3)
            yield {"sva": setting, "as published": published, "R": theirs, "ours": ours, "R / ours": theirs / ours}


def discoveries():
    """Planted effects found / false discovery share."""
    for kind in ("betas", "counts"):
        for name, settings in _BATCHES.items():
            row = {"data": kind, "unrecorded batch": name}
            for method in (None, "sva", "ruv"):
                rates = discovery_rates(kind, method, _SEEDS, **settings)
                row[method or "no factors"] = "{:.2f} / {:.3f}".format(*rates)
            yield row


if __name__ == "__main__":
    warnings.simplefilter("ignore", q2.DesignWarning)
    for rows in (speed, discoveries):
        if rows.__name__ in sys.argv or len(sys.argv) == 1:
            show(rows())
