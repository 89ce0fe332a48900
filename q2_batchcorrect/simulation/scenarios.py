"""Choose a simulation, at its paper's size unless told otherwise."""

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.simulation.array import simulate_array
from q2_batchcorrect.simulation.methylation import simulate_methylation
from q2_batchcorrect.simulation.simulated import Simulated
from q2_batchcorrect.simulation.template import FOLD_CHANGES, simulate_from_template
from q2_batchcorrect.simulation.zinb import simulate_zinb
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.simulations import SimulateOptions

_MEAN_SHIFT = 5  # Percentage points.
_PRECISION_FOLD = 2


def run_scenario(template: Table | None, options: SimulateOptions) -> Simulated:
    scenario = options.scenario
    seed = options.random_seed
    if scenario in FOLD_CHANGES:
        if template is None:
            raise InputError(f"Scenario {scenario} plants effects in real counts. Give a table as the template.")
        template.require_counts()
        return simulate_from_template(template, scenario, *_size(options, n_samples=270, n_features=233), seed)
    if template is not None:
        raise InputError(f"Scenario '{scenario}' takes no template. Choose one of A to F, or leave the template out.")
    if scenario == "methylation":
        shift = _MEAN_SHIFT if options.mean_shift is None else options.mean_shift
        fold = options.precision_fold or _PRECISION_FOLD
        return simulate_methylation(*_size(options, n_samples=20, n_features=1000), seed, shift, fold)
    if scenario == "array":
        return simulate_array(*_size(options, n_samples=96, n_features=2000), seed)
    return simulate_zinb(*_size(options, n_samples=200, n_features=1000), seed, biology=scenario == "zinb")


def _size(options: SimulateOptions, n_samples: int, n_features: int) -> tuple[int, int]:
    size = options.n_samples or n_samples, options.n_features or n_features
    limits.check("simulated cells", size[0] * size[1])
    return size
