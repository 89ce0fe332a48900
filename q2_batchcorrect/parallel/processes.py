"""Share work that holds Python's lock, such as drawing, among copies of this process."""

import contextlib
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

Piece = TypeVar("Piece")
Output = TypeVar("Output")

_MOST_TICKETS = 256  # A ticket is one byte.


def in_processes(function: Callable[[Piece], Output], pieces: Sequence[Piece], processes: int) -> list[Output]:
    """The last pieces are begun first. Only outputs are pickled.

    This process does any piece that a copy fails to deliver, and so raises what went wrong.
    """
    count = min(processes, len(pieces))
    done = _shared(function, pieces[:_MOST_TICKETS], count) if count > 1 and can_fork() else {}
    return [done[place] if place in done else function(piece) for place, piece in enumerate(pieces)]


def can_fork() -> bool:
    """A copy would wait for ever on a lock that another thread held. macOS's own libraries start such threads."""
    is_worker = multiprocessing.current_process().daemon  # It may have no children.
    return sys.platform == "linux" and threading.active_count() == 1 and not is_worker


def _shared(function: Callable[[Piece], Output], pieces: Sequence[Piece], count: int) -> dict[int, Output]:
    tickets, inlet = os.pipe()
    os.write(inlet, bytes(reversed(range(len(pieces)))))
    os.close(inlet)

    def work() -> dict[int, Output]:
        return {ticket[0]: function(pieces[ticket[0]]) for ticket in iter(lambda: os.read(tickets, 1), b"")}

    def deliver(receiver: Connection, sender: Connection) -> None:
        receiver.close()  # Sending then fails if the parent has died, where it would wait.
        with contextlib.suppress(Exception, KeyboardInterrupt):
            sender.send(work())

    copies = {}
    try:
        with contextlib.suppress(OSError):  # No further process is allowed.
            for _ in range(count - 1):
                receiver, sender = multiprocessing.Pipe(duplex=False)
                copy = multiprocessing.get_context("fork").Process(target=deliver, args=(receiver, sender))
                with sender:
                    copy.start()
                copies[copy] = receiver
        done = work()
        for receiver in copies.values():
            with contextlib.suppress(EOFError, OSError):
                done |= receiver.recv()
        return done
    finally:
        os.close(tickets)
        for copy, receiver in copies.items():
            copy.kill()
            copy.join()
            receiver.close()
