"""`batchcorrect differential` on large tables, from files to files, with its report. Give `counts` or `array`."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.timing import BIN, command_cost, large_study, save_study, show
from q2_batchcorrect.io.output import write_rows

PROBES, SAMPLES, CHIPS, BLOCK = 865_000, 200, 25, 5_000


def counts(folder):
    return save_study(*large_study(10_000, 5_000, 0.9), folder)


def array(folder):
    """Every probe has a chip effect, and a tenth differ between the groups."""
    rng = np.random.default_rng(0)
    chip = np.arange(SAMPLES) % CHIPS
    case = rng.permutation(SAMPLES) % 2
    samples = pd.Index([f"s{number}" for number in range(SAMPLES)], name="sample-id")
    metadata = {"batch": chip, "group": np.where(case, "case", "control"), "age": rng.integers(20, 80, SAMPLES)}
    pd.DataFrame(metadata, samples).to_csv(folder / "metadata.tsv", sep="\t")

    def rows():
        for first in range(0, PROBES, BLOCK):
            logits = rng.normal(0, 2, (BLOCK, 1)) + rng.normal(0, 0.4, (BLOCK, SAMPLES))
            logits += rng.normal(0, 0.2, (BLOCK, CHIPS))[:, chip]
            logits[::10] += 0.4 * case
            yield from ((f"cg{first + place:08}", row, ()) for place, row in enumerate(expit(logits).round(4)))

    write_rows(folder / "table.tsv", ["probe-id", *samples], rows())
    return folder / "table.tsv", folder / "metadata.tsv"


def _children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def cost(name, folder):
    files = {"counts": counts, "array": array}[name](folder)
    design = ["--batch-column", "batch", "--covariates", "group", "age"]
    before = _children_seconds()
    seconds, megabytes = command_cost(
        BIN / "batchcorrect", "differential", *files, *design, "--output-dir", folder / "out"
    )
    page = (folder / "out/report/index.html").stat().st_size / 1e6
    return {
        "table": name,
        "seconds": seconds,
        "CPU seconds": _children_seconds() - before,
        "MB": megabytes,
        "page, MB": page,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show([cost(sys.argv[1], Path(scratch))])
