import subprocess
import sys

import biom
import pandas as pd
import pytest

from q2_batchcorrect import conqur
from q2_batchcorrect.interfaces import job
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.spec.actions import ACTIONS


@pytest.fixture
def folder(tmp_path, study, monkeypatch):
    study[0].T.to_csv(tmp_path / "table.tsv", sep="\t")
    study[0].to_csv(tmp_path / "samples-in-rows.csv")
    study[1].to_csv(tmp_path / "metadata.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*extra, table="table.tsv"):
    return main(["conqur", table, "metadata.csv", "--batch-column", "run", "--output-dir", "out", *extra])


def read(name):
    return pd.read_csv(f"out/{name}.tsv", sep="\t", index_col=0)


def test_table_is_written_the_way_round_it_came(folder, study, capsys):
    expected = conqur(*study, "run", ["group", "age"])
    assert run("--covariates", "group", "age") == 0
    assert read("table").T.equals(expected.table) and read("status").equals(expected.status)
    assert "Reference batch" in capsys.readouterr().out
    assert run("--covariates", "group", "age", "--overwrite", table="samples-in-rows.csv") == 0
    assert read("table").equals(expected.table)


@pytest.mark.parametrize(
    ("extra", "table", "message"),
    [(["--covariates", "sex"], "table.tsv", "no column 'sex'"), ([], "lost.tsv", "lost.tsv: No such file")],
)
def test_a_refusal_leaves_nothing(folder, capsys, extra, table, message):
    before = set(folder.iterdir())
    assert run(*extra, table=table) == 1
    assert message in capsys.readouterr().err and set(folder.iterdir()) == before


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_while_writing_leaves_the_old_result(folder, monkeypatch, failure):
    def fail(*arguments):
        raise failure

    assert run() == 0
    before = {path: path.read_bytes() for path in (folder / "out").iterdir()}
    monkeypatch.setattr(job, "write_account", fail)
    assert run("--overwrite", "--random-seed", "5") != 0
    assert {path: path.read_bytes() for path in (folder / "out").iterdir()} == before


def test_nothing_is_overwritten_unasked(folder, capsys):
    assert run() == 0
    (folder / "out/mine.txt").write_text("keep")
    assert run() == 1 and "already holds" in capsys.readouterr().err
    assert run("--overwrite") == 0 and (folder / "out/mine.txt").read_text() == "keep"


def test_a_formula_stays_text(folder, study):
    study[0].rename(columns={"f0": "=1+1"}).to_csv("formula.csv")
    assert run(table="formula.csv") == 0
    assert read("status").index[0] == read("table").columns[0] == "'=1+1"


@pytest.mark.parametrize("action", ACTIONS.values(), ids=ACTIONS)
def test_help_loads_no_heavy_library(action):
    command = [sys.executable, "-X", "importtime", "-m", "q2_batchcorrect.interfaces.command", action.command, "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--output-dir" in finished.stdout and "numpy" not in finished.stderr


def test_simulate_then_evaluate_with_every_optional_file(folder, capsys):
    assert main("simulate --n-samples 40 --n-features 12 --output-dir sim".split()) == 0
    assert main("conqur sim/table.tsv sim/metadata.tsv --batch-column batch --output-dir out".split()) == 0
    table = read("table")
    (folder / "tree.nwk").write_text(f"({','.join(f'{name}:1' for name in table.index)});")
    pd.Series("k__Bacteria; g__Blautia", table.index, name="Taxon").to_csv("taxonomy.tsv", sep="\t")
    (1 - table.corr()).round(9).to_csv("own.tsv", sep="\t")
    command = (
        "evaluate sim/table.tsv out/table.tsv sim/metadata.tsv --batch-column batch --phylogeny tree.nwk "
        "--taxonomy taxonomy.tsv --distances own.tsv --corrected-distances own.tsv --output-dir out"
    )
    assert main(command.split()) == 0 and "report/index.html" in capsys.readouterr().out
    assert {"Weighted UniFrac", "Your distance 1"} < set(read("report/metrics")["distance"])
    assert read("report/features")["name"].str.startswith("g__Blautia").all()


def test_correct_writes_a_model_that_apply_takes(folder):
    assert main("correct table.tsv metadata.csv --batch-column run --covariates group --output-dir first".split()) == 0
    assert (folder / "first/report/index.html").exists()
    command = [
        sys.executable,
        "-m",
        "q2_batchcorrect.interfaces.command",
        *"apply table.tsv metadata.csv first/model".split(),
    ]
    subprocess.run([*command, "--output-dir", "out"], check=True)
    assert (folder / "out/table.tsv").read_text() == (folder / "first/table.tsv").read_text()


def test_biom_comes_back_as_biom_with_its_metadata(folder, study):
    notes = [{"taxonomy": "k__A; p__B", "scores": [1, {"a": 2}]}] * 40
    (folder / "table.biom").write_text(
        biom.Table(study[0].T.to_numpy(), study[0].columns, study[0].index, notes).to_json("test")
    )
    assert run(table="table.biom") == 0
    written = biom.load_table("out/table.biom")
    assert written.metadata("f0", "observation") == notes[0] and (written.matrix_data.toarray() == read("table")).all(
        axis=None
    )


def test_files_may_stand_among_the_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["simulate", "--scenario", "methylation", "--n-features", "20", "--output-dir", "study"])
    files = ["study/methylated.tsv", "study/metadata.tsv", "--batch-column", "batch", "study/coverage.tsv"]
    assert main(["combat-biseq", *files, "--output-dir", "out"]) == 0
