"""Chip and position together in ComBat-met and its kin, the verdicts on them, and the cost of the report."""

import tempfile
import time
import warnings
from pathlib import Path

import q2_batchcorrect as q2
from benchmarks.timing import once, show
from q2_batchcorrect.data.methylation.study import MOST_DRAWN
from tests.assess.test_arrays import DESIGN, tumours_on_chips
from tests.methods.methylation.test_columns import DEALS, arrays, error, false_positives


def tumours(n_chips, position_effect):
    raw, metadata, truth = tumours_on_chips(n_chips, position_effect)
    tables = {"the truth": truth, "correct": q2.correct(raw, metadata, **DESIGN).table}
    for method in (q2.combat_met, q2.combat_m):
        by_chip = method(raw, metadata, "chip", ["group"]).table
        tables[f"{method.__name__}, both"] = method(raw, metadata, **DESIGN).table
        tables[f"{method.__name__}, chained"] = method(by_chip.copy(), metadata, "position", ["group"]).table
        tables[f"{method.__name__}, chip alone"] = by_chip
    for name, table in tables.items():
        verdict = q2.evaluate(raw, table, metadata, **DESIGN).verdict.partition(":")[0]
        yield {
            "chips": n_chips,
            "raw": error(raw, truth),
            "table": name,
            "error": error(table, truth),
            "verdict": verdict,
        }


def report_cost():
    """A report sees no more probes than these, however many the table has."""
    raw, metadata, _ = arrays(n_chips=25, n_probes=MOST_DRAWN)
    table = q2.combat_met(raw, metadata, **DESIGN).table
    with tempfile.TemporaryDirectory() as folder:
        seconds = once(
            lambda: q2.evaluate(raw, table, metadata, **DESIGN).save(Path(folder, "report")), time.process_time
        )
    return {"report on 200 samples, CPU seconds": seconds}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    show([*tumours(6, 0.3), *tumours(12, 0.6)])
    methods = q2.combat_met, q2.combat_m, q2.combat_biseq
    show([{"dealt": dealt} | {each.__name__: false_positives(each, dealt) for each in methods} for dealt in DEALS])
    show([report_cost()])
