"""The public functions. Their options and documentation come from `spec/`, and their types from `__init__.pyi`.

Methods and reports are imported when called, since they load Numba.
"""

from q2_batchcorrect.api import assessments, corrections, differential, hidden, methods, simulations
from q2_batchcorrect.api.publishing import FUNCTIONS

__all__ = ["FUNCTIONS", "assessments", "corrections", "differential", "hidden", "methods", "simulations"]
