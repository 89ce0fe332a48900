"""The goals for speed, as ratios from one run. It takes about ten minutes, and 7 GB."""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks import comparator_speed, conqur_speed, first_run
from benchmarks.timing import BIN, command_cost, large_study, save_study, show
from tests.studies import has_real_studies, shared_file

REPEATS = 5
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


def cost(action, files, folder, batch="batch", covariate="group"):
    """Seconds and megabytes."""
    options = "--batch-column", batch, "--covariates", covariate, "--output-dir", folder / "out"
    measured = command_cost(BIN / "batchcorrect", action, *files, *options)
    shutil.rmtree(folder / "out")
    return measured


def seconds(*arguments, **design):
    return statistics.median(cost(*arguments, **design)[0] for _ in range(REPEATS))


def row(work, over, under, goal):
    return {"work": work, "seconds": over, "over seconds": under, "ratio": over / under, "goal": goal}


def over_fit(folder):
    for shape, goal in (((120, 300, 0.7), "2 at most"), ((1500, 3000, 0.9), "3 at most")):
        files = save_study(*large_study(*shape, n_batches=4), folder)
        work = f"correct over fit, {shape[0]:,} x {shape[1]:,}"
        yield row(work, seconds("correct", files, folder), seconds("fit", files, folder), goal)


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


def over_released_compiling(folder, released):
    files = save_study(*large_study(*first_run.SMALL, n_batches=4), folder)
    now, before = first_run.compiling([first_run.HERE, released.resolve()], "correct", files)
    yield row("a first run's compiling over 0.1.0's, CPU", now, before, "0.5 at most")


def inmoose_over_combat(folder, inmoose):
    calls = [(True, "log_ratios"), (False, "log_ratios")]
    for study in comparator_speed.saved_tables(folder):
        for each in comparator_speed.race(
            "combat", *study, inmoose, calls, comparator_speed.TURNS, comparator_speed.REPEATS
        ):
            work = f"inmoose over combat, {each['features']:,} features, as_published={each['as_published']}, CPU"
            yield row(work, each["ours"] * each["inmoose / ours"], each["ours"], "2 at least")


def r_over_conqur():
    worst = min(conqur_speed.against_r(), key=lambda each: each["ratio"])
    work = f"R over conqur at worst: {worst['study']}, as_published={worst['as_published']}, CPU"
    yield row(work, worst["R"], worst["ours"], "1,000 at least")


def largest(folder):
    files = save_study(*large_study(100_000, 5_000, 0.9), folder)
    for action in ("correct", "differential"):
        taken, megabytes = cost(action, files, folder)
        yield {"100,000 x 5,000": action, "seconds": taken, "MB": megabytes, "goal": "180 s and 8 GB"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=Path, help="A checkout of version 0.1.0.")
    parser.add_argument("--inmoose", help="A Python that has inmoose.")
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cost("correct", save_study(*large_study(300, 100, 0.7, 30), scratch), scratch)  # Compiles the solvers.
        rows = [*over_fit(scratch), *over_few_plates(scratch), *r_over_correct(scratch)]
        if given.released:
            rows += over_released_compiling(scratch, given.released)
        if given.inmoose and has_real_studies():
            rows += inmoose_over_combat(scratch, given.inmoose)
        if has_real_studies():
            rows += r_over_conqur()
        show(rows)
        show(largest(scratch))
