"""ComBat and ComBat-seq against sva (Debian's r-bioc-sva) and inmoose, and MMUPHin against its recorded time.

ComBat's race is from the same frame of counts to corrected log-ratios, so the peers' times include the logarithms.
As published, ours is their method. By default it also ranks every feature, for the evidence on each covariate.

inmoose needs a newer NumPy than QIIME 2, so give the Python that has it as the argument.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import q2_batchcorrect as q2
from benchmarks.timing import authors_seconds, once, show
from tests.studies import DESIGNS, real_study

PATIENCE = 25  # Seconds. A peer that takes longer is credited with this time.
# ComBat is quick, so the sides take turns, and each one's least time counts.
TURNS = 4
REPEATS = 10  # In each turn.
# A process that has freed a large array keeps its memory, as ours has. Without this, a fresh peer is up to 40% slower.
WARM_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
PEER_SETTINGS = os.environ | WARM_MEMORY | {"OPENBLAS_NUM_THREADS": "1"}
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
        output = subprocess.check_output(command, timeout=PATIENCE + 10, stderr=subprocess.DEVNULL, env=PEER_SETTINGS)
        return float(output.split()[-1])
    except subprocess.TimeoutExpired:
        return PATIENCE


def our_seconds(name, counts, metadata, published=False, output="table", repeats=REPEATS):
    def call():
        return getattr(getattr(q2, name)(counts, metadata, **DESIGNS["crc"], as_published=published, threads=1), output)

    return min(once(call, time.process_time) for _ in range(repeats))


def race(name, counts, metadata, files, inmoose, calls, turns, repeats):
    """`calls` are ours: whether as published, and which output is read."""
    peers = {"sva": ("Rscript", "-e", SVA), "inmoose": (inmoose, "-c", INMOOSE)}
    times = defaultdict(list)
    for _ in range(turns):
        for peer, command in peers.items():
            times[peer].append(peer_seconds(*command, name, *files, str(repeats)))
        for call in calls:
            times[call].append(our_seconds(name, counts, metadata, *call, repeats=max(repeats, 2)))
    for published, output in calls:
        ours = min(times[published, output])
        row = {"method": name, "features": counts.shape[1], "as_published": published, "output": output, "ours": ours}
        yield row | {f"{peer} / ours": min(times[peer]) / ours for peer in peers}


def saved_tables(folder):
    """`crc` and a table of ten times its features, each with the metadata and their files."""
    table, metadata = real_study("crc")
    thinned = [
        pd.DataFrame(np.random.default_rng(seed).binomial(table, 0.5), table.index).add_prefix(f"{seed}-")
        for seed in range(10)
    ]
    files = folder / "table.csv", folder / "metadata.csv"
    metadata.loc[table.index].to_csv(files[1])
    for counts in (table, pd.concat(thinned, axis=1).copy()):  # The copy is one array, as the peers' tables are.
        counts.T.to_csv(files[0])
        yield counts, metadata, files


def races(folder, inmoose):
    for study in saved_tables(folder):
        calls = list(product((True, False), ("log_ratios", "table")))
        yield from race("combat", *study, inmoose, calls, TURNS, REPEATS)
        yield from race("combat_seq", *study, inmoose, [(False, "table")], turns=1, repeats=1)
    table, metadata = real_study("crc")
    ours = our_seconds("mmuphin", table, metadata)
    yield {
        "method": "mmuphin",
        "features": table.shape[1],
        "ours": ours,
        "MMUPHin / ours": authors_seconds("MMUPHin adjust_batch", "crc") / ours,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(races(Path(scratch), sys.argv[1]))
    show([{"compare on crc, seconds": once(partial(q2.compare, *real_study("crc"), **DESIGNS["crc"]))}])
