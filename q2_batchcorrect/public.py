"""Give a function the signature and documentation of its action."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from q2_batchcorrect.actions import ACTIONS, REPORT, Action
from q2_batchcorrect.blas import blas_threads
from q2_batchcorrect.option import describe

Output = TypeVar("Output")


def public(function: Callable[..., Output]) -> Callable[..., Output]:
    """Users pass each option by name; `function` gets its inputs and one checked `options`."""
    action = ACTIONS[function.__name__]
    signature = action_signature(action).replace(return_annotation=function.__annotations__["return"])

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Output:
        try:
            given = dict(signature.bind(*args, **kwargs).arguments)
        except TypeError as error:
            raise TypeError(f"{action.name}() {error}") from None
        inputs = {port.name: given.pop(port.name, None) for port in action.inputs}
        options = action.options(**given)
        # A correction runs its own threads, and must not round differently with the number of BLAS's.
        threads = (getattr(options, "threads", 0) or None) if action.outputs == (REPORT,) else 1
        with blas_threads(threads):
            return function(**inputs, options=options)

    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__doc__ = _docstring(action)
    return call


def action_signature(action: Action, in_qiime: bool = False) -> inspect.Signature:
    """Required inputs, options, then optional inputs, so that the usual arguments can be given by position."""
    empty, anywhere = inspect.Parameter.empty, inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(port.name, anywhere) for port in action.inputs if not port.optional]
    for each in describe(action.options):
        default = empty if each.required else each.default
        parameters.append(inspect.Parameter(each.name, anywhere, default=default, annotation=each.kind))
    parameters += [inspect.Parameter(port.name, anywhere, default=None) for port in action.inputs if port.optional]
    declared: list[Any] = [*action.inputs, *describe(action.options)]
    left_out = {each.name for each in declared if in_qiime and not each.in_qiime}
    return inspect.Signature([each for each in parameters if each.name not in left_out])


def _docstring(action: Action) -> str:
    def section(title: str, entries: Any) -> str:
        lines = (f"{each.name}\n{textwrap.indent(textwrap.fill(each.help), '    ')}" for each in entries)
        return "\n".join([title, "-" * len(title), *lines])

    parameters = section("Parameters", (*action.inputs, *describe(action.options)))
    return "\n\n".join([f"{action.title}.", textwrap.fill(action.description), parameters])
