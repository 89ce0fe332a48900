"""`correct`: its speed, and how it does on replicates, and a held-out study; `correct_distances` at scale."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import q2_batchcorrect as q2
from benchmarks.timing import BIN, authors_seconds, command_cost, cpu_seconds, large_study, save_study, show
from tests.studies import DESIGNS, real_study


def metric(report, name, distance=""):
    rows = report.metrics.query("metric == @name and distance == @distance")
    return dict(zip(rows["table"], rows["value"], strict=True))


def speed():
    ours = cpu_seconds(partial(q2.correct, *real_study("crc"), **DESIGNS["crc"], threads=1))
    for tool in ("MMUPHin adjust_batch", "ComBat-seq"):
        theirs = authors_seconds(tool, "crc")
        yield {"on crc, against": tool, "ours": ours, "theirs": theirs, "ratio": theirs / ours}


def large(folder):
    files = save_study(*large_study(10_000, 5_000, 0.9), folder)
    design = "--batch-column", "batch", "--covariates", "group", "age"
    for action, arguments in (("fit", design), ("apply", [folder / "fit/model"])):
        seconds, megabytes = command_cost(
            BIN / "batchcorrect", action, *files, *arguments, "--output-dir", folder / action
        )
        yield {"10,000 x 5,000": action, "seconds": seconds, "MB": megabytes}


def distances():
    """In a process of its own, for the peak memory."""
    code = (
        "import numpy as np, pandas as pd, q2_batchcorrect as q2; from scipy.spatial.distance import cdist;"
        "rng = np.random.default_rng(0); run, case = rng.integers(10, size=10_000), rng.integers(2, size=10_000);"
        "points = rng.random((10_000, 8)) + rng.random((10, 8))[run] + 0.1 * case[:, None];"
        "matrix = pd.DataFrame(cdist(points, points, 'braycurtis'));"
        "result = q2.correct_distances(matrix, pd.DataFrame({'run': run, 'case': case == 1}), 'run', ['case']);"
        "result.ordination, result.report"
    )
    seconds, megabytes = command_cost(sys.executable, "-c", code)
    yield {"10,000 samples": "correct_distances, PCoA and report", "seconds": seconds, "MB": megabytes}


def quality():
    for zeros in ("keep", "trim", "match"):
        reports = [
            q2.validate(*real_study("crc"), **DESIGNS["crc"], zeros=zeros, random_seed=seed) for seed in range(8)
        ]
        means = pd.DataFrame([metric(report, "mean held-out AUC") for report in reports]).mean()
        yield {"figure": f"held-out AUC on crc, zeros={zeros}", **means}
    table, metadata = real_study("costea")
    corrected = q2.correct(table, metadata, "protocol").table
    report = q2.evaluate(table, corrected, metadata, "protocol", replicate_column="specimen")
    yield {"figure": "replicate ratio on costea", **metric(report, "replicate ratio", "Bray-Curtis")}


def trimmed():
    for name, design in DESIGNS.items():
        table, metadata = real_study(name)
        lost = q2.correct(table, metadata, **design, zeros="trim").status["values_zeroed"].sum()
        yield {"study": name, "detections lost by trim": lost / (table > 0).to_numpy().sum()}


if __name__ == "__main__":
    show(speed())
    with tempfile.TemporaryDirectory() as scratch:
        show(large(Path(scratch)))
    show(distances())
    show(quality())
    show(trimmed())
