"""Start-up, and what a first run spends on compiling: its CPU seconds with an empty cache, less a later run's.

Give the path of another checkout to time its `correct` on counts too, in turns with this one's.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import q2_batchcorrect as q2
from benchmarks.timing import BIN, command_cost, large_study, save_study, show

HERE = Path(__file__).parents[1]
REPEATS = 3
SMALL = (120, 300, 0.7)
LARGE = (1_500, 3_000, 0.9)
IN_PYTHON = (
    "import sys, biom, pandas, q2_batchcorrect;"
    "metadata = pandas.read_csv(sys.argv[2], sep='\\t', index_col=0);"
    "q2_batchcorrect.correct(biom.load_table(sys.argv[1]), metadata, batch_column='batch', covariates=['group'])"
)
REGISTERING = (
    "import time, q2_types.plugin_setup, q2_feature_table.plugin_setup; start = time.perf_counter();"
    "import q2_batchcorrect.plugin_setup; print(time.perf_counter() - start)"
)


def start_up():
    helping = min(command_cost(BIN / "batchcorrect", "--help")[0] for _ in range(REPEATS))
    registering = min(float(subprocess.check_output([sys.executable, "-c", REGISTERING])) for _ in range(REPEATS))
    return [{"what": "--help", "seconds": helping}, {"what": "registering the plugin", "seconds": registering}]


def saved_cases(folder):
    """Each case's action, or None for Python's `correct`, and its files."""
    files = {}
    for shape in (SMALL, LARGE):
        table, metadata = large_study(*shape, n_batches=4, seed=7)
        files[shape] = save_study(table, metadata, Path(tempfile.mkdtemp(dir=folder)))
    made = q2.simulate(scenario="methylation", n_samples=SMALL[0], n_features=SMALL[1])
    methylation = folder / "betas.csv", folder / "arrays.tsv"
    made.table.T.to_csv(methylation[0])
    made.metadata.rename_axis("sample-id").to_csv(methylation[1], sep="\t")
    return {
        "correct": ("correct", files[SMALL]),
        "correct, large": ("correct", files[LARGE]),
        "correct, in Python": (None, files[SMALL]),
        "methylation correct": ("correct", methylation),
        "differential": ("differential", files[SMALL]),
        "methylation differential": ("differential", methylation),
        "conqur": ("conqur", files[SMALL]),
        "combat-met": ("combat-met", methylation),
    }


def cpu_cost(checkout, action, files, cache):
    code = IN_PYTHON
    arguments = files
    if action:
        module = re.search(r'^batchcorrect = "(.+):main"', (checkout / "pyproject.toml").read_text(), re.MULTILINE)[1]
        code = f"import sys, {module}; sys.exit({module}.main())"
        output = Path(tempfile.mkdtemp(dir=cache), "out")
        arguments = [action, *files, "--batch-column", "batch", "--covariates", "group", "--output-dir", output]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-c", code, *arguments],
        cwd=checkout,  # Python looks there first.
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
        capture_output=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime) - (before.ru_utime + before.ru_stime)


def compiling(checkouts, action, files):
    """The median for each checkout."""
    rows = []
    for _ in range(REPEATS):
        row = {}
        for checkout in checkouts:
            with tempfile.TemporaryDirectory() as cache:
                first = cpu_cost(checkout, action, files, cache)
                row[checkout] = first - cpu_cost(checkout, action, files, cache)
        rows.append(row)
    return pd.DataFrame(rows).median()


if __name__ == "__main__":
    show(start_up())
    checkouts = [HERE, *(Path(path).resolve() for path in sys.argv[1:])]
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in saved_cases(Path(scratch)).items():
            seconds = compiling(checkouts if name.startswith("correct") else [HERE], *case)
            print(name, *(f"{checkout}: {each:.2f} s" for checkout, each in seconds.items()), sep=" | ", flush=True)
