"""The papers' simulations."""

from q2_batchcorrect.api.publishing import action
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.data.protocols import UserTable
from q2_batchcorrect.simulation.scenarios import run_scenario
from q2_batchcorrect.simulation.simulated import Simulated
from q2_batchcorrect.spec.simulations import SimulateOptions


@action
def simulate(template: UserTable | None, options: SimulateOptions) -> Simulated:
    return run_scenario(None if template is None else Table.from_user(template), options)
