"""Nothing that the program did not write is ever harmed, and a folder holds one run."""

import os
import subprocess
import sys
from pathlib import Path

import biom
import h5py
import numpy as np
import pytest

from q2_batchcorrect import InputError
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.io.folders import RECORD, output_folder

NAMES = ["table.tsv", "table.biom", "notes.txt", "report", "report/index.html", "report/mine.png", "model/model.json"]


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    return {
        path.relative_to(folder).as_posix(): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in paths
    }


def put(folder, name, text):
    """False if something else stands in the way."""
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    except OSError:
        return False
    return True


def write_run(folder, names, text, **options):
    with output_folder(folder, **options) as new:
        return {name for name in names if put(new, name, text)}


@pytest.mark.parametrize("seed", range(300))
def test_whatever_is_there_and_wherever_the_run_fails(tmp_path, monkeypatch, seed):
    rng, folder = np.random.default_rng(seed), tmp_path / "out"

    def some(share):
        return [name for name in NAMES if rng.random() < share]

    earlier = write_run(folder, some(0.5), "earlier") if rng.random() < 0.7 else set()
    theirs = {name for name in some(0.15) if put(folder, name, "the user's")}
    put(tmp_path, "elsewhere/index.html", "the user's")
    if folder.exists() and rng.random() < 0.2 and not (folder / "report").exists():
        (folder / "report").symlink_to(tmp_path / "elsewhere")
    inputs = [name for name in earlier if rng.random() < 0.1]
    before, rename, calls = contents(tmp_path), os.rename, iter(range(1000))
    failing, failure = rng.integers(16), [OSError(28, "No space"), KeyboardInterrupt()][seed % 2]

    def unreliable(source, target):
        if next(calls) == failing:
            raise failure
        rename(source, target)

    monkeypatch.setattr(os, "rename", unreliable)
    try:
        written = write_run(folder, some(0.5), "later", overwrite=True, inputs=[folder / name for name in inputs])
    except (InputError, OSError, KeyboardInterrupt):
        assert contents(tmp_path) == before
        return
    ours = {f"out/{name}" for name in (earlier - theirs - set(inputs)) | {RECORD}}
    expected = {name: data for name, data in before.items() if name not in ours}
    assert not set(expected) & {f"out/{name}" for name in written}
    after = contents(tmp_path)
    assert after.pop(f"out/{RECORD}") and after == expected | {f"out/{name}": b"later" for name in written}


@pytest.fixture
def folder(tmp_path, study, monkeypatch):
    study[0].T.to_csv(tmp_path / "table.tsv", sep="\t")
    study[1].to_csv(tmp_path / "samples.tsv", sep="\t")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(action, *extra, table="table.tsv", into="out"):
    return main([action, table, "samples.tsv", "--batch-column", "run", "--output-dir", into, *extra])


def test_inputs_are_never_replaced(folder, capsys):
    before = contents(folder)
    assert run("correct", "--overwrite", into=".") == 1
    assert "is an input" in capsys.readouterr().err and contents(folder) == before


def test_a_result_that_is_now_an_input_is_not_replaced(folder, capsys):
    assert run("limma") == 0 and run("limma", "--overwrite", table="out/table.tsv") == 1
    assert "is an input" in capsys.readouterr().err


def test_a_folder_holds_one_run(folder):
    assert run("fit") == 0 and put(folder, "out/model/mine.txt", "keep")
    assert run("limma") == 1 and run("limma", "--overwrite") == 0 and run("mmuphin", "--overwrite") == 0
    assert set(contents(folder / "out")) == {
        "table.tsv",
        "status.tsv",
        "samples.tsv",
        "notes.txt",
        "methods.txt",
        "model/mine.txt",
        RECORD,
    }


def test_a_file_in_the_place_of_a_folder_stops_the_run_before_anything_is_written(folder, capsys):
    put(folder, "out/report", "mine")
    assert run("correct", "--overwrite") == 1
    assert "'report'" in capsys.readouterr().err and contents(folder / "out") == {"report": b"mine"}


def test_a_list_that_points_outside_the_folder_is_not_followed(folder):
    put(folder, "victim", "")
    put(folder, f"out/{RECORD}", '{"../victim": 0}')
    assert run("limma", "--overwrite") == 0 and (folder / "victim").exists()


@pytest.fixture
def hdf5(folder, study):
    tree = {"tree": ("newick", "(f0:1,f1:2);")}
    table = biom.Table(study[0].T.to_numpy(), study[0].columns, study[0].index, observation_group_metadata=tree)
    with h5py.File("table.biom", "w") as file:
        table.to_hdf5(file, "test")


def test_a_tree_in_a_biom_file_is_kept(hdf5):
    assert run("mmuphin", table="table.biom") == 0
    with h5py.File("out/table.biom") as file:
        assert file["observation/group-metadata/tree"].asstr()[0] == "(f0:1,f1:2);"


def test_a_full_disk_is_an_error_and_no_crash(hdf5):
    run("mmuphin", table="table.biom", into="warm")
    code = (
        "import resource, signal, sys; from q2_batchcorrect.interfaces.command import main;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000));"
        "sys.exit(main('mmuphin table.biom samples.tsv --batch-column run --output-dir out'.split()))"
    )
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert finished.returncode == 1 and "Nothing was written" in finished.stderr and not Path("out").exists()
