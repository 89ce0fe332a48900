"""How often `validate` changes its headline with the seed, and how often it is fooled by a meaningless label.

python -m benchmarks.validate_figures [real] [simulated] [null]
"""

import sys
import time
import warnings
from collections import Counter
from itertools import product

import numpy as np

import q2_batchcorrect as q2
from tests.studies import DESIGNS, real_study, small_study

SEEDS = range(6)


def weak_study(n_samples, n_batches, batch_effect, share_mislabelled, seed):
    table, metadata = small_study(n_samples, n_batches=n_batches, seed=seed, batch_effect=batch_effect)
    rng = np.random.default_rng([seed, 1])
    swapped = rng.random(n_samples) < share_mislabelled
    other = metadata["group"].map({"case": "control", "control": "case"})
    return table, metadata.assign(group=metadata["group"].mask(swapped, other))


def headline(report):
    return report.verdict.partition(" Mean ")[0]


def steadiness(studies):
    changed = 0
    for name, (study, design) in studies.items():
        start = time.process_time()
        found = Counter(headline(q2.validate(*study, **design, random_seed=seed, threads=1)) for seed in SEEDS)
        usual, count = found.most_common(1)[0]
        changed += len(SEEDS) - count
        print(f"{name}: {count} of {len(SEEDS)}, {(time.process_time() - start) / len(SEEDS):.2f} s. {usual}")
    print(f"{changed} of {len(studies) * len(SEEDS)} headlines differ from their study's usual one")


def real():
    steadiness({name: (real_study(name), design) for name, design in DESIGNS.items()})


def simulated():
    design = {"batch_column": "run", "covariates": ["group"]}
    settings = product((60, 160), (2, 4), (0.5, 2), (0, 0.1, 0.2, 0.3, 0.5), (1, 2))
    # The last setting only numbers the two studies of each kind.
    steadiness({each: (weak_study(*each[:-1], seed), design) for seed, each in enumerate(settings)})


def null():
    found = Counter()
    for seed in range(100):
        report = q2.validate(*weak_study(80, 2 + seed % 3, 1, 0.5, seed), "run", ["group"], threads=1)
        found.update((each.question, each.answer.partition(".")[0]) for each in report.findings)
    for key, count in sorted(found.items()):
        print(*key, count)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["real", "simulated", "null"]:
        {"real": real, "simulated": simulated, "null": null}[part]()
