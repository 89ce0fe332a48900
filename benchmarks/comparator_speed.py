"""ComBat and ComBat-seq against sva (Debian's r-bioc-sva) and inmoose, and MMUPHin against its recorded time.

ComBat's race is from the same frame of counts to corrected log-ratios, so the peers' times include the logarithms.
As published, ours is their method. By default it also ranks every feature, for the evidence on each covariate.

inmoose needs a newer NumPy than QIIME 2, so give the Python that has it as the argument.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import q2_batchcorrect as q2
from benchmarks.timing import authors_seconds, once, show
from tests.studies import DESIGNS, real_study

PATIENCE = 25  # Seconds. A peer that takes longer is credited with this time.
REPEATS = 15  # Of a quick call. The least time counts, on both sides.
SVA = """
suppressMessages(library(sva)); given <- commandArgs(TRUE)
x <- as.matrix(read.csv(given[2], row.names = 1)); m <- read.csv(given[3])
run <- function() if (given[1] == "combat")
    ComBat(scale(log(x + 0.5), scale = FALSE), m$studyID, model.matrix(~study_condition, m)) else
    ComBat_seq(x, m$studyID, m$study_condition)
cat("\n", min(replicate(as.integer(given[4]), sum(system.time(run())[1:2]))))
"""
INMOOSE = """
import sys, time, timeit, numpy as np, pandas as pd
from inmoose.pycombat import pycombat_norm, pycombat_seq
x, m = pd.read_csv(sys.argv[2], index_col=0).copy(), pd.read_csv(sys.argv[3])
def combat():
    logs = np.log(x + 0.5)
    pycombat_norm(logs - logs.mean(), m["studyID"], covar_mod=m[["study_condition"]])
def combat_seq():
    pycombat_seq(x, m["studyID"], covar_mod=m[["study_condition"]])
print(min(timeit.repeat(globals()[sys.argv[1]], timer=time.process_time, number=1, repeat=int(sys.argv[4]))))
"""


def peer_seconds(*command):
    try:
        return float(subprocess.check_output(command, timeout=PATIENCE + 10, stderr=subprocess.DEVNULL).split()[-1])
    except subprocess.TimeoutExpired:
        return PATIENCE


def peers_seconds(name, files, repeats):
    return {
        "sva": peer_seconds("Rscript", "-e", SVA, name, *files, str(repeats)),
        "inmoose": peer_seconds(sys.argv[1], "-c", INMOOSE, name, *files, str(repeats)),
    }


def our_seconds(action, output, *study, **options):
    def call():
        return getattr(action(*study, **DESIGNS["crc"], **options, threads=1), output)

    return min(once(call, time.process_time) for _ in range(REPEATS))


def races(folder):
    table, metadata = real_study("crc")
    thinned = [
        pd.DataFrame(np.random.default_rng(seed).binomial(table, 0.5), table.index).add_prefix(f"{seed}-")
        for seed in range(10)
    ]
    files = folder / "table.csv", folder / "metadata.csv"
    metadata.loc[table.index].to_csv(files[1])
    for counts in (table, pd.concat(thinned, axis=1).copy()):  # The copy is one array, as the peers' tables are.
        counts.T.to_csv(files[0])
        entries = {
            "combat": (REPEATS, [(True, "log_ratios"), (False, "log_ratios"), (True, "table"), (False, "table")]),
            "combat_seq": (1, [(False, "table")]),
        }
        for name, (repeats, calls) in entries.items():
            peers = peers_seconds(name, files, repeats)
            for published, output in calls:
                ours = our_seconds(getattr(q2, name), output, counts, metadata, as_published=published)
                row = {"method": name, "features": counts.shape[1], "as_published": published, "output": output}
                yield row | {"ours": ours} | peers | {f"{peer} / ours": peers[peer] / ours for peer in peers}
    ours = our_seconds(q2.mmuphin, "table", table, metadata)
    yield {
        "method": "mmuphin",
        "features": table.shape[1],
        "ours": ours,
        "MMUPHin / ours": authors_seconds("MMUPHin adjust_batch", "crc") / ours,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(races(Path(scratch)))
    show([{"compare on crc, seconds": once(partial(q2.compare, *real_study("crc"), **DESIGNS["crc"]))}])
