"""Limit the threads of NumPy's linear algebra."""

import sys
from functools import lru_cache
from typing import Any


def blas_threads(most: int | None) -> Any:
    """A context manager. None is no limit."""
    return _thread_pools(len(sys.modules)).limit(limits=most, user_api="blas")


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
