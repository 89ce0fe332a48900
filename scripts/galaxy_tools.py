"""The Galaxy tools, one for each action. Their tests are in `galaxy_cases.py`."""

import re
import textwrap
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from q2_batchcorrect.interfaces.command import flag
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import Option, describe
from q2_batchcorrect.spec.ports import Action, Port
from q2_batchcorrect.spec.version import __version__
from scripts.galaxy_cases import INPUT_HELP, Case, cases_of

_TABLES, _PROBES = "qza,biom1,biom2,tabular,tsv,csv", "qza,tabular,tsv,csv"
FORMATS = {"metadata": "tabular,tsv,csv", "model": "qza", "phylogeny": "qza,newick,nhx"}
FORMATS |= dict.fromkeys(("betas", "methylated", "coverage", "taxonomy", "distances"), _PROBES)
# Everything else is under "Advanced options".
PROMINENT = {"batch_column", "covariates", "control_column", "control_level", "method", "methods", "scenario", "scale"}
PROMINENT |= {"subject_column", "reference_batch", "n_samples", "n_features", "use_covariates", "template", "coverage"}
PROMINENT |= {"metric"}
SET_BY_GALAXY = {"threads", "scheduler"}  # The server decides where a job runs.
LABELS = {"covariates": "Other biology to keep", "n_samples": "Number of samples", "n_features": "Number of features"}
# For each kind of output: name, file, datatype (None follows the input) and label.
OUTPUTS = {
    "status": [("status", "status.tsv", "tabular", "status of each feature")],
    "model": [("model", "model.qza", "qza", "model")],
    "report": [
        ("report", "report.html", "html", "report"),
        ("visualization", "report.qzv", "qzv", "report for QIIME 2"),
    ],
    "latent": [("latent", "latent.txt", "txt", "latent coordinates")],
    "ordination": [("ordination", "ordination.txt", "txt", "principal coordinates")],
    "distance_matrix": [
        ("corrected_distances", "distances.tsv", "tabular", "corrected distances"),
        ("distances_artifact", "corrected_distances.qza", "qza", "corrected distances for QIIME 2"),
    ],
    "simulated_table": [("table", "table.tsv", "tabular", "table")],
    "simulated_metadata": [("metadata", "metadata.tsv", "tabular", "metadata")],
    "simulated_truth": [("truth", "truth.tsv", "tabular", "true effects")],
}
_AFTERWARDS = "Afterwards, run `evaluate` on the two tables to see whether it worked."
_TABLE_OUTPUT = [("corrected_table", "table.data", None, "corrected table")]


def tool_id(action: str) -> str:
    return f"batchcorrect_{action}"


def outputs_of(action: Action) -> list[tuple[str, str, str | None, str]]:
    keys = ("latent" if port.name == "latent" else port.kind for port in action.outputs)
    return [output for key in keys for output in OUTPUTS.get(key, _TABLE_OUTPUT)]


def _label(name: str) -> str:
    return LABELS.get(name, name.replace("_", " ").capitalize())


def _dataset(port: Port) -> Element:
    details = {"optional": "true"} if port.optional else {}
    details |= {"multiple": "true"} if port.kind == "distances" else {}
    formats = FORMATS.get(port.kind, _TABLES)
    return Element(
        "param", name=port.name, type="data", format=formats, **details, label=_label(port.name), help=port.help
    )


def _parameter(option: Option) -> Element:
    param = Element("param", argument=flag(option.name))
    optional = {"optional": "true"} if option.default is None else {}
    many, help = {"multiple": "true"} if option.kind is list else {}, option.help
    if option.names_columns:
        param.attrib |= {"type": "data_column", "data_ref": "metadata", "use_header_names": "true", **optional, **many}
    elif option.choices:
        param.attrib |= {"type": "select", **optional, **many}
        for choice in option.choices:
            SubElement(
                param, "option", value=choice, **{"selected": "true"} if choice == option.default else {}
            ).text = choice
    elif option.kind is bool:
        param.attrib |= {"type": "boolean", "checked": str(option.default).lower()}
    elif option.kind in (int, float):
        value = {} if option.default is None else {"value": str(option.default)}
        limits = {"min": str(option.minimum), "max": str(option.maximum)}
        param.attrib |= {"type": "integer" if option.kind is int else "float", **value, **limits, **optional}
    else:
        param.attrib |= {
            "type": "text",
            "optional": str(not option.required).lower(),
            **({"area": "true"} if many else {}),
        }
        help += " One on each line." * bool(many)
        SubElement(param, "sanitizer", sanitize="false")  # Text goes to a JSON file, never to the command line.
    help = "Further metadata columns to protect, such as age or sex." if option.name == "covariates" else help
    param.attrib |= {"label": _label(option.name), "help": help}
    return param


def _macro_name(option: Option) -> str:
    """An option that several tools share is a macro."""
    uses = [each for action in ACTIONS.values() for each in describe(action.options) if each.name == option.name]
    return option.name if len(uses) > 1 and uses.count(option) > len(uses) / 2 else ""


def _macros() -> Element:
    macros = Element("macros")
    for name, value in {"TOOL_VERSION": __version__, "VERSION_SUFFIX": "0", "PROFILE": "24.0"}.items():
        SubElement(macros, "token", name=f"@{name}@").text = value
    SubElement(macros, "token", name="@INPUT_HELP@").text = INPUT_HELP
    requirements = SubElement(SubElement(macros, "xml", name="requirements"), "requirements")
    SubElement(requirements, "requirement", type="package", version="@TOOL_VERSION@").text = "q2-batchcorrect"
    SubElement(requirements, "yield")
    shared = {each for action in ACTIONS.values() for each in describe(action.options) if _macro_name(each)}
    for option in sorted((each for each in shared if each.name not in SET_BY_GALAXY), key=lambda each: each.name):
        macro = SubElement(macros, "xml", name=option.name)
        if option.name == "covariates":
            help = "The biology that the study is about, such as disease. It is protected, and reports focus on it."
            column = {"type": "data_column", "data_ref": "metadata", "use_header_names": "true", "optional": "true"}
            SubElement(macro, "param", name="variable_of_interest", **column, label="Variable of interest", help=help)
        macro.append(_parameter(option))
    return macros


def _command(action: Action) -> str:
    lines = [f"batchcorrect-galaxy {action.name} '$form' --threads \\${{GALAXY_SLOTS:-1}}"]
    for port in action.inputs:
        field = f"${port.name}" if not port.optional or port.name in PROMINENT else f"$advanced.{port.name}"
        if port.kind == "distances":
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
    if any(port.kind == "report" for port in action.outputs):
        lines.append("&& mkdir -p '$report.extra_files_path' && cp out/report/* '$report.extra_files_path'")
    return "\n" + textwrap.indent("\n".join(lines), " " * 8) + "\n    "


def _test(action: Action, case: Case) -> Element:
    expected = {"expect_failure": "true"} if case.error else {"expect_num_outputs": str(len(outputs_of(action)))}
    test, advanced = Element("test", **expected), Element("section", name="advanced")
    required = {port.name for port in action.inputs if not port.optional} | {"variable_of_interest"} | PROMINENT
    for name, value in case.values.items():
        datatype = {"tsv": "tabular", "biom": "biom1", "qza": "qza", "csv": "csv"}.get(value.rpartition(".")[2])
        SubElement(
            test if name in required else advanced,
            "param",
            name=name,
            value=value,
            **{"ftype": datatype} if datatype else {},
        )
    test.extend([advanced] if len(advanced) else [])
    for name, text in case.outputs.items():
        datatype, _, text = text.rpartition("::")
        checks = SubElement(
            SubElement(test, "output", name=name, **{"ftype": datatype} if datatype else {}), "assert_contents"
        )
        if datatype in ("qza", "qzv"):
            member, text = text.split(" has ")
            checks = SubElement(checks, "has_archive_member", path=f"[^/]*/{member}")
        SubElement(checks, "has_text_matching", expression=text)
    if case.error:
        errors = SubElement(test, "assert_stderr")
        SubElement(errors, "has_text", text=case.error)
        SubElement(errors, "not_has_text", text="Traceback")
    return test


def _help(action: Action) -> str:
    outputs = "\n".join(f"- **{_label(port.name)}**: {port.help}" for port in action.outputs)
    parts = [
        "**What it does**",
        action.description,
        action.advice,
        _AFTERWARDS if action.method and action.method.keeps_scale and action.name != "correct" else "",
        "@INPUT_HELP@" * ("metadata" in {p.name for p in action.inputs}),
    ]
    text = "\n\n".join(filter(None, [*parts, "**Outputs**", outputs]))
    return "\n" + re.sub(r"`(\w+)`", r"``\1``", text) + "\n    "


def _tool(action: Action) -> Element:
    version = "@TOOL_VERSION@+galaxy@VERSION_SUFFIX@"
    tool = Element(
        "tool",
        id=tool_id(action.name),
        name=f"batchcorrect {action.command}",
        version=version,
        profile="@PROFILE@",
        license="BSD-3-Clause",
    )
    SubElement(tool, "description").text = action.title
    SubElement(SubElement(tool, "macros"), "import").text = "macros.xml"
    requirements = SubElement(tool, "expand", macro="requirements")
    if action.name == "abaco":
        SubElement(requirements, "requirement", type="package", version="2.13.0").text = "pytorch"
    SubElement(tool, "version_command").text = "batchcorrect --version"
    SubElement(tool, "command", detect_errors="exit_code").text = _command(action)
    SubElement(SubElement(tool, "configfiles"), "inputs", name="form")
    inputs, advanced = SubElement(tool, "inputs"), Element("section", name="advanced", title="Advanced options")
    for port in action.inputs:
        (inputs if not port.optional or port.name in PROMINENT else advanced).append(_dataset(port))
    for option in (each for each in describe(action.options) if each.name not in SET_BY_GALAXY):
        macro = _macro_name(option)
        (inputs if option.name in PROMINENT else advanced).append(
            Element("expand", macro=macro) if macro else _parameter(option)
        )
    inputs.extend([advanced] if len(advanced) else [])
    outputs = SubElement(tool, "outputs")
    for name, file, datatype, label in outputs_of(action):
        form = {"format": datatype} if datatype else {"format_source": "table"}
        SubElement(
            outputs,
            "data",
            name=name,
            **form,
            from_work_dir=f"out/{file}",
            label=f"{action.command}: {label} (${{on_string}})" if action.name != "simulate" else f"simulate: {label}",
        )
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
    return f"<!-- Written by `make generated`. Edit scripts/galaxy_tools.py or scripts/galaxy_cases.py. -->\n{text}\n"


def _toolbox() -> Element:
    """A section for the tool panel, in the order that users need the tools."""
    toolbox = Element("toolbox", tool_path="${tool_conf_dir}")
    section = SubElement(toolbox, "section", id="batchcorrect", name="Batch effects")
    SubElement(
        section, "label", id="batchcorrect_start", text="Start with check, then correct"
    )  # Stops Galaxy sorting.
    section.extend(Element("tool", file=f"{name}.xml") for name in ACTIONS)
    return toolbox


def files() -> dict[str, str]:
    return {"macros.xml": _text(_macros()), "tool_conf.xml.sample": _text(_toolbox())} | {
        f"{name}.xml": _text(_tool(action)) for name, action in ACTIONS.items()
    }
