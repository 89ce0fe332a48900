import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import pytest

from q2_batchcorrect.parallel import processes
from q2_batchcorrect.parallel.companion import companion

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(autouse=True)
def _despite_other_tests_threads(monkeypatch):
    monkeypatch.setattr(processes.threading, "active_count", lambda: 1)


def test_the_copy_prepares_once_and_answers_in_turn():
    made = []
    with companion(lambda: made.append("ready"), lambda request: (request, made, os.getpid())) as ask:
        answers = [future.result() for future in [ask(1), ask(2)]]
    assert [answer[:2] for answer in answers] == [(1, ["ready"]), (2, ["ready"])]
    assert not made and answers[0][2] != os.getpid()


@pytest.mark.parametrize("answer", [lambda request: 1 / request, lambda request: os._exit(1)])
def test_a_copy_that_fails_leaves_errors_and_no_wait(answer):
    with companion(list, answer) as ask:
        assert all(ask(0).exception(timeout=20) for _ in range(2))


def test_a_busy_copy_and_its_files_go_when_the_work_is_given_up():
    def answer(request):
        time.sleep(request)
        return tempfile.mkdtemp(), os.getpid()

    with pytest.raises(KeyboardInterrupt), companion(list, answer) as ask:
        folder, copy = ask(0).result()
        assert Path(folder).exists()
        ask(3600)
        raise KeyboardInterrupt
    assert not Path(folder).exists()
    assert copy not in [child.pid for child in multiprocessing.active_children()]


def test_a_process_with_threads_is_not_copied(monkeypatch):
    monkeypatch.setattr(processes.threading, "active_count", lambda: 2)
    with companion(list, str) as ask:
        assert ask is None
