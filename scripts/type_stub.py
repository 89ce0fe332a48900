"""The signatures that editors and type checkers see."""

import textwrap
from inspect import Parameter

from q2_batchcorrect import CLASSES
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import Option, describe
from q2_batchcorrect.spec.ports import Action
from q2_batchcorrect.spec.signatures import action_signature

HEAD = """# Written by `make generated`, from q2_batchcorrect/spec.
# fmt: off
# ruff: noqa: I001
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from q2_batchcorrect.data.annotated import AnnotatedTable
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.io.bismark import BismarkTable
from q2_batchcorrect.spec.version import __version__ as __version__
"""
# Other inputs may be objects of QIIME 2 or scikit-bio, which have no annotations.
PORT_TYPES = {
    "model": "BatchModel",
    "betas": "pd.DataFrame",
    **dict.fromkeys(("counts", "abundances", "any_abundances", "values"), "UserTable"),
    **dict.fromkeys(("any_table", "correctable"), "UserTable | BismarkTable"),
    **dict.fromkeys(("methylated", "coverage"), "pd.DataFrame | BismarkTable"),
}
TABLE_KINDS = set(PORT_TYPES) - {"model"}


def _option_type(option: Option) -> str:
    # A method or a metric may be spelled in several ways.
    is_exact = option.choices and option.name not in ("method", "methods", "metric")
    one = f"Literal[{', '.join(map(repr, option.choices))}]" if is_exact else "str"
    if option.name in ("reference_batch", "baseline"):
        return "str | int"
    return {str: one, list: f"Sequence[{one}]"}.get(option.kind, option.kind.__name__)


def _function(action: Action) -> str:
    types = {port.name: PORT_TYPES.get(port.kind, "Any") for port in action.inputs}
    types |= {port.name: f"{types[port.name]} | AnnotatedTable" for port in action.inputs if port.kind in TABLE_KINDS}
    types |= {option.name: _option_type(option) for option in describe(action.options)}
    lines = []
    for parameter in action_signature(action).parameters.values():
        if parameter.kind is Parameter.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        optional = " | None" if parameter.default is None and types[parameter.name] != "Any" else ""
        default = "" if parameter.default is Parameter.empty else f" = {parameter.default!r}"
        lines.append(f"{parameter.name}: {types[parameter.name]}{optional}{default}")
    parameters = "".join(f"    {line},\n" for line in lines)
    summary = textwrap.indent(f'"""{action.title}\n\n{textwrap.fill(action.description, 110)}\n"""', "    ")
    return f"def {action.name}(\n{parameters}) -> {action.returns}:\n{summary}\n"


def text() -> str:
    classes = "".join(f"from q2_batchcorrect.{module} import {name} as {name}\n" for name, module in CLASSES.items())
    return "\n".join([HEAD + classes, *map(_function, ACTIONS.values())])
