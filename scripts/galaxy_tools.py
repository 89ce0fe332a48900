"""The Galaxy tools, one for each action. `galaxy_forms.py` has their forms, and `galaxy_cases.py` their tests."""

import re
import textwrap
from pathlib import PurePath
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import Action, Port
from q2_batchcorrect.spec.version import __version__
from scripts import galaxy_bismark
from scripts.galaxy_cases import Case, cases_of
from scripts.galaxy_forms import PROMINENT, form, is_prominent, label_of, option_macros


class Output(NamedTuple):
    name: str
    file: str
    datatype: str | None  # None follows the input.
    label: str


# By the kind of port, or for `latent` and `extended_model` by its name.
_OUTPUTS = {
    "status": [Output("status", "status.tsv", "tabular", "status of each feature")],
    "model": [Output("model", "model.qza", "qza", "model")],
    "extended_model": [Output("extended_model", "model.qza", "qza", "extended model")],
    "report": [
        Output("report", "report.html", "html", "report"),
        Output("visualization", "report.qzv", "qzv", "report for QIIME 2"),
    ],
    "latent": [Output("latent", "latent.txt", "txt", "latent coordinates")],
    "ordination": [Output("ordination", "ordination.txt", "txt", "principal coordinates")],
    "distance_matrix": [
        Output("corrected_distances", "distances.tsv", "tabular", "corrected distances"),
        Output("distances_artifact", "corrected_distances.qza", "qza", "corrected distances for QIIME 2"),
    ],
    "simulated_table": [Output("table", "table.tsv", "tabular", "table")],
    "simulated_metadata": [Output("metadata", "metadata.tsv", "tabular", "metadata")],
    "simulated_truth": [Output("truth", "truth.tsv", "tabular", "true effects")],
}
_TABLE_OUTPUT = [Output("corrected_table", "table.data", None, "corrected table")]
_DATATYPES = {".tsv": "tabular", ".biom": "biom1", ".qza": "qza", ".csv": "csv"}
_AFTERWARDS = "Afterwards, run `evaluate` on the two tables to see whether it worked."
_INPUT_HELP = """**Inputs**

The *table* holds every batch, merged. It may be a QIIME 2 artifact, a BIOM file, or a tabular or CSV file with
samples in rows or in columns. The *metadata* has a header, a row for each sample, and the sample IDs in its first
column. A *batch* is a set of samples processed together, such as a sequencing run, a plate or a study. The
*variable of interest* is what the study is about. If each batch holds only one of its groups, no method can tell
the two apart, and the job stops and says so."""


def tool_id(action: str) -> str:
    return f"batchcorrect_{action}"


def outputs_of(action: Action) -> list[Output]:
    outputs = []
    for port in action.outputs:
        if port.is_keyed:
            outputs.append(Output(port.name, f"{port.name}.tsv", "tabular", port.name))
            outputs.append(Output(f"{port.name}_artifact", f"{port.name}.qza", "qza", f"{port.name} for QIIME 2"))
        else:
            outputs += _OUTPUTS.get(port.name, _OUTPUTS.get(port.kind, _TABLE_OUTPUT))
    return outputs


def _macros() -> Element:
    macros = Element("macros")
    for name, value in {"TOOL_VERSION": __version__, "VERSION_SUFFIX": "0", "PROFILE": "24.0"}.items():
        SubElement(macros, "token", name=f"@{name}@").text = value
    SubElement(macros, "token", name="@INPUT_HELP@").text = _INPUT_HELP
    requirements = SubElement(SubElement(macros, "xml", name="requirements"), "requirements")
    SubElement(requirements, "requirement", type="package", version="@TOOL_VERSION@").text = "q2-batchcorrect"
    SubElement(requirements, "yield")
    macros.extend(option_macros())
    return macros


def _field(port: Port) -> str:
    return f"${port.name}" if is_prominent(port) else f"$advanced.{port.name}"


def _has_report(action: Action) -> bool:
    return any(port.kind == "report" for port in action.outputs)


def _config_files(action: Action) -> Element:
    """A dataset's name is the user's text, so it too goes in a file."""
    files = Element("configfiles")
    SubElement(files, "inputs", name="form")
    if _has_report(action):
        needed = [port for port in action.inputs if not port.optional and not port.is_list]
        lines = [f"{port.name} {_field(port)}.element_identifier\n" for port in needed]
        SubElement(files, "configfile", name="names").text = "".join(lines)
    return files


def _command(action: Action) -> str:
    lines = [f"batchcorrect-galaxy {action.name} '$form' --threads \\${{GALAXY_SLOTS:-1}}"]
    for port in action.inputs:
        field = _field(port)
        if port.is_list:
            lines += [
                f"#for $each in {field}",
                "#if $each",
                f"--input {port.name} '$each' '$each.ext'",
                "#end if",
                "#end for",
            ]
        else:
            given = f"--input {port.name} '{field}' '{field}.ext'"
            lines += [f"#if {field}", given, "#end if"] if port.optional else [given]
    if _has_report(action):
        lines.append("--names '$names'")
        lines.append("&& mkdir -p '$report.extra_files_path' && cp out/report/* '$report.extra_files_path'")
    return "\n" + textwrap.indent("\n".join(lines), " " * 8) + "\n    "


def _test(action: Action, case: Case) -> Element:
    expected = {"expect_failure": "true"} if case.error else {"expect_num_outputs": str(len(outputs_of(action)))}
    test = Element("test", **expected)
    advanced = Element("section", name="advanced")
    prominent = PROMINENT | {port.name for port in action.inputs if is_prominent(port)}
    for name, value in case.values.items():
        param = SubElement(test if name in prominent else advanced, "param", name=name, value=value)
        if datatype := _DATATYPES.get(PurePath(value).suffix):
            param.set("ftype", datatype)
    if len(advanced):
        test.append(advanced)
    test.extend(_output_check(name, check) for name, check in case.outputs.items())
    if case.error:
        errors = SubElement(test, "assert_stderr")
        SubElement(errors, "has_text", text=case.error)
        SubElement(errors, "not_has_text", text="Traceback")
    return test


def _output_check(name: str, check: str) -> Element:
    output = Element("output", name=name)
    datatype, _, pattern = check.rpartition("::")
    if datatype:
        output.set("ftype", datatype)
    contents = SubElement(output, "assert_contents")
    if datatype in ("qza", "qzv"):
        member, pattern = pattern.split(" has ")
        contents = SubElement(contents, "has_archive_member", path=f"[^/]*/{member}")
    SubElement(contents, "has_text_matching", expression=pattern)
    return output


def _help(action: Action) -> str:
    parts = ["**What it does**", action.description, action.advice]
    if action.method and action.method.keeps_scale and action.name != "correct":
        parts.append(_AFTERWARDS)
    if any(port.name == "metadata" for port in action.inputs):
        parts.append("@INPUT_HELP@")
    parts += ["**Outputs**", "\n".join(f"- **{label_of(port.name)}**: {port.help}" for port in action.outputs)]
    return "\n" + re.sub(r"`(\w+)`", r"``\1``", "\n\n".join(parts)) + "\n    "


def _outputs(action: Action) -> Element:
    outputs = Element("outputs")
    for output in outputs_of(action):
        datatype = {"format": output.datatype} if output.datatype else {"format_source": "table"}
        label = f"{action.command}: {output.label}"
        if action.name != "simulate":
            label += " (${on_string})"
        SubElement(outputs, "data", name=output.name, **datatype, from_work_dir=f"out/{output.file}", label=label)
    return outputs


def _head(name: str, title: str) -> Element:
    version = "@TOOL_VERSION@+galaxy@VERSION_SUFFIX@"
    tool = Element(
        "tool",
        id=tool_id(name),
        name=f"batchcorrect {name.replace('_', '-')}",
        version=version,
        profile="@PROFILE@",
        license="BSD-3-Clause",
    )
    SubElement(tool, "description").text = title
    SubElement(SubElement(tool, "macros"), "import").text = "macros.xml"
    requirements = SubElement(tool, "expand", macro="requirements")
    if name == "abaco":
        SubElement(requirements, "requirement", type="package", version="2.13.0").text = "pytorch"
    SubElement(tool, "version_command").text = "batchcorrect --version"
    return tool


def _bismark_tool() -> Element:
    tool = _head(galaxy_bismark.TOOL, galaxy_bismark.TITLE)
    galaxy_bismark.fill(tool)
    return tool


def _tool(action: Action) -> Element:
    tool = _head(action.name, action.title)
    SubElement(tool, "command", detect_errors="exit_code").text = _command(action)
    tool.append(_config_files(action))
    tool.append(form(action))
    tool.append(_outputs(action))
    SubElement(tool, "tests").extend(_test(action, case) for case in cases_of(action))
    SubElement(tool, "help").text = _help(action)
    citations = SubElement(tool, "citations")
    for citation in action.citations:
        SubElement(citations, "citation", type="doi").text = citation.doi
    return tool


def _text(root: Element) -> str:
    indent(root, "    ")
    text = tostring(root, encoding="unicode").replace(" />", "/>")

    def verbatim(match: re.Match[str]) -> str:
        body = match[3].replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        return f"<{match[1]}{match[2]}><![CDATA[{body}]]></{match[1]}>"

    text = re.sub(r"<(command|help)\b([^>]*)>(.*?)</\1>", verbatim, text, flags=re.DOTALL)
    return f"<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->\n{text}\n"


def _toolbox() -> Element:
    """A section for the tool panel, in the order that users need the tools."""
    toolbox = Element("toolbox", tool_path="${tool_conf_dir}")
    section = SubElement(toolbox, "section", id="batchcorrect", name="Batch effects")
    # A label stops Galaxy from sorting the tools.
    SubElement(section, "label", id="batchcorrect_start", text="Start with check, then correct")
    section.extend(Element("tool", file=f"{name}.xml") for name in (*ACTIONS, galaxy_bismark.TOOL))
    return toolbox


def files() -> dict[str, str]:
    tools = {f"{name}.xml": _text(_tool(action)) for name, action in ACTIONS.items()}
    tools[f"{galaxy_bismark.TOOL}.xml"] = _text(_bismark_tool())
    return {"macros.xml": _text(_macros()), "tool_conf.xml.sample": _text(_toolbox()), **tools}
