"""Messages and help in the words of a Galaxy form, which shows labels and not options' names."""

import re

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.ports import Action

_LABELS = {
    "covariates": "Other biology to keep",
    "n_samples": "Number of samples",
    "n_features": "Number of features",
    "n_factors": "Number of factors",
}
_PHRASES = {
    "with the option scale": 'with "Scale"',
    "Name it as the first of the covariates": 'Pick it as the "Variable of interest"',
    "Name each among the covariates too": 'Pick each as the "Variable of interest" or a further column too',
    "`qiime feature-table filter-samples --p-min-frequency 1`": "QIIME 2's filter-samples tool",
}
# By field: advice that a form without that field cannot follow.
_ADVICE = {
    "scale": " If these are methylation values, say so with the option scale.",
    "replicate_column": " A mock helps to measure the batch effect only if replicate_column names it too.",
}
# Not the user's text, which messages quote, nor the NAME of a NAME=VALUE that is to be typed.
_NAME = re.compile(r"(?<![\w'`/.-])(`?)([a-z]+(?:_[a-z]+)+)\1(?![\w'`=/]|\.\w)")


def label_of(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def in_form_words(text: str, action: Action) -> str:
    """Name options by their labels, and actions as their tools are named.

    >>> in_form_words("Put 'exclude_values' in exclude_values, or use combat_met.", ACTIONS["conqur"])
    'Put \\'exclude_values\\' in "Exclude values", or use combat-met.'
    """
    fields = {each.name for each in describe(action.options)} | {port.name for port in action.inputs}

    def reworded(match: re.Match[str]) -> str:
        tick, name = match.groups()
        if name in fields:
            return f'"{label_of(name)}"'
        return f"{tick}{ACTIONS[name].command}{tick}" if name in ACTIONS else match[0]

    for field in _ADVICE.keys() - fields:
        text = text.replace(_ADVICE[field], "")
    for phrase, replacement in _PHRASES.items():
        text = text.replace(phrase, replacement)
    return _NAME.sub(reworded, text)
