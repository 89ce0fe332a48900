"""`conqur` against the R package, against PyPI's `conqur` where that is installed, and through `qiime`."""

import importlib.util
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import qiime2

from benchmarks.timing import BIN, authors_seconds, command_cost, cpu_seconds, once, paper_sized_study, show
from q2_batchcorrect import conqur
from tests.studies import CARDIA, DESIGNS, real_study, shared_file

REPEATS = 15


def against_r():
    studies = {
        "cardia": (*real_study("cardia"), CARDIA, authors_seconds("ConQuR", "cardia", "default, seed")),
        "anaerobic": (*real_study("anaerobic"), DESIGNS["anaerobic"], authors_seconds("ConQuR", "anaerobic")),
        "633 x 375": (*paper_sized_study(), authors_seconds("ConQuR", "crc resampled", "EXTRAPOLATED")),
    }
    for option, tool, words in (("interpolate", "ConQuR", "interplt"), ("library_size", "ConQuR_libsize", "")):
        theirs = authors_seconds(tool, "cardia", words)
        studies[f"cardia, {option}"] = (*real_study("cardia"), CARDIA | {option: True}, theirs)
    for name, (table, metadata, design, theirs) in studies.items():
        for published in (False, True):
            ours = cpu_seconds(partial(conqur, table, metadata, **design, as_published=published, threads=1), REPEATS)
            yield {"study": name, "as_published": published, "ours": ours, "R": theirs, "ratio": theirs / ours}


def against_pypi():
    from conqur.scaler import ConQur

    table, metadata = real_study("cardia")
    table = table.iloc[:, :10]
    table = table[table.sum(axis=1) > 0]
    metadata = metadata.loc[table.index]
    design = np.c_[pd.get_dummies(metadata["batchid"], drop_first=True), metadata[CARDIA["covariates"]]]
    # It raises an IndexError unless the features come before the design's columns.
    peer = ConQur([10, 11], [12, 13, 14, 15], {10: 0, 11: 0}, quantiles=np.arange(1, 200) / 200)
    theirs = once(partial(peer.fit_transform, np.c_[table, design].astype(float)), time.process_time)
    ours = cpu_seconds(partial(conqur, table, metadata, **CARDIA, as_published=True, threads=1))
    yield {"study": "cardia, 10 features", "ours": ours, "PyPI": theirs, "ratio": theirs / ours}


def whole_commands(folder):
    table, metadata, design = paper_sized_study()
    table.to_csv(folder / "table.csv")
    metadata.to_csv(folder / "metadata.csv")
    qiime2.Artifact.import_data("FeatureTable[Frequency]", real_study("cardia")[0]).save(str(folder / "cardia.qza"))
    plain = BIN / "batchcorrect", "conqur", folder / "table.csv", folder / "metadata.csv", "--batch-column", "batch"
    commands = {
        "batchcorrect conqur, 633 x 375": (*plain, "--covariates", *design["covariates"]),
        "qiime feature-table relative-frequency, cardia": (
            *(BIN / "qiime", "feature-table", "relative-frequency", "--i-table", folder / "cardia.qza"),
        ),
        "qiime batchcorrect conqur, cardia": (
            *(BIN / "qiime", "batchcorrect", "conqur", "--i-table", folder / "cardia.qza", "--p-batch-column"),
            *("batchid", "--m-metadata-file", shared_file("data/cardia/metadata.tsv"), "--p-covariates"),
            *CARDIA["covariates"],
        ),
    }
    for name, command in commands.items():
        costs = [command_cost(*command, "--output-dir", folder / f"{len(name)}-{turn}") for turn in range(3)]
        seconds, megabytes = map(statistics.median, zip(*costs, strict=True))
        yield {"command": name, "seconds": seconds, "MB": megabytes}


if __name__ == "__main__":
    show(against_r())
    with tempfile.TemporaryDirectory() as scratch:
        show(whole_commands(Path(scratch)))
    if importlib.util.find_spec("conqur"):
        show(against_pypi())
