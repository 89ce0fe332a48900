"""The suite passes without the real studies, and cannot pass over them in silence where it has them."""

import os
import subprocess
import sys

import pytest

from scripts.generate import ROOT


@pytest.mark.parametrize(("has_studies", "outcome"), [(False, "1 skipped"), (True, "1 failed")])
def test_in_ci_a_skip_fails_only_where_the_real_studies_are(tmp_path, has_studies, outcome):
    if has_studies:
        (tmp_path / "data").mkdir()
    (tmp_path / "test_it.py").write_text("from tests.studies import real_study\ndef test_it(): real_study('absent')")
    environment = os.environ | {"CI": "true", "BATCHCORRECT_STUDIES": str(tmp_path), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-ra", "test_it.py"]
    finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert finished.returncode == has_studies
    assert outcome in finished.stdout and "needs the real studies" in finished.stdout
