import os
import sys
import time

import pytest

from q2_batchcorrect.parallel import processes
from q2_batchcorrect.parallel.processes import in_processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(autouse=True)
def _despite_other_tests_threads(monkeypatch):
    monkeypatch.setattr(processes.threading, "active_count", lambda: 1)


def slowly(piece):
    time.sleep(0.05)
    return piece, os.getpid()


def test_pieces_are_shared_and_come_back_in_order():
    pieces, owners = zip(*in_processes(slowly, range(12), 3), strict=True)
    assert pieces == tuple(range(12)) and len(set(owners)) > 1
    assert in_processes(str, range(300), 2) == list(map(str, range(300)))


def test_the_work_of_a_copy_that_dies_is_done_here():
    parent = os.getpid()
    found = in_processes(lambda piece: slowly(piece) if os.getpid() == parent else os._exit(1), range(6), 2)
    assert found == [(piece, parent) for piece in range(6)]


@pytest.mark.parametrize("bad", [4, 5])
def test_an_error_is_raised_whichever_process_meets_it(bad):
    with pytest.raises(ZeroDivisionError):
        in_processes(lambda piece: 1 / (slowly(piece)[0] - bad), range(6), 2)


def test_a_process_with_threads_is_not_copied(monkeypatch):
    monkeypatch.setattr(processes.threading, "active_count", lambda: 2)
    assert {owner for _, owner in in_processes(slowly, range(4), 2)} == {os.getpid()}
