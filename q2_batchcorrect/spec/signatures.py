"""The signature and the documentation of each action's function."""

import textwrap
from inspect import Parameter, Signature
from typing import Any

from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.options import OptionalBatchOptions
from q2_batchcorrect.spec.ports import Action

_RETURNS = {
    "Result": "`.table`, in the form that it came in; `.status`, by feature; `.samples`; and `.notes`.",
    "RatioResult": "A `Result`, with `.log_ratios` too.",
    "ReportedResult": "A `Result`, with `.report` too.",
    "ModelResult": "A `Result`, with `.model` and `.report` too.",
    "LatentResult": "A `Result`, with `.latent` and `.report` too.",
    "FactorResult": "`.factors` has samples in rows, `.table` is for plots, and `.report` relates the factors to the "
    "metadata. With `as_published`, `.coefficients` has the method's own tests.",
    "DistanceResult": "`.distances`, in the form that they came in; `.ordination`; `.report`; and `.notes`.",
    "DifferentialResult": "`.effects`, by feature and contrast; `.by_batch`; `.report`; `.notes`; and `.methods`.",
    "Report": "`.passed`, `.verdict`, `.metrics` and `.save(folder)`.",
    "BatchModel": "For `apply` and `extend`. It has `.save(folder)`.",
    "Simulated": "`.table`, `.metadata`, `.truth` and `.batch_free_table`.",
}
# How an example gives each input, by the kind of its port or else by its name.
_EXAMPLE_INPUTS = {
    "methylated": "study.methylated",
    "coverage": "study.coverage",
    "metadata": "study.metadata",
    "model": 'q2.fit(study.table, study.metadata, "batch")',
    "corrected_table": 'q2.limma(study.table, study.metadata, "batch").table',
    "distance_matrix": "(1 - study.table.T.corr()).round(9)",
}
EXAMPLE_DESIGN: dict[str, Any] = {"batch_column": "batch", "covariates": ["group"]}


def action_signature(action: Action, in_qiime: bool = False) -> Signature:
    """What is required, the batch column and the covariates may be given by position. QIIME 2 takes all so."""
    ports = [port for port in action.inputs if port.in_qiime or not in_qiime]
    options = [option for option in describe(action.options) if option.in_qiime or not in_qiime]
    by_position = Parameter.POSITIONAL_OR_KEYWORD
    by_name = by_position if in_qiime else Parameter.KEYWORD_ONLY
    parameters = [Parameter(port.name, by_position) for port in ports if not port.optional]
    if not in_qiime:
        options.sort(key=lambda option: option.name != "batch_column")
    for option in options:
        passed = by_position if option.required or option.name in ("batch_column", "covariates") else by_name
        default = Parameter.empty if option.required else option.default
        if option.required and parameters and parameters[-1].default is not Parameter.empty:
            default = None  # It follows an optional batch column. The option itself refuses None.
        parameters.append(Parameter(option.name, passed, default=default, annotation=option.kind))
    parameters += [Parameter(port.name, by_name, default=None) for port in ports if port.optional]
    return Signature(parameters)


def example_options(action: Action) -> dict[str, Any]:
    return (EXAMPLE_DESIGN if issubclass(action.options, OptionalBatchOptions) else {}) | action.example


def docstring(action: Action) -> str:
    parameters = [_entry(port.name, port.help) for port in action.inputs]
    parameters += [_entry(option.name, option.help) for option in describe(action.options)]
    sections = {
        "Parameters": parameters,
        "Returns": [_entry(action.returns, _RETURNS[action.returns])],
        "Examples": _example(action),
    }
    paragraphs = [action.title if action.title.endswith("?") else f"{action.title}.", textwrap.fill(action.description)]
    for heading, lines in sections.items():
        paragraphs.append("\n".join([heading, "-" * len(heading), *lines]))
    return "\n\n".join(paragraphs)


def _entry(name: str, help: str) -> str:
    return f"{name}\n{textwrap.indent(textwrap.fill(help), '    ')}"


def _example(action: Action) -> list[str]:
    ports = [port for port in action.inputs if not port.optional]
    arguments = [_EXAMPLE_INPUTS.get(port.kind, _EXAMPLE_INPUTS.get(port.name, "study.table")) for port in ports]
    arguments += [f"{name}={value!r}" for name, value in example_options(action).items()]
    lines = ["import q2_batchcorrect as q2"]
    if ports:
        scenario = 'scenario="methylation", ' if action.is_for_methylation else ""
        lines.append(f"study = q2.simulate({scenario}n_samples=60, n_features=40)")
    if action.name == "extend":
        lines.append(f"model = {arguments[-1]}")
        lines.append('later = study.metadata.replace({"batch": {"run2": "run3"}})')
        arguments = ["study.table", "later", "model"]
    lines.append(f"result = q2.{action.name}({', '.join(arguments)})")
    return [*(f">>> {line}" for line in lines), ">>> type(result).__name__", repr(action.returns)]
