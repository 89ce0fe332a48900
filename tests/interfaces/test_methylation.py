"""Methylation gives the same result through every way in."""

import sys

import pandas as pd
import pytest
import qiime2

from q2_batchcorrect.interfaces.galaxy import runner as galaxy
from tests.bismark_files import write_bismark
from tests.interfaces.galaxy.test_runner import DATA


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0).T


@pytest.mark.parametrize("content", ["Methylated", "Coverage"])
def test_qiime_imports_a_bismark_folder(tmp_path, content):
    methylated, coverage, _ = write_bismark(tmp_path / "reads")
    artifact = qiime2.Artifact.import_data(
        f"MethylationTable[{content}]", tmp_path / "reads", f"Bismark{content}Format"
    )
    assert (artifact.view(pd.DataFrame) == (coverage if content == "Coverage" else methylated)).all(axis=None)


def test_galaxy_merges_a_bismark_collection(tmp_path, monkeypatch, capsys):
    def run(folder, second_name):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        listing = tmp_path / "listing"
        listing.write_text(
            f"{DATA / 'liver.cov'}\tliver_bismark_bt2.bismark.cov.gz\n{DATA / 'lung.cov'}\t{second_name}\n"
        )
        monkeypatch.setattr(sys, "argv", ["batchcorrect-galaxy", "merge_bismark", str(listing)])
        return galaxy.main()

    assert run("good", "left lung") == 0
    assert read("out/coverage.tsv").T.to_dict("list") == {"left lung": [0, 5], "liver": [4, 2]}
    assert run("bad", "left/lung") == 1
    assert "Rename the dataset" in capsys.readouterr().err
