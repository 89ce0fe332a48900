"""Give a function its action's signature and documentation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import BoundArguments
from typing import Any

from q2_batchcorrect.data.annotated import annotated_to_frame, is_annotated, like_annotated
from q2_batchcorrect.data.marks import mark_corrected
from q2_batchcorrect.data.results import RatioResult
from q2_batchcorrect.parallel.blas import blas_threads
from q2_batchcorrect.report.origin import Origin
from q2_batchcorrect.report.report import with_origin
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import Action
from q2_batchcorrect.spec.signatures import action_signature, docstring

FUNCTIONS: dict[str, Callable[..., Any]] = {}  # By action.


def publish(declared: Action, function: Callable[..., Any]) -> None:
    """Users pass each option by name; `function` gets its inputs and one checked `options`."""
    signature = action_signature(declared).replace(return_annotation=declared.returns)

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            bound = signature.bind(*args, **kwargs, **_own_metadata(declared, signature.bind_partial(*args, **kwargs)))
        except TypeError as error:
            raise TypeError(f"{declared.name}() {error}") from None
        bound.apply_defaults()
        given = dict(bound.arguments)
        inputs = {port.name: given.pop(port.name, None) for port in declared.inputs}
        options = declared.options(**given)
        table = inputs.get("table")
        inputs = {name: annotated_to_frame(value) if is_annotated(value) else value for name, value in inputs.items()}
        with blas_threads(1):  # An action runs its own threads, and must not round differently with BLAS's.
            result = function(**inputs, options=options)
        if any(port.name == "corrected_table" for port in declared.outputs):
            result = _with_finished_table(result, table)
        return with_origin(result, Origin.of(inputs))

    call.__name__ = call.__qualname__ = declared.name
    call.__module__ = __package__
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__doc__ = docstring(declared)
    FUNCTIONS[declared.name] = call


def _own_metadata(declared: Action, bound: BoundArguments) -> dict[str, Any]:
    """An AnnData's obs, if no other metadata is given."""
    table = bound.arguments.get(declared.inputs[0].name) if declared.inputs else None
    if table is None or "metadata" in bound.arguments or not is_annotated(table):
        return {}
    return {"metadata": table.obs.copy()}


def _with_finished_table(result: Any, given: Any) -> Any:
    """Marked as corrected, and an AnnData if it came as one."""
    if hasattr(result, "make_table"):  # Such a table is marked when it is made.
        if is_annotated(given):
            return replace(result, make_table=partial(_made_like, given, result.make_table))
        return result
    if not isinstance(result, RatioResult):  # That too is marked when it is made.
        mark_corrected(result.table)
    return replace(result, table=like_annotated(given, result.table)) if is_annotated(given) else result


def _made_like(given: Any, make_table: Callable[[], Any]) -> Any:
    return like_annotated(given, make_table())


def action(function: Callable[..., Any]) -> None:
    """Publish a function as the action of its name. It is then reached only through `FUNCTIONS`."""
    publish(ACTIONS[function.__name__], function)
