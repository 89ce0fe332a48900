"""Write galaxy/test-data. Run it on the oldest supported QIIME 2, which cannot read later versions' artifacts."""

from pathlib import Path

import biom
import numpy as np
import pandas as pd
import qiime2

import q2_batchcorrect
from scripts.galaxy_cases import AWKWARD_BATCH, AWKWARD_COLUMN

FOLDER = Path(__file__).parents[1] / "galaxy/test-data"

made = q2_batchcorrect.simulate(scenario="methylation", n_samples=40, n_features=30)
rng = np.random.default_rng(0)
second = (made.metadata["batch"] == "run2").to_numpy()[:, None]
case = (made.metadata["group"] == "case").to_numpy()[:, None]
logs = rng.normal(4, 0.7, (40, 30)) + second * rng.normal(size=30) + case * 1.5 * (np.arange(30) < 6)
table = pd.DataFrame(rng.poisson(np.exp(logs)), made.table.index, made.table.columns)
metadata = made.metadata.assign(site=np.where(second, "north", "south"))
metadata[AWKWARD_COLUMN] = np.where(second, AWKWARD_BATCH, "run one")

metadata.to_csv(FOLDER / "metadata.tsv", sep="\t")
for name, is_new in {"next-run": second, "run-of-cases": case}.items():
    later = made.metadata[["batch", "group"]].assign(batch=np.where(is_new.ravel(), "run3", made.metadata["batch"]))
    later.to_csv(FOLDER / f"{name}.tsv", sep="\t")
weighed = made.metadata[["batch", "group"]].assign(weight=60.5 + np.arange(40) % 7).rename_axis("Sample")
weighed.to_csv(FOLDER / "semicolons.csv", sep=";", decimal=",")
for name, frame in {"table": table, "methylated": made.methylated, "coverage": made.coverage}.items():
    frame.T.to_csv(FOLDER / f"{name}.tsv", sep="\t")
made.table.mask(np.eye(40, 30, dtype=bool)).T.to_csv(FOLDER / "betas.csv", float_format="%.4f", na_rep="NA")
(FOLDER / "liver.cov").write_text("chr1\t10\t10\t75\t3\t1\nchr2\t20\t20\t0\t0\t2\n")
(FOLDER / "lung.cov").write_text("chr2\t20\t20\t20\t1\t4\n")
as_biom = biom.Table(table.T.to_numpy(), table.columns, table.index)
(FOLDER / "table.biom").write_text(as_biom.to_json("q2-batchcorrect"))
qiime2.Artifact.import_data("FeatureTable[Frequency]", table).save(str(FOLDER / "table.qza"))
model = q2_batchcorrect.fit(table, metadata, "batch", ["group"])
qiime2.Artifact.import_data("BatchModel", model).save(str(FOLDER / "model.qza"))
model = q2_batchcorrect.fit(made.table, metadata, "batch", ["group"])
qiime2.Artifact.import_data("BatchModel", model).save(str(FOLDER / "beta-model.qza"))
