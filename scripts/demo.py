"""Correct a small simulated study through `qiime`, and print the batch effect before and after."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import qiime2
from scipy.spatial.distance import pdist, squareform

from q2_batchcorrect import simulate
from q2_batchcorrect.metrics.permanova import r_squared

FOLDER = Path("demo-output")


def bray_curtis_r2(counts: pd.DataFrame, labels: pd.Series) -> float:
    distances = squareform(pdist(counts.div(counts.sum(axis=1), axis=0), "braycurtis"))
    return r_squared(distances, pd.get_dummies(labels).to_numpy(float))


shutil.rmtree(FOLDER, ignore_errors=True)
FOLDER.mkdir()
study = simulate(n_features=300)
table, metadata = study.table, study.metadata
qiime2.Artifact.import_data("FeatureTable[Frequency]", table).save(str(FOLDER / "table.qza"))
qiime2.Metadata(metadata).save(str(FOLDER / "metadata.tsv"))
command = (
    f"batchcorrect correct --i-table {FOLDER}/table.qza --m-metadata-file {FOLDER}/metadata.tsv "
    f"--p-batch-column batch --p-covariates group --output-dir {FOLDER}/corrected --verbose"
)
print("$ qiime", command, flush=True)
subprocess.run([Path(sys.executable).with_name("qiime"), *command.split()], check=True)
corrected = qiime2.Artifact.load(str(FOLDER / "corrected/corrected_table.qza")).view(pd.DataFrame).loc[table.index]
for column in metadata:
    before = bray_curtis_r2(table, metadata[column])
    after = bray_curtis_r2(corrected, metadata[column])
    print(f"{column} R2 (Bray-Curtis): {before:.3f} before, {after:.3f} after")
print(f"The output is in {FOLDER}/corrected. To see the report: .venv/bin/qiime tools view {FOLDER}/corrected/*.qzv")
