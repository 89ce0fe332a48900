import atexit
import os
import shutil
import tempfile

import pytest

from tests.studies import has_real_studies, small_study


def pytest_configure(config):
    """QIIME 2 keeps its cache in the temporary folder and sweeps it on exit, so each test process gets its own."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = tempfile.mkdtemp()
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


@pytest.fixture
def study():
    """A table and its metadata: three runs, two groups, an age."""
    return small_study()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI with the real studies at hand, a skip is a failure, unless the test needs a GPU."""
    report = yield
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and os.environ.get("CI") and has_real_studies() and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
