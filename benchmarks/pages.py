"""What saving a report costs: its time, and its page's size."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import q2_batchcorrect as q2
from benchmarks.timing import cpu_seconds, show
from q2_batchcorrect.report.parts import Numbers, Section
from tests.studies import small_study

PROBES = 865_000


def saving_costs(folder):
    report = q2.correct(*small_study(120, 300), "run", ["group"]).report
    ids = pd.Index([f"cg{number:08}" for number in range(PROBES)], name="feature-id")
    probes = Numbers("probes", pd.DataFrame(np.random.default_rng(0).random((PROBES, 5)), ids), "")
    larger = replace(report, sections=[*report.sections, Section("Probes", [probes])])
    for name, each, repeats in (("120 x 300", report, 5), (f"with a table of {PROBES:,} rows", larger, 1)):
        seconds = cpu_seconds(partial(each.save, folder, overwrite=True), repeats)
        yield {"report": name, "CPU seconds": seconds, "page, MB": (folder / "index.html").stat().st_size / 1e6}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(saving_costs(Path(scratch, "report")))
