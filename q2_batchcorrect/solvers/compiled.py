"""How kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

_CONFIG: Any = numba.config  # Its settings are made when it is imported.
# Sums may be reordered, so that loops vectorise. NaN and infinity keep their meaning.
_FLAGS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


@cache
def _cache_folder() -> str:
    """Numba notices a change to a kernel's own file but not to what it calls, so key on every source."""
    digest = hashlib.blake2b(digest_size=8)
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return str(Path(_CONFIG.CACHE_DIR or user_cache_dir("q2-batchcorrect"), digest.hexdigest()))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return _cached(function)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that is given every array that it needs. Making arrays is much of what Numba takes to compile."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: bool) -> Function:
    flags = {**_FLAGS, "nogil": True, "no_cfunc_wrapper": True, **options}
    usual_folder = _CONFIG.CACHE_DIR
    _CONFIG.CACHE_DIR = _cache_folder()
    try:
        return numba.njit(cache=True, **flags)(function)
    except RuntimeError:  # Nowhere is writable: compile in each process.
        return numba.njit(**flags)(function)
    finally:
        _CONFIG.CACHE_DIR = usual_folder


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. Without a Python wrapper it compiles faster."""
    return register_jitable(**_FLAGS)(function)


def inlined(function: Function) -> Function:
    """A helper that is called in one place. It is compiled as part of its caller, and so once rather than twice."""
    return numba.njit(inline="always", **_FLAGS)(function)


def borrowing_helper(function: Function) -> Function:
    """A helper that makes no array, and so need not count references to the many that it is given."""
    return register_jitable(**_FLAGS, _nrt=False)(function)


def finite_helper(function: Function) -> Function:
    """A borrowing helper that never meets NaN or infinity, which lets a maximum vectorise too."""
    return register_jitable(fastmath=True, error_model="numpy", _nrt=False)(function)


class _FirstRunNotice(event.Listener):
    """Explains the one slow run."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            logging.getLogger(__name__).warning("Compiling the solvers for this machine. Later runs skip this step.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
