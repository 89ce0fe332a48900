import json
import sys

import pytest

from q2_batchcorrect.interfaces.galaxy import runner as galaxy
from tests.interfaces.galaxy.test_runner import DATA


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(action, form, **inputs):
        (tmp_path / "form").write_text(json.dumps(form))
        datasets = {"metadata": ("metadata.tsv", "tabular"), **inputs}
        given = [
            part
            for name, (file, datatype) in datasets.items()
            for part in ("--input", name, str(DATA / file), datatype)
        ]
        monkeypatch.setattr(sys, "argv", ["batchcorrect-galaxy", action, "form", *given])
        return galaxy.main()

    monkeypatch.chdir(tmp_path)
    return run
