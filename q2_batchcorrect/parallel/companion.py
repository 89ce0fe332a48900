"""A copy of this process that works beside it, on what holds Python's lock."""

import contextlib
import gc
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

from q2_batchcorrect.parallel.processes import can_fork

Ask = Callable[[Any], Future[Any]]

_COURTESY = 5  # The copy takes the processor time that this process leaves.


@contextlib.contextmanager
def companion(prepare: Callable[[], object], answer: Callable[[Any], Any]) -> Iterator[Ask | None]:
    """Gives a function that sends the copy a request, or None if no copy can be made.

    The copy calls `prepare` at once, and then `answer` for each request in turn. Both travel pickled. If anything goes
    wrong there, the future holds an error, and the caller can do the work itself.
    """
    if not can_fork():
        yield None
        return
    ours, theirs = multiprocessing.Pipe()
    with ours, tempfile.TemporaryDirectory(prefix="batchcorrect-") as scratch:
        copy = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, ours, scratch, prepare, answer))
        with theirs, contextlib.suppress(OSError):  # No further process is allowed. Every request then fails.
            copy.start()
        with ThreadPoolExecutor(1) as messenger:
            try:
                yield lambda request: messenger.submit(_exchange, ours, request)
            finally:
                if copy.pid:
                    copy.kill()
                    copy.join()


def _exchange(line: Connection, request: Any) -> Any:
    line.send(request)
    return line.recv()


def _serve(
    line: Connection, parents_end: Connection, scratch: str, prepare: Callable[[], object], answer: Callable[[Any], Any]
) -> None:
    parents_end.close()  # The line then ends if the parent dies.
    gc.freeze()  # What the parent had is the parent's to dispose of.
    os.nice(_COURTESY)
    tempfile.tempdir = scratch  # A copy never tidies up after itself.
    with contextlib.suppress(Exception, KeyboardInterrupt):
        prepare()
        while True:
            line.send(answer(line.recv()))
