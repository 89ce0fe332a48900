"""From file to report, as ratios of wall time: `correct` over `fit`, many plates over few, and R over `correct`."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.timing import BIN, command_cost, large_study, save_study, show
from tests.studies import has_real_studies, shared_file

# One run makes both corrections. Each row of results leaves out the time of the other.
R_SCRIPT = """
suppressMessages({library(sva); library(vegan)}); given <- commandArgs(TRUE); setwd(given[3])
counts <- as.matrix(read.delim(given[1], row.names = 1, check.names = FALSE))
samples <- read.delim(given[2], row.names = 1, comment.char = "#")[colnames(counts), ]
batch <- factor(samples$studyID); group <- factor(samples$study_condition)
on_ratios <- system.time(ComBat(scale(log(counts + 0.5), scale = FALSE), batch, model.matrix(~ group)))
on_counts <- system.time(corrected <- ComBat_seq(counts, batch, group))
cat(on_ratios[["elapsed"]], on_counts[["elapsed"]], file = "seconds.txt")
write.table(corrected, "table.tsv", sep = "\\t"); pdf("ordination.pdf")
for (values in list(counts, corrected)) {
  distances <- vegdist(t(values) / colSums(values), "bray")
  print(adonis2(distances ~ batch + group, by = "margin", permutations = 999))
  plot(cmdscale(distances), col = batch)
}
"""


def seconds(action, files, folder, repeats=1, batch="batch", covariate="group"):
    """The least of some runs."""
    options = "--batch-column", batch, "--covariates", covariate, "--output-dir", folder / action, "--overwrite"
    return min(command_cost(BIN / "batchcorrect", action, *files, *options)[0] for _ in range(repeats))


def row(work, over, under, goal):
    return {"work": work, "seconds": over, "over seconds": under, "ratio": over / under, "goal": goal}


def over_fit(folder):
    for shape, repeats, goal in (((120, 300, 0.7), 2, "2 at most"), ((1500, 3000, 0.9), 1, "3 at most")):
        files = save_study(*large_study(*shape, n_batches=4), folder)
        work = f"correct over fit, {shape[0]:,} x {shape[1]:,}"
        yield row(work, seconds("correct", files, folder, repeats), seconds("fit", files, folder, repeats), goal)


def over_few_plates(folder):
    many, few = (seconds("correct", save_study(*large_study(3000, 300, 0.7, n), folder), folder) for n in (300, 30))
    yield row("300 plates over 30, 3,000 x 300", many, few, "1.5 at most")


def r_over_correct(folder):
    """R tests one distance and draws two plots. Our report tests six, and has all its other checks."""
    if not (shutil.which("Rscript") and has_real_studies()):
        print("The race with R needs Rscript, with sva and vegan, and the real studies.")
        return
    files = shared_file("data/crc/table.tsv.gz"), shared_file("data/crc/metadata.tsv")
    ours = seconds("correct", files, folder, batch="studyID", covariate="study_condition")
    (folder / "script.R").write_text(R_SCRIPT)
    both, _ = command_cost("Rscript", folder / "script.R", *(path.resolve() for path in files), folder)
    on_ratios, on_counts = map(float, (folder / "seconds.txt").read_text().split())
    yield row("R with ComBat_seq over correct, crc", both - on_ratios, ours, "10 at least")
    yield row("R with ComBat on log-ratios over correct, crc", both - on_counts, ours, "10 at least")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        seconds("correct", save_study(*large_study(300, 100, 0.7, 30), scratch), scratch)  # Compiles the solvers.
        show([*over_fit(scratch), *over_few_plates(scratch), *r_over_correct(scratch)])
