"""The datasets that the Galaxy tools give."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from q2_batchcorrect.spec.ports import Action


class Output(NamedTuple):
    name: str
    file: str
    datatype: str | None  # None follows the input.
    label: str
    help: str = ""  # If it is no port's.
    scenario: str = ""  # If only one simulation gives it.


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
_TABLE = [Output("corrected_table", "table.data", None, "corrected table")]
_NOTES = Output("notes", "notes.txt", "txt", "notes", "What was done and what to beware of, in words.")
_LOG_RATIOS = Output("log_ratios", "log-ratios.tsv", "tabular", "log-ratios", "The corrected centred log-ratios.")
_SIMULATED = [
    Output("batch_free_table", "batch-free-table.tsv", "tabular", "batch-free table", "The table without its batches."),
    Output("methylated", "methylated.tsv", "tabular", "methylated reads", "For 'methylation'.", "methylation"),
    Output("coverage", "coverage.tsv", "tabular", "coverage", "For 'methylation': all reads.", "methylation"),
    Output("sample_sheet", "sample-sheet.csv", "txt", "sample sheet", "For 'array': in Illumina's form.", "array"),
]
# Any other table comes back as tabular: Galaxy guesses types such as `interval` for what are tables of counts.
_KEPT_DATATYPES = ("qza", "biom1", "biom2", "csv", "tsv")


def outputs_of(action: Action) -> list[Output]:
    outputs = []
    for port in action.outputs:
        if port.is_keyed:
            outputs.append(Output(port.name, f"{port.name}.tsv", "tabular", port.name))
            outputs.append(Output(f"{port.name}_artifact", f"{port.name}.qza", "qza", f"{port.name} for QIIME 2"))
        else:
            outputs += _OUTPUTS.get(port.name, _OUTPUTS.get(port.kind, _TABLE))
    if action.returns == "RatioResult":
        outputs.append(_LOG_RATIOS)
    if action.name == "simulate":
        outputs += _SIMULATED
    elif not action.only_reports:
        outputs.append(_NOTES)
    return outputs


def outputs_element(action: Action) -> Element:
    outputs = Element("outputs")
    for output in outputs_of(action):
        label = f"{action.command}: {output.label}"
        if action.name != "simulate":
            label += " (${on_string})"
        data = SubElement(outputs, "data", name=output.name, format=output.datatype or "tabular")
        data.attrib |= {"from_work_dir": f"out/{output.file}", "label": label}
        if output.scenario:
            SubElement(data, "filter").text = f"scenario == '{output.scenario}'"
        if output.datatype is None:
            SubElement(data, "expand", macro="datatype_of_table")
    return outputs


def datatype_macro() -> Element:
    macro = Element("xml", name="datatype_of_table")
    changes = SubElement(macro, "change_format")
    for datatype in _KEPT_DATATYPES:
        SubElement(changes, "when", input_dataset="table", attribute="ext", value=datatype, format=datatype)
    return macro
