"""Every action, in the order that users meet them."""

from q2_batchcorrect.spec import (
    assessments,
    corrections,
    count_methods,
    differential,
    hidden,
    methylation_methods,
    simulations,
)

_CHECK, *_OTHER_ASSESSMENTS = assessments.ACTIONS
_ALL = (
    _CHECK,
    *corrections.ACTIONS,
    *differential.ACTIONS,
    *_OTHER_ASSESSMENTS,
    *hidden.ACTIONS,
    *count_methods.ACTIONS,
    *methylation_methods.ACTIONS,
    *simulations.ACTIONS,
)
ACTIONS = {action.name: action for action in _ALL}
