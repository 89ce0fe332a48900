"""A facility's runs, simulated from a pool of profiles, with the table that they would have given without bias."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.studies import bray_curtis_between, small_study

DEPTH = 20_000
N_AFFECTED = 10
FOLD = 4


@dataclass
class Facility:
    table: pd.DataFrame
    metadata: pd.DataFrame
    truth: pd.DataFrame  # As shares, and as the first run would have measured them.
    affected: pd.Index  # These features are higher in cases.

    def run(self, *numbers):
        return self.table[self.metadata["run"].isin([f"run{number:02}" for number in numbers])]

    def error(self, corrected):
        return bray_curtis_between(shares(corrected), self.truth.loc[corrected.index])

    def effect_kept(self, corrected, cases, controls):
        """The affected features' log ratio between these samples, over the truth's."""

        def effect(table):
            logs = np.log(table[self.affected] + 1 / DEPTH)
            return (logs.loc[cases].mean() - logs.loc[controls].mean()).mean()

        return effect(shares(corrected)) / effect(self.truth)


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


def made_up_profiles(seed=0):
    return small_study(600, 80, batch_effect=0, seed=seed)[0].iloc[:, 5:]


def facility(profiles, sizes, seed=0, bias=0.7, all_cases=(), n_bridges=0, first_is_exact=False):
    """Runs of these sizes. After the first, each also repeats the first run's first `n_bridges` specimens.

    The first run has a bias like any other, unless `first_is_exact` puts it at their centre.
    """
    rng = np.random.default_rng(seed)
    run = np.repeat(np.arange(len(sizes)), sizes)
    n_samples = len(run)
    drawn = rng.choice(len(profiles), n_samples, replace=n_samples > len(profiles))
    truth = shares(profiles).to_numpy()[drawn]
    commonest = np.argsort(-(profiles.to_numpy() > 0).mean(axis=0), kind="stable")[: 4 * N_AFFECTED]
    affected = rng.choice(commonest, N_AFFECTED, replace=False)
    case = (rng.random(n_samples) < 0.5) | np.isin(run, all_cases)
    truth[np.ix_(case, affected)] *= FOLD

    specimen = np.r_[np.arange(n_samples), np.tile(np.arange(n_bridges), len(sizes) - 1)]
    run = np.r_[run, np.repeat(np.arange(1, len(sizes)), n_bridges)]
    truth = truth[specimen] * rng.lognormal(0, 0.15, (len(run), truth.shape[1]))  # No two extracts are quite alike.
    factors = rng.lognormal(0, bias, (len(sizes), truth.shape[1]))
    if first_is_exact:
        factors[0] = 1
    factors /= factors[0].copy()
    ids = pd.Index([f"s{number:03}" for number in range(len(run))], name="sample-id")
    truth = shares(pd.DataFrame(truth, ids, profiles.columns))
    counts = rng.poisson(shares(truth * factors[run]) * DEPTH * rng.uniform(0.5, 1.5, (len(run), 1)))
    metadata = {
        "run": [f"run{number:02}" for number in run],
        "group": np.where(case[specimen], "case", "control"),
        "specimen": [f"bridge{number}" if number < n_bridges else None for number in specimen],
    }
    return Facility(
        pd.DataFrame(counts, ids, profiles.columns), pd.DataFrame(metadata, ids), truth, truth.columns[affected]
    )
