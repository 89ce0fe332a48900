"""The fields of the Galaxy tools' forms."""

from dataclasses import MISSING, replace
from xml.etree.ElementTree import Element, SubElement

from q2_batchcorrect.interfaces.command import flag
from q2_batchcorrect.interfaces.galaxy.wording import in_form_words, label_of
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import Option, describe
from q2_batchcorrect.spec.ports import Action, Port
from scripts.galaxy_datasets import dataset_field

# Every other option and optional input is under "Advanced options".
PROMINENT = {
    *("batch_column", "variable_of_interest", "covariates", "subject_column", "control_column", "control_level"),
    *("method", "methods", "metric", "scale", "reference_batch", "use_covariates", "coverage", "baseline"),
    *("scenario", "template", "n_samples", "n_features"),
}
_SET_BY_GALAXY = {"threads", "scheduler"}  # The server decides where a job runs.
_COLUMN = {"type": "data_column", "data_ref": "metadata", "use_header_names": "true"}


def options_of(action: Action) -> list[Option]:
    """As the form has them."""
    options = []
    for option in describe(action.options):
        if option.name == "covariates" and action.name == "validate":  # It has `correct`'s options, but needs one.
            option = replace(option, default=MISSING)
        if option.name not in _SET_BY_GALAXY:
            options.append(replace(option, help=in_form_words(option.help, action)))
    return options


def is_prominent(port: Port) -> bool:
    return not port.optional or port.name in PROMINENT


def form(action: Action) -> Element:
    inputs = Element("inputs")
    advanced = Element("section", name="advanced", title="Advanced options")
    for port in action.inputs:
        section = inputs if is_prominent(port) else advanced
        section.append(dataset_field(port, action))
    shared = _shared_options()
    for option in options_of(action):
        section = inputs if option.name in PROMINENT else advanced
        section.extend([Element("expand", macro=option.name)] if option in shared else _fields(option))
    if len(advanced):
        inputs.append(advanced)
    return inputs


def option_macros() -> list[Element]:
    macros = []
    for option in _shared_options():
        macro = Element("xml", name=option.name)
        macro.extend(_fields(option))
        macros.append(macro)
    return macros


def _shared_options() -> list[Option]:
    """Those that several tools have, each in the form that most of them give it."""
    uses = [option for action in ACTIONS.values() for option in options_of(action)]
    names = [option.name for option in uses]
    shared = {option for option in uses if uses.count(option) > max(1, names.count(option.name) / 2)}
    return sorted(shared, key=lambda option: option.name)


def _fields(option: Option) -> list[Element]:
    """A list of columns loses its order, so the first covariate has its own field."""
    if option.name != "covariates":
        return [_parameter(option)]
    first = Element("param", name="variable_of_interest", **_COLUMN)
    further = _parameter(replace(option, default=None))
    help = "The biology that the study is about, such as disease: the first of the covariates."
    if option.required:
        further.attrib |= {"label": "Adjust for", "help": "Further covariates, such as age or sex."}
    else:
        first.set("optional", "true")
        help += " It is protected, and reports focus on it."
        further.set("help", "Further covariates to protect, such as age or sex.")
    first.attrib |= {"label": "Variable of interest", "help": help}
    return [first, further]


def _parameter(option: Option) -> Element:
    param = Element("param", argument=flag(option.name))
    optional = {"optional": "true"} if option.default is None else {}
    multiple = {"multiple": "true"} if option.kind is list else {}
    help = option.help
    if option.names_columns:
        param.attrib |= _COLUMN | optional | multiple
    elif option.choices:
        param.attrib |= {"type": "select"} | optional | multiple
        for choice in option.choices:
            selected = {"selected": "true"} if choice == option.default else {}
            SubElement(param, "option", value=choice, **selected).text = choice
    elif option.kind is bool:
        param.attrib |= {"type": "boolean", "checked": str(option.default).lower()}
    elif option.kind in (int, float):
        param.set("type", "integer" if option.kind is int else "float")
        if option.default is not None:
            param.set("value", str(option.default))
        param.attrib |= {"min": str(option.minimum), "max": str(option.maximum)} | optional
    else:
        param.attrib |= {"type": "text", "optional": str(not option.required).lower()}
        if option.kind is list:
            param.set("area", "true")
            help += " One on each line."
        SubElement(param, "sanitizer", sanitize="false")  # Text goes to a JSON file, never to the command line.
    param.attrib |= {"label": label_of(option.name), "help": help}
    return param
