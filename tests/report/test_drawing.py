"""Drawing in several processes."""

import sys
from subprocess import check_output

import pytest

from tests.studies import small_study

# In a process of its own, since one with other tests' threads is never copied.
COUNTING_FORKS = """
import os, sys
from q2_batchcorrect.interfaces.command import main
forks = []
os.register_at_fork(before=lambda: forks.append(1))
assert main(sys.argv[1:]) == 0
print(len(forks))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_the_command_draws_the_same_figures_in_two_processes_as_in_one(tmp_path):
    table, metadata = small_study(40, 20)
    metadata["group"] = metadata["group"].map({"case": "病例", "control": "对照"})
    files = tmp_path / "table.csv", tmp_path / "metadata.csv"
    table.to_csv(files[0])
    metadata.to_csv(files[1])
    written = []
    for threads in (1, 2):
        folder = tmp_path / str(threads)
        options = "--batch-column", "run", "--covariates", "group", "--threads", str(threads), "--output-dir", folder
        said = check_output([sys.executable, "-c", COUNTING_FORKS, "correct", *files, *options], text=True)
        assert int(said.split()[-1]) == threads - 1
        kept = [*folder.glob("report/*.png"), folder / "report/metrics.tsv"]
        written.append({path.name: path.read_bytes() for path in kept})
    assert written[0] == written[1] and len(written[0]) > 5
