"""Turn each action into a function and a registration that QIIME 2 accepts.

QIIME 2 reads views from annotations, so those here are real objects, never strings.
"""

import logging
import shutil
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from inspect import Parameter
from pathlib import Path
from typing import Any

from decorator import FunctionMaker
from qiime2.plugin import Bool, Choices, Float, Int, List, Metadata, Plugin, Range, Str

import q2_batchcorrect
from q2_batchcorrect.interfaces.qiime.methylation import AnyTable, BetaFormat
from q2_batchcorrect.interfaces.qiime.ports import KINDS, SCENARIO
from q2_batchcorrect.interfaces.qiime.types import SavedReport, SavedReportDirectoryFormat
from q2_batchcorrect.spec.declaring import Option, describe
from q2_batchcorrect.spec.ports import REPORT, Action, Port
from q2_batchcorrect.spec.signatures import action_signature


def register(plugin: Plugin, action: Action, citations: Any, examples: dict[str, Any]) -> None:
    artifacts = [port for port in action.inputs if port.kind != "metadata" and port.in_qiime]
    metadata = [port for port in action.inputs if port.kind == "metadata"]
    options = [each for each in describe(action.options) if each.in_qiime]
    details: dict[str, Any] = {
        "inputs": {port.name: KINDS[port.kind].semantic_type for port in artifacts},
        "parameters": {port.name: Metadata for port in metadata} | {each.name: _primitive(each) for each in options},
        "input_descriptions": {port.name: port.help for port in artifacts},
        "parameter_descriptions": {port.name: port.help for port in metadata}
        | {each.name: each.help for each in options},
        "name": action.title,
        "description": action.description,
        "citations": [citations[key] for key in action.citations],
        "examples": examples,
    }
    if action.outputs == (REPORT,):
        plugin.visualizers.register_function(function=_visualizer(action), **details)
        return
    details["outputs"] = [(output_name(port), KINDS[port.kind].semantic_type) for port in action.outputs]
    details["output_descriptions"] = {output_name(port): port.help for port in action.outputs}
    if any(port.kind == "report" for port in action.outputs):  # A method cannot return a visualization.
        plugin.pipelines.register_function(function=_pipeline(action), **details)
    else:
        plugin.methods.register_function(function=_method(action), **details)


def output_name(port: Port) -> str:
    return "visualization" if port.kind == "report" else port.name


def view_report(output_dir: str, report: SavedReportDirectoryFormat) -> None:
    shutil.copytree(report.path, output_dir, dirs_exist_ok=True)


def _primitive(option: Option) -> Any:
    if option.name == "scenario":
        return SCENARIO
    primitive = {str: Str, list: Str, int: Int, float: Float, bool: Bool}[option.kind]
    if option.choices:
        primitive %= Choices(*option.choices)
    if option.minimum is not None:
        primitive %= Range(option.minimum, option.maximum, inclusive_end=option.maximum is not None)
    return List[primitive] if option.kind is list else primitive


def _run(action: Action, arguments: dict[str, Any]) -> Any:
    logging.basicConfig(format="%(message)s")
    logging.getLogger(q2_batchcorrect.__name__).setLevel(logging.INFO)
    arguments = {name: value.table if isinstance(value, AnyTable) else value for name, value in arguments.items()}
    if action.outputs[0].kind in ("betas", "methylated"):
        stored = BetaFormat()  # For its temporary file, which QIIME 2 removes when nothing refers to it.
        arguments["table"] = replace(arguments["table"], destination=stored.path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", q2_batchcorrect.DesignWarning)
        result = getattr(q2_batchcorrect, action.name)(**arguments)
    for each in caught:
        is_ours = each.category is q2_batchcorrect.DesignWarning
        warnings.warn(str(each.message), _visible_warning() if is_ours else each.category, stacklevel=2)
    print(result.verdict if hasattr(result, "verdict") else "\n".join(result.notes))
    return result


@cache
def _visible_warning() -> type[Warning]:
    """Later frameworks show one kind of warning without --verbose."""
    visible = getattr(import_module("qiime2.core.exceptions"), "RachisWarning", None)
    return (
        type("DesignWarning", (q2_batchcorrect.DesignWarning, visible), {})
        if visible
        else q2_batchcorrect.DesignWarning
    )


def _method(action: Action) -> Callable[..., Any]:
    def run(**arguments: Any) -> tuple[Any, ...]:
        result = _run(action, arguments)
        return tuple(KINDS[port.kind].output(result, port.name) for port in action.outputs)

    return _signed(run, action, [], tuple(KINDS[port.kind].view for port in action.outputs))


def _visualizer(action: Action) -> Callable[..., Any]:
    def run(output_dir: str, **arguments: Any) -> None:
        from q2_batchcorrect.report.html import write_report

        write_report(_run(action, arguments), Path(output_dir))

    return _signed(run, action, [Parameter("output_dir", Parameter.POSITIONAL_OR_KEYWORD, annotation=str)], None)


def _pipeline(action: Action) -> Callable[..., Any]:
    def run(ctx: Any, **arguments: Any) -> tuple[Any, ...]:
        types = {port.kind: arguments[port.name].type for port in action.inputs if port.name == "table"}
        for port in action.inputs:
            if port.kind != "metadata" and arguments.get(port.name) is not None:
                arguments[port.name] = arguments[port.name].view(KINDS[port.kind].view)
        result = _run(action, arguments)
        outputs: list[Any] = []
        for port in action.outputs:
            kind = KINDS[port.kind]
            semantic_type = SavedReport if port.kind == "report" else types.get(port.kind, kind.semantic_type)
            output = ctx.make_artifact(semantic_type, kind.output(result, port.name), kind.view)
            outputs += ctx.get_action("batchcorrect", "view_report")(output) if port.kind == "report" else [output]
        return tuple(outputs)

    pipeline = _signed(run, action, [Parameter("ctx", Parameter.POSITIONAL_OR_KEYWORD)], None)
    pipeline.__annotations__ = {}  # A pipeline is given artifacts, not views.
    return pipeline


def _signed(run: Any, action: Action, first: list[Parameter], returns: Any) -> Callable[..., Any]:
    views = {port.name: KINDS[port.kind].view for port in action.inputs}
    own = action_signature(action, in_qiime=True).parameters.values()
    parameters = first + [each.replace(annotation=views.get(each.name, each.annotation)) for each in own]
    # QIIME 2 rewrites functions by their code, so a `__signature__` would not do.
    names = [each.name for each in parameters]
    defaults = tuple(each.default for each in parameters if each.default is not Parameter.empty)
    body = f"return run({', '.join(f'{name}={name}' for name in names)})"
    function = FunctionMaker.create(f"{action.name}({', '.join(names)})", body, {"run": run}, defaults, module=__name__)
    function.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": returns}
    return function
