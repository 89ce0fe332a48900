"""The log-ratios of `limma` and its kin. Other ways in give them beside the counts, but a released QIIME 2 action
cannot gain an output without breaking the commands that call it.
"""

from dataclasses import dataclass
from typing import Any

import q2_batchcorrect
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.count_methods import PlsdaOptions
from q2_batchcorrect.spec.declaring import describe, option
from q2_batchcorrect.spec.ports import COUNT_TABLE, METADATA, STATUS, Action, Port

_METHODS = {name: action for name, action in ACTIONS.items() if action.returns == "RatioResult"}


@dataclass(frozen=True, kw_only=True)
class LogRatioOptions(PlsdaOptions):
    method: str = option("The correction, as in the action of that name.", default="limma", choices=tuple(_METHODS))


ACTION = Action(
    "log_ratios",
    title="Give corrected log-ratios in place of counts",
    description=(
        "The centred log-ratios that limma, combat, mean-center or plsda corrects, before they are turned back into "
        "counts. They can be exported, used as metadata, and judged by `evaluate`. The options biology-components, "
        "batch-components, weighted, sparse-features and canonical are for plsda alone."
    ),
    options=LogRatioOptions,
    inputs=(COUNT_TABLE, METADATA),
    outputs=(Port("log_ratios", "log_ratios", "The corrected centred log-ratios, without excluded samples."), STATUS),
    citations=tuple(dict.fromkeys(paper for action in _METHODS.values() for paper in action.citations)),
    advice="",
    example={"method": "limma"},
)


def run(table: Any, metadata: Any, method: str, **options: Any) -> Any:
    taken = {each.name for each in describe(_METHODS[method].options)}
    for each in describe(PlsdaOptions):
        if each.name not in taken and options.get(each.name, each.default) != each.default:
            raise InputError(f"{each.name} needs method='plsda'. Set that, or leave it out.")
    given = {name: value for name, value in options.items() if name in taken}
    return getattr(q2_batchcorrect, method)(table, metadata, **given)
