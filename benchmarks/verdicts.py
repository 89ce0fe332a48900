"""How often `evaluate` is right about tables whose quality is known by construction, and how steady it is.

python -m benchmarks.verdicts [FIRST_STUDY]
"""

import sys
import warnings

import pandas as pd

from benchmarks.timing import show
from tests.assess.known_tables import BETAS, COUNTS, known_table, makers

STUDIES_FOR_EACH = {False: 3, True: 6}  # By whether the kind of table is sound.
REPORT_SEEDS = (0, 1)


def trials(first_study):
    """Every table has a study of its own."""
    study = first_study
    for kind in (COUNTS, BETAS):
        for sound, repeats in STUDIES_FOR_EACH.items():
            for name in makers(kind, sound):
                for _ in range(repeats):
                    known, table = known_table(kind, name, study)
                    reports = [known.report(table, random_seed=seed) for seed in REPORT_SEEDS]
                    wrong = [each.verdict for each in reports if each.passed != sound]
                    if wrong:
                        print(f"Wrong on {kind}, {name}, study {study}: {wrong[0]}", flush=True)
                    yield {
                        "data": kind,
                        "tables": "sound" if sound else "ruined",
                        "kind": name,
                        "passed": reports[0].passed,
                        "changed": len({each.verdict.partition(":")[0] for each in reports}) > 1,
                    }
                    study += 1


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    frame = pd.DataFrame(trials(int(sys.argv[1]) if sys.argv[1:] else 0))
    totals = frame.groupby(["tables", "data"]).agg(
        kinds=("kind", "nunique"), count=("kind", "size"), passed=("passed", "sum"), changed=("changed", "sum")
    )
    show(totals.reset_index().to_dict("records"))
