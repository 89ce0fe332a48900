"""Which datasets of a history each field of a Galaxy form takes."""

from xml.etree.ElementTree import Element, SubElement

from q2_batchcorrect.interfaces.galaxy.form import TIDY_ADVICE
from q2_batchcorrect.interfaces.galaxy.wording import in_form_words, label_of
from q2_batchcorrect.spec.ports import Action, Port

# Galaxy takes a wide CSV file, or one with semicolons, for `txt`, which also covers mothur's types.
TEXT_FORMATS = "tabular,tsv,csv,txt,xlsx"
_TABLE_FORMATS = f"qza,biom1,biom2,{TEXT_FORMATS}"
_FORMATS = {
    "metadata": TEXT_FORMATS,
    "model": "qza",
    "phylogeny": "qza,newick,nhx,txt",
    **dict.fromkeys(("betas", "methylated", "coverage", "taxonomy", "distances"), f"qza,{TEXT_FORMATS}"),
}

_COUNTS = ("FeatureTable[Frequency]",)
_ABUNDANCES = (*_COUNTS, "FeatureTable[RelativeFrequency]")
_BETAS = ("MethylationTable[Beta]", "MethylationTable[MValue]")
_READS = ("MethylationTable[Methylated]",)
SEMANTIC_TYPES = {
    "counts": _COUNTS,
    "abundances": _ABUNDANCES,
    "any_abundances": _ABUNDANCES,
    "values": (*_ABUNDANCES, *_BETAS),
    "any_table": (*_ABUNDANCES, *_BETAS, *_READS),
    "correctable": (*_ABUNDANCES, *_BETAS, *_READS),
    "betas": _BETAS,
    "methylated": _READS,
    "coverage": ("MethylationTable[Coverage]",),
    "model": ("BatchModel",),
    "phylogeny": ("Phylogeny[Rooted]",),
    "taxonomy": ("FeatureData[Taxonomy]",),
    "distances": ("DistanceMatrix",),
    "distance_matrix": ("DistanceMatrix", *_ABUNDANCES),  # A table comes with a metric.
}


def dataset_field(port: Port, action: Action) -> Element:
    param = Element("param", name=port.name, type="data", format=_FORMATS.get(port.kind, _TABLE_FORMATS))
    if port.optional:
        param.set("optional", "true")
    if port.is_list:
        param.set("multiple", "true")
    param.attrib |= {"label": label_of(port.name), "help": in_form_words(port.help, action)}
    SubElement(param, "expand", macro=f"{port.kind}_datasets")
    return param


def dataset_macros(kinds: set[str]) -> list[Element]:
    macros = []
    for kind in sorted(kinds):
        macro = Element("xml", name=f"{kind}_datasets")
        macro.append(_has_columns() if kind == "metadata" else _has_type(kind))
        macros.append(macro)
    return macros


def _has_type(kind: str) -> Element:
    """A filter would hide the other artifacts, but planemo's linter rejects one. A plain file has no type."""
    types = SEMANTIC_TYPES[kind]
    message = f"This artifact is of another type. Pick a {' or '.join(types)}."
    validator = Element("validator", type="expression", message=message)
    validator.text = f"not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in {list(types)}"
    return validator


def _has_columns() -> Element:
    """Such a file is offered so that the form can say what to do with it."""
    message = f"Galaxy cannot list this file's columns. {TIDY_ADVICE}"
    validator = Element("validator", type="expression", message=message)
    validator.text = "'columns' in value.metadata.spec"
    return validator
