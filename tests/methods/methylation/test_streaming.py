"""A file of several blocks, at their real size, from file to file."""

import numpy as np
import pandas as pd
import pytest

import q2_batchcorrect as q2
from q2_batchcorrect.data.methylation.probes import BLOCK_CELLS
from q2_batchcorrect.interfaces.command import main

SAMPLES = 64
BLOCK = BLOCK_CELLS // SAMPLES
PROBES = 2 * BLOCK + 7
DESIGN = "--batch-column batch --covariates group --threads 2 --output-dir out"


@pytest.fixture
def made(tmp_path, monkeypatch):
    """The probes are not in the order of their IDs, so a block that is sorted or misplaced shows."""
    monkeypatch.chdir(tmp_path)
    made = q2.simulate(scenario="methylation", n_samples=SAMPLES, n_features=PROBES)
    for table in (made.table, made.methylated, made.coverage):
        table.columns = [f"cg{number:05}" for number in np.random.default_rng(0).permutation(PROBES)]
    made.metadata.to_csv("metadata.csv")
    return made


def written(name):
    return pd.read_csv(f"out/{name}.tsv", sep="\t", index_col=0, comment="#")


@pytest.mark.parametrize("method", [q2.combat_met, q2.combat_m])
def test_each_probe_keeps_its_place_its_gaps_and_its_annotation(made, method):
    betas = made.table.round(4)
    betas.iloc[0, [0, BLOCK - 1, BLOCK, 2 * BLOCK, PROBES - 1]] = np.nan
    genes = [f"gene of {probe}" for probe in betas]
    betas.T.assign(gene=genes).to_csv("betas.tsv", sep="\t", na_rep="NA")
    assert main(f"{method.__name__.replace('_', '-')} betas.tsv metadata.csv {DESIGN}".split()) == 0

    table, expected = written("table"), method(betas, made.metadata, "batch", ["group"], threads=1)
    assert list(table.index) == list(betas.columns) and list(table.pop("gene")) == genes
    np.testing.assert_allclose(table.T, expected.table, rtol=0, atol=1e-7)
    assert list(written("status")["outcome"].items()) == list(expected.status["outcome"].items())
    for block in np.split(np.arange(PROBES), [BLOCK, 2 * BLOCK]):
        before, after = (each.iloc[:, block].groupby(made.metadata["batch"]).mean() for each in (betas, table.T))
        assert after.diff().iloc[1].abs().mean() < 0.5 * before.diff().iloc[1].abs().mean()


def test_reads_and_coverage_stay_in_step(made):
    made.methylated.T.to_csv("reads.csv")
    made.coverage[::-1].T.to_csv("coverage.csv")
    assert main(f"combat-biseq reads.csv metadata.csv coverage.csv {DESIGN}".split()) == 0
    expected = q2.combat_biseq(made.methylated, made.metadata, made.coverage, "batch", ["group"], threads=1)
    assert written("table").T.equals(expected.table)


def test_a_fault_in_the_last_block_is_named_and_leaves_no_output(made, tmp_path, capsys):
    made.table.iloc[5, -1] = 1.5
    made.table.round(4).T.to_csv("betas.csv")
    assert main(f"combat-m betas.csv metadata.csv {DESIGN}".split()) == 1
    assert made.table.columns[-1] in capsys.readouterr().err and not (tmp_path / "out").exists()
