"""Turn each action into a function and a registration that QIIME 2 accepts.

QIIME 2 reads views from annotations, so those here are real objects, never strings.
"""

import logging
import shutil
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from inspect import Parameter
from pathlib import Path
from typing import Any

import qiime2.plugin
from decorator import FunctionMaker
from qiime2.plugin import Bool, Choices, CitationRecord, Float, Int, List, Metadata, Plugin, Range, Str

import q2_batchcorrect
from q2_batchcorrect.data.marks import known_corrected
from q2_batchcorrect.errors import DesignWarning
from q2_batchcorrect.interfaces.qiime import log_ratios
from q2_batchcorrect.interfaces.qiime.methylation import BetaFormat
from q2_batchcorrect.interfaces.qiime.port_types import SCENARIO, port_type
from q2_batchcorrect.interfaces.qiime.table_view import TableView
from q2_batchcorrect.interfaces.qiime.types import SavedReport, SavedReportDirectoryFormat
from q2_batchcorrect.report.origin import inputs_named
from q2_batchcorrect.spec.citations import Citation
from q2_batchcorrect.spec.declaring import Option, describe
from q2_batchcorrect.spec.ports import Action, Port
from q2_batchcorrect.spec.signatures import action_signature


def register(
    plugin: Plugin, action: Action, citations: dict[Citation, CitationRecord], examples: dict[str, Callable[..., None]]
) -> None:
    artifacts = [port for port in action.inputs if port.kind != "metadata" and port.in_qiime]
    metadata = [port for port in action.inputs if port.kind == "metadata"]
    options = [option for option in describe(action.options) if option.in_qiime]
    parameters = {port.name: Metadata for port in metadata} | {option.name: _primitive(option) for option in options}
    descriptions = {port.name: port.help for port in metadata} | {option.name: option.help for option in options}
    details: dict[str, Any] = {
        "inputs": {port.name: port_type(port).semantic_type for port in artifacts},
        "parameters": parameters,
        "input_descriptions": {port.name: port.help for port in artifacts},
        "parameter_descriptions": descriptions,
        "name": action.title,
        "description": action.description,
        "citations": [citations[citation] for citation in action.citations],
        "examples": examples,
    }
    if action.only_reports:
        plugin.visualizers.register_function(function=_visualizer(action), **details)
        return
    details["outputs"] = [(output_name(port), port_type(port).semantic_type) for port in action.outputs]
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
    if option.name == "threads" and hasattr(qiime2.plugin, "Threads"):  # It takes 'auto' too, and passes it on as 0.
        return qiime2.plugin.Threads
    primitive = {str: Str, list: Str, int: Int, float: Float, bool: Bool}[option.kind]
    if option.choices:
        primitive %= Choices(*option.choices)
    if option.minimum is not None:
        primitive %= Range(option.minimum, option.maximum, inclusive_end=option.maximum is not None)
    return List[primitive] if option.kind is list else primitive


def _run(action: Action, arguments: dict[str, Any]) -> Any:
    logging.basicConfig(format="%(message)s")
    logging.getLogger(q2_batchcorrect.__name__).setLevel(logging.INFO)
    arguments = {name: value.table if isinstance(value, TableView) else value for name, value in arguments.items()}
    if any(port.name == "corrected_table" for port in action.outputs) and hasattr(arguments["table"], "destination"):
        stored = BetaFormat()  # For its temporary file, which QIIME 2 removes when nothing refers to it.
        arguments["table"] = replace(arguments["table"], destination=stored.path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DesignWarning)
        result = _function(action)(**arguments)
    for warning in caught:
        category = _visible_warning() if warning.category is DesignWarning else warning.category
        warnings.warn(str(warning.message), category, stacklevel=2)
    print(result.verdict if hasattr(result, "verdict") else "\n".join(result.notes))
    return result


def _function(action: Action) -> Callable[..., Any]:
    return log_ratios.run if action is log_ratios.ACTION else getattr(q2_batchcorrect, action.name)


@cache
def _visible_warning() -> type[Warning]:
    """Later frameworks show one kind of warning without --verbose."""
    visible = getattr(import_module("qiime2.core.exceptions"), "RachisWarning", None)
    return type("DesignWarning", (DesignWarning, visible), {}) if visible else DesignWarning


def _method(action: Action) -> Callable[..., Any]:
    def run(**arguments: Any) -> tuple[Any, ...]:
        result = _run(action, arguments)
        return tuple(port_type(port).output(result, port.name) for port in action.outputs)

    return _signed(run, action, [], tuple(port_type(port).view for port in action.outputs))


def _visualizer(action: Action) -> Callable[..., Any]:
    def run(output_dir: str, **arguments: Any) -> None:
        from q2_batchcorrect.report.html import write_report

        write_report(_run(action, arguments), Path(output_dir))

    return _signed(run, action, [Parameter("output_dir", Parameter.POSITIONAL_OR_KEYWORD, annotation=str)], None)


def _pipeline(action: Action) -> Callable[..., Any]:
    def run(ctx: Any, **arguments: Any) -> tuple[Any, ...]:
        # A corrected table has the type that the table had.
        table_type = {port.kind: arguments[port.name].type for port in action.inputs if port.name == "table"}
        is_corrected = action.needs_raw_table and _is_corrected(arguments["table"])
        names = {}
        for port in action.inputs:
            if port.kind != "metadata" and arguments.get(port.name) is not None:
                names[port.name] = f"artifact {arguments[port.name].uuid}"
                arguments[port.name] = arguments[port.name].view(port_type(port).view)
        with inputs_named(names), known_corrected(is_corrected):
            result = _run(action, arguments)
        # All views come first: storing a methylation table moves its file, which the report may read.
        views = [port_type(port).output(result, port.name) for port in action.outputs]
        outputs: list[Any] = []
        for port, view in zip(action.outputs, views, strict=True):
            held_as = port_type(port)
            if port.kind == "report":
                saved = ctx.make_artifact(SavedReport, view, held_as.view)
                outputs += ctx.get_action("batchcorrect", "view_report")(saved)
            else:
                semantic_type = table_type.get(port.kind, held_as.semantic_type)
                outputs.append(ctx.make_artifact(semantic_type, view, held_as.view))
        return tuple(outputs)

    pipeline = _signed(run, action, [Parameter("ctx", Parameter.POSITIONAL_OR_KEYWORD)], None)
    pipeline.__annotations__ = {}  # A pipeline is given artifacts, not views.
    return pipeline


def _is_corrected(artifact: Any) -> bool:
    """The framework has no public way to read provenance, so a version without this one only loses the warning."""
    from q2_batchcorrect.io.history import is_corrected_provenance

    folder = getattr(getattr(artifact, "_archiver", None), "provenance_dir", None)
    return folder is not None and is_corrected_provenance(Path(folder))


def _run_drawing_aside(run: Callable[..., Any], action: Action, /, **arguments: Any) -> Any:
    """Only under the `qiime` command. The Python API is a library, which does not fork its caller."""
    if Path(sys.argv[0]).name != "qiime":
        return run(**arguments)
    from q2_batchcorrect.interfaces.drawing import drawing_for

    with drawing_for(action, arguments.get("threads")):
        return run(**arguments)


def _signed(run: Callable[..., Any], action: Action, first: list[Parameter], returns: object) -> Callable[..., Any]:
    """`run`, with the action's parameters after the `first` ones."""
    views = {port.name: port_type(port).view for port in action.inputs}
    parameters = [*first, *action_signature(action, in_qiime=True).parameters.values()]
    annotations = {parameter.name: views.get(parameter.name, parameter.annotation) for parameter in parameters}
    defaults = tuple(parameter.default for parameter in parameters if parameter.default is not Parameter.empty)
    # QIIME 2 rewrites functions by their code, so a `__signature__` would not do.
    head = f"{action.name}({', '.join(annotations)})"
    body = f"return run({', '.join(f'{name}={name}' for name in annotations)})"
    scope = {"run": partial(_run_drawing_aside, run, action)}
    function = FunctionMaker.create(head, body, scope, defaults, module=__name__)
    function.__annotations__ = annotations | {"return": returns}
    return function
