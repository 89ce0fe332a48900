"""Run blocks on the workers of a Dask scheduler."""

import asyncio
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.parallel.blas import blas_threads

_PATIENCE = 5  # Seconds, for the scheduler to answer and again for it to have a worker.


@contextmanager
def cluster(function: Callable[[Any], Any], address: str) -> Iterator[tuple[Callable[[Any], Any], int]]:
    """Yields a way to submit a piece, and how many pieces the workers can take at once."""
    try:
        import cloudpickle
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "scheduler needs Dask. Install `distributed`, or this package with the extra [dask]."
        ) from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, asyncio.TimeoutError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}' ({error}). Check the address, or leave out scheduler."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except (TimeoutError, asyncio.TimeoutError):  # Two classes before Python 3.11.
            raise InputError(f"The scheduler at '{address}' has no workers. Start some with `dask worker`.") from None
        # A task and not scattered data, so that the scheduler can make it again if its worker dies.
        # Bytes, so that Dask does not look inside.
        shared = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
        try:
            yield (
                lambda piece: client.submit(_work, shared, pickle.dumps(piece), pure=False),
                sum(client.nthreads().values()),
            )
        except KilledWorker as error:
            raise InputError(f"Workers keep dying ({error}). Give each at least 1 GB for every thread.") from None


def _work(function: Callable[[Any], Any], piece: bytes) -> Any:
    with blas_threads(1):
        return function(pickle.loads(piece))
