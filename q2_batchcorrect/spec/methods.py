"""Every correction of a table, by name."""

from q2_batchcorrect.spec import corrections, count_methods, methylation_methods
from q2_batchcorrect.spec.ports import ABUNDANCES, COUNTS

_ACTIONS = (*corrections.ACTIONS, *count_methods.ACTIONS, *methylation_methods.ACTIONS)
METHODS = {action.name: action.method for action in _ACTIONS if action.method}
JUDGED = tuple(name for name, method in METHODS.items() if method.keeps_scale)  # By `audit` and `compare`.


def usual_methods(holds: str) -> list[str]:
    """The quick ones for a kind of data, with the recommended one first."""
    kinds = (COUNTS, ABUNDANCES) if holds in (COUNTS, ABUNDANCES) else (holds,)
    return [name for name in JUDGED if {*METHODS[name].kinds} & {*kinds} and not METHODS[name].is_slow]
