"""Run a correction by its action's name."""

from importlib import import_module
from types import ModuleType
from typing import Any

from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import Options, describe
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, COUNTS, READS

_PACKAGES = {COUNTS: "counts", ABUNDANCES: "counts", BETAS: "methylation", READS: "methylation"}


def method_result(name: str, study: Study, options: Options) -> Result:
    """What its user gets."""
    return _module(study, "running").result(_module(study, name), study, options)


def method_values(name: str, study: Study, options: Options) -> Any:
    """Only the corrected values, for the study's profile."""
    return _module(study, "running").values(_module(study, name), study, options)


def _module(study: Study, name: str) -> ModuleType:
    """Imported only now, since it loads Numba."""
    return import_module(f"{__package__}.{_PACKAGES[study.holds]}.{name}")


def method_options(name: str, common: Options, settings: list[str] | None = None) -> Options:
    """A method's options: those that it shares with `common`, and its own from NAME=VALUE settings."""
    declared = {option.name: option for option in describe(ACTIONS[name].options)}
    values: dict[str, Any] = {key: value for key, value in vars(common).items() if key in declared}
    if getattr(common, "as_published", False) and "as_published" not in declared:
        raise InputError(f"{name} has no published form. Leave out as_published.")
    if getattr(common, "other_batch_columns", None) and "other_batch_columns" not in declared:
        raise InputError(
            f"{name} corrects one batch column only. Leave out other_batch_columns, or join the columns into one that "
            "names each combination."
        )
    further = [key for key in declared if key not in vars(common) or key == "other_batch_columns"]
    for setting in settings or []:
        key, _, text = setting.partition("=")
        key = key.strip().replace("-", "_")
        if key not in further:
            choices = listed(further, 20) or "none"
            raise InputError(f"method_options cannot set '{key}'. The further options of {name} are: {choices}.")
        if vars(common).get(key):
            raise InputError(f"{key} is given both as an option and in method_options. Give it once.")
        values[key] = declared[key].parsed(text.strip())
    missing = [key for key, option in declared.items() if option.required and key not in values]
    if missing:
        raise InputError(f"{name} needs {listed(missing)}. Give each in method_options, as NAME=VALUE.")
    return ACTIONS[name].options(**values)
