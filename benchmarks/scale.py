"""How `correct` and `conqur` grow with samples, features and threads. Each run is a new, warmed process."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import large_study, save_study, show

RUN = """
import resource, sys, time, biom, pandas as pd, q2_batchcorrect as q2
action, table = getattr(q2, sys.argv[1]), biom.load_table(sys.argv[2])
metadata = pd.read_csv(sys.argv[3], sep="\\t", index_col=0)
action(table.head(200, 500), metadata, "batch", ["group", "age"])
start = time.perf_counter()
action(table, metadata, "batch", ["group", "age"], threads=int(sys.argv[4]))
peak = [line for line in open("/proc/self/status") if line.startswith("VmHWM")][0].split()[1]
print(time.perf_counter() - start, int(peak) / 1024)
"""
SHAPES = [(1_000, 5_000, 0.9), (10_000, 5_000, 0.9), (2_000, 10_000, 0.99), (2_000, 100_000, 0.99)]


def cost(action, files, threads):
    command = [sys.executable, "-W", "ignore", "-c", RUN, action, *files, str(threads)]
    return [*map(float, subprocess.check_output(command, stderr=subprocess.DEVNULL).split())]


def rows(folder):
    for shape in SHAPES:
        files = save_study(*large_study(*shape), folder)
        for action in ("correct", "conqur"):
            row = {"action": action, "samples": shape[0], "features": shape[1]}
            # Threads are compared by the medians of alternating runs, since one run varies by a few per cent.
            runs = np.array([cost(action, files, threads) for threads in ((2, 1) * 3 if shape == SHAPES[1] else (2,))])
            row["seconds"], row["MB"] = np.median(runs[::2], axis=0)
            if len(runs) > 1:
                row["one thread / two"] = np.median(runs[1::2, 0]) / row["seconds"]
            yield row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(rows(Path(scratch)))
