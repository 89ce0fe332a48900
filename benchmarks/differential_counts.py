"""`differential` on counts: python -m benchmarks.differential_counts [real] [simulated] [tails] [speed] [scale]"""

import resource
import sys
import time

import numpy as np
import pandas as pd

from benchmarks.timing import authors_seconds, cpu_seconds, large_study, show
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.inference.differential.counts import estimate
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.spec.options import OptionalBatchReportOptions
from tests.inference.count_trials import DESIGNS, EFFECT, FURTHER_HARMS, HARMS, Trial, scored, simulated
from tests.studies import DESIGNS as REAL_DESIGNS
from tests.studies import real_study

TURNS = 40


def thinned_trials(name, batch_column):
    """Random labels that go with the real batches, and threefold effects planted by thinning."""
    table, metadata = real_study(name)
    table = table.loc[table.sum(axis=1) >= 500, (table > 0).mean() >= 0.1]
    batch = pd.factorize(metadata.loc[table.index, batch_column])[0]
    common = np.flatnonzero((table > 0).mean() >= 0.25)
    for turn in range(TURNS):
        rng = np.random.default_rng(turn)
        case = rng.random(len(batch)) < np.where((batch + turn) % 2, 0.8, 0.2)
        truth = np.zeros((table.shape[1], 1))
        planted = rng.permutation(common)[: min(20, len(common) // 3)]
        truth[planted, 0] = EFFECT * (-1) ** np.arange(len(planted))
        logs = np.outer(case, truth)
        counts = rng.binomial(table.to_numpy(np.int64), 2 ** (logs - logs.max(axis=0)))
        labels = pd.DataFrame({"batch": batch.astype(str), "group": np.where(case, "b", "a")}, table.index)
        options = {"batch_column": "batch", "covariates": ["group"]}
        yield Trial(pd.DataFrame(counts, table.index, table.columns), labels, options, truth)


def real():
    show({"study": name} | scored(thinned_trials(name, each["batch_column"])) for name, each in REAL_DESIGNS.items())


def simulations():
    cases = [(design, harm) for design in DESIGNS for harm in HARMS] + [("two groups", harm) for harm in FURTHER_HARMS]
    show(
        {"design": design, "harm": harm} | scored(simulated(design, harm, seed) for seed in range(100, 100 + TURNS))
        for design, harm in cases
    )


def tails():
    """With nothing planted: how often p is small, as a multiple of how often it should be."""
    rows = []
    for design in DESIGNS:
        trials = (simulated(design, "depth", seed, n_features=600, planted=0) for seed in range(TURNS))
        p_values = np.concatenate([trial.run(by_batch=False).p_value.ravel() for trial in trials])
        p_values = p_values[np.isfinite(p_values)]
        rows.append({"design": design} | {level: np.mean(p_values < level) / level for level in (0.05, 0.005, 0.0005)})
    show(rows)


def prepared(table, metadata, **columns):
    options = OptionalBatchReportOptions(**columns)
    study = CountStudy.read(table, metadata, options)
    return lambda: estimate(study, Question.of(study.design), options)


def speed():
    seconds = cpu_seconds(prepared(*real_study("crc"), **REAL_DESIGNS["crc"], threads=1))
    show([{"crc, CPU seconds": seconds, "times lm_meta's speed": authors_seconds("MMUPHin lm_meta", "crc") / seconds}])
    large(10_000, 10)


def large(n_samples, n_batches):
    call = prepared(*large_study(n_samples, 5000, 0.9, n_batches), batch_column="batch", covariates=["group", "age"])
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    cost = {"seconds": time.perf_counter() - wall, "CPU seconds": time.process_time() - cpu}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    show([{"samples": n_samples, "batches": n_batches, **cost, "peak GB, with the simulation": peak}])


PARTS = {"real": real, "simulated": simulations, "tails": tails, "speed": speed, "scale": lambda: large(100_000, 300)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
