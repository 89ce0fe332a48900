"""A real scheduler and two worker processes, on loopback."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import q2_batchcorrect as q2
from q2_batchcorrect.data.methylation import probes
from q2_batchcorrect.parallel import blocks
from tests.arrays import array_study
from tests.studies import small_study


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        common = (
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "file",
        )
        command = [Path(sys.executable).with_name("dask"), *arguments, *common]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file=str(folder / "file"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((folder / "file").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("name", ["correct", "conqur", "nb_cqr", "combat_seq", "mmuphin", "combat", "limma"])
def test_counts_equal_a_local_run(cluster, study, name):
    local, remote = (getattr(q2, name)(*study, "run", ["group"], scheduler=each).table for each in (None, cluster[0]))
    assert remote.equals(local)


def test_methylation_equals_a_local_run(cluster, monkeypatch):
    monkeypatch.setattr(probes, "BLOCK_CELLS", 2000)
    made = q2.simulate(scenario="methylation")
    local, remote = (
        q2.combat_met(made.table, made.metadata, "batch", scheduler=each).table for each in (None, cluster[0])
    )
    assert remote.equals(local)


def test_a_methylation_model_is_fitted_and_extended_alike_on_a_cluster(cluster, monkeypatch):
    monkeypatch.setattr(probes, "BLOCK_CELLS", 2000)
    study = array_study(n_probes=200)
    tables = []
    for scheduler in (None, cluster[0]):
        model = q2.correct(study.table[:40], study.metadata, "chip", scheduler=scheduler).model
        model = q2.extend(study.table[40:], study.metadata, model, scheduler=scheduler).model
        tables.append(q2.apply(study.table, study.metadata, model).table)
    assert tables[0].equals(tables[1])


def test_methylation_is_tested_alike_on_a_cluster(cluster):
    made = q2.simulate(scenario="methylation", n_features=300)
    local, remote = (
        q2.differential(made.table, made.metadata, "batch", ["group"], scheduler=each).effects
        for each in (None, cluster[0])
    )
    assert local["p_value"].notna().all() and remote.equals(local)


def test_a_worker_killed_midway_changes_nothing(cluster, monkeypatch):
    (address, workers), study, split = cluster, small_study(300, 2000), blocks.split
    expected = q2.conqur(*study, "run").table

    def split_and_kill(values):
        for number, block in enumerate(split(values)):
            if number == 20:
                workers[0].kill()
            yield block

    monkeypatch.setattr(blocks, "_MOST_FEATURES", 50)
    monkeypatch.setattr(blocks, "split", split_and_kill)
    assert q2.conqur(*study, "run", scheduler=address).table.equals(expected)
    assert workers[0].wait(5) != 0


def test_an_unreachable_scheduler_is_named_within_seconds(study):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address, start = f"tcp://127.0.0.1:{unused.getsockname()[1]}", time.monotonic()
        with pytest.raises(q2.InputError, match=f"No Dask scheduler answers at '{address}'"):
            q2.conqur(*study, "run", scheduler=address)
    assert time.monotonic() - start < 25  # Dask's own default is 30 s.


def test_a_scheduler_without_workers_is_named(study, monkeypatch):
    """Before Python 3.11, the time-out that Dask raises is not the built-in one."""
    monkeypatch.setattr("q2_batchcorrect.parallel.cluster._PATIENCE", 2)
    empty = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True)
    with empty, pytest.raises(q2.InputError, match="has no workers"):
        q2.conqur(*study, "run", scheduler=empty.scheduler_address)
