"""How often the headline of `audit` or `compare` changes with the seed.

python -m benchmarks.steady_headlines audit|compare [SEEDS]
"""

import sys
import warnings
from collections import Counter

import q2_batchcorrect as q2
from tests.assess.confounded import DESIGN, confounded_study
from tests.studies import DESIGNS, real_study

PUBLISHED = {
    "cardia": "conqur",
    "anaerobic": "conqur",
    "sewage": "nb_cqr",
    "36:4 betas": "combat_m",
    "36:4 counts": "combat",
}


def studies():
    for name, design in DESIGNS.items():
        yield name, real_study(name), design
    yield "meth-lusc", real_study("meth-lusc", "beta"), {"batch_column": "plate", "covariates": ["tissue"]}
    for kind in "counts", "betas", "reads":
        for minority in 20, 4:
            table, metadata, coverage = confounded_study(kind, minority)
            yield f"{40 - minority}:{minority} {kind}", (table, metadata), DESIGN | {"coverage": coverage}


def trials(action):
    for name, study, design in studies():
        yield name, study, design
        if action == "audit" and name in PUBLISHED:
            yield (
                f"{name}, published {PUBLISHED[name]}",
                study,
                design | {"method": PUBLISHED[name], "as_published": True},
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    action = sys.argv[1]
    seeds = int(sys.argv[2]) if len(sys.argv) > 2 else 4
    changed = total = 0
    for name, study, design in trials(action):
        reports = [getattr(q2, action)(*study, **design, random_seed=seed, threads=1) for seed in range(seeds)]
        headlines = Counter(report.verdict.partition(":")[0] for report in reports)
        changed += seeds - max(headlines.values())
        total += seeds
        print(name, dict(headlines), flush=True)
    print(f"{changed} of {total} headlines differ from their study's commonest")
