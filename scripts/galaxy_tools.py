"""The Galaxy tools, one for each action. Their forms, outputs and test cases have a file each beside this one."""

import re
import textwrap
from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from q2_batchcorrect.interfaces.galaxy.wording import in_form_words, label_of
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import Action, Port
from q2_batchcorrect.spec.version import __version__
from scripts import galaxy_bismark, galaxy_tidying
from scripts.galaxy_cases import Case, cases_of
from scripts.galaxy_datasets import dataset_macros
from scripts.galaxy_forms import PROMINENT, form, is_prominent, option_macros
from scripts.galaxy_outputs import datatype_macro, outputs_element, outputs_of

_OTHER_TOOLS = (galaxy_tidying, galaxy_bismark)
_DATATYPES = {".tsv": "tabular", ".biom": "biom1", ".qza": "qza", ".csv": "csv"}
_AFTERWARDS = "Afterwards, run `evaluate` on the two tables to see whether it worked."
_INPUT_HELP = """**Inputs**

The *table* holds every batch, merged. It may be a QIIME 2 artifact, a BIOM file, or a text or Excel file with
samples in rows or in columns. The *metadata* has a header, a row for each sample, and a column of sample IDs. If its
columns are not listed, run ``tidy-metadata`` on it first.

A *batch* is a set of samples processed together, such as a sequencing run, a plate or a study. The
*variable of interest* is what the study is about. If each batch holds only one of its groups, no method can tell
the two apart, and the job stops and says so. That variable and the further columns that you pick beside it are the
*covariates*."""


def tool_id(action: str) -> str:
    return f"batchcorrect_{action}"


def _macros() -> Element:
    macros = Element("macros")
    for name, value in {"TOOL_VERSION": __version__, "VERSION_SUFFIX": "0", "PROFILE": "24.0"}.items():
        SubElement(macros, "token", name=f"@{name}@").text = value
    SubElement(macros, "token", name="@INPUT_HELP@").text = _INPUT_HELP
    requirements = SubElement(SubElement(macros, "xml", name="requirements"), "requirements")
    SubElement(requirements, "requirement", type="package", version="@TOOL_VERSION@").text = "q2-batchcorrect"
    SubElement(requirements, "yield")
    macros.extend(dataset_macros({port.kind for action in ACTIONS.values() for port in action.inputs}))
    macros.extend(option_macros())
    macros.append(datatype_macro())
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
    outputs = [output for output in outputs_of(action) if output.scenario in ("", case.values.get("scenario"))]
    expected = {"expect_failure": "true"} if case.error else {"expect_num_outputs": str(len(outputs))}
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
    if case.first_words:
        SubElement(SubElement(test, "assert_stdout"), "has_text_matching", expression=f"^{case.first_words}")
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
    outputs = [*action.outputs, *(output for output in outputs_of(action) if output.help)]
    parts += ["**Outputs**", "\n".join(f"- **{label_of(output.name)}**: {output.help}" for output in outputs)]
    text = in_form_words("\n\n".join(parts), action)
    return "\n" + re.sub(r"`([\w-]+)`", r"``\1``", text) + "\n    "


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


def _tool(action: Action) -> Element:
    tool = _head(action.name, action.title)
    SubElement(tool, "command", detect_errors="exit_code").text = _command(action)
    tool.append(_config_files(action))
    tool.append(form(action))
    tool.append(outputs_element(action))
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
    section.extend(Element("tool", file=f"{name}.xml") for name in (*ACTIONS, *(each.TOOL for each in _OTHER_TOOLS)))
    return toolbox


def files() -> dict[str, str]:
    tools = {f"{name}.xml": _text(_tool(action)) for name, action in ACTIONS.items()}
    for module in _OTHER_TOOLS:
        tool = _head(module.TOOL, module.TITLE)
        module.fill(tool)
        tools[f"{module.TOOL}.xml"] = _text(tool)
    return {"macros.xml": _text(_macros()), "tool_conf.xml.sample": _text(_toolbox()), **tools}
