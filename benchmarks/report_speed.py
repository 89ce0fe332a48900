"""PERMANOVA against scikit-bio and vegan (Debian's r-cran-vegan), and `evaluate` from the plain command."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import skbio
from scipy.spatial.distance import pdist, squareform

from benchmarks.timing import BIN, command_cost, large_study, once, save_study, show
from q2_batchcorrect.metrics.permanova import gower, permanova
from q2_batchcorrect.stats.shuffles import shuffles
from q2_batchcorrect.stats.variables import from_labels
from tests.studies import shared_file

PATIENCE = 40  # Seconds.
VEGAN = """
suppressMessages(library(vegan)); given <- commandArgs(TRUE); n <- as.integer(given[2])
distances <- as.dist(matrix(readBin(given[1], "double", n * n), n)); batch <- factor(seq_len(n) %% 5)
cat(system.time(adonis2(distances ~ batch, permutations = 999))[["elapsed"]])
"""


def permanova_race(size, folder):
    distances = squareform(pdist(np.random.default_rng(0).lognormal(size=(size, 30)), "braycurtis"))
    batch = from_labels("batch", (np.arange(size) % 5).astype(str))

    def ours():
        return permanova([gower(distances)], batch, shuffles(batch.values, 999, np.random.default_rng(0)))

    ours()
    row = {"samples": size, "ours": once(ours)}
    row["scikit-bio"] = once(lambda: skbio.stats.distance.permanova(skbio.DistanceMatrix(distances), batch.values))
    if shutil.which("Rscript"):
        distances.tofile(folder / "distances")
        try:
            command = ["Rscript", "-e", VEGAN, folder / "distances", str(size)]
            row["vegan"] = float(subprocess.check_output(command, timeout=PATIENCE))
        except subprocess.TimeoutExpired:
            row["vegan, stopped at"] = PATIENCE
    return row | {"ratio to the faster": min(list(row.values())[2:]) / row["ours"]}


def evaluate_costs(folder):
    crc = [
        shared_file(name) for name in ("data/crc/table.tsv.gz", "reference/crc/mmuphin.tsv.gz", "data/crc/metadata.tsv")
    ]
    table, metadata = save_study(*large_study(10_000, 5_000, 0.9), folder)
    for name, files, batch, biology in (
        ("crc", crc, "studyID", "study_condition"),
        ("10,000 x 5,000", [table, table, metadata], "batch", "group"),
    ):
        design = "--batch-column", batch, "--covariates", biology, "--output-dir", folder / batch
        seconds, megabytes = command_cost(BIN / "batchcorrect", "evaluate", *files, *design)
        yield {"evaluate": name, "seconds": seconds, "MB": megabytes}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(evaluate_costs(Path(scratch)))
        show([permanova_race(size, Path(scratch)) for size in (500, 5000)])
