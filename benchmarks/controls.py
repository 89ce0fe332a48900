"""How often blanks name a planted contaminant, and how often a feature that only leaked into them; and drift."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.controls_mocks import drift_by_batch
from q2_batchcorrect.data.counts.controls.libraries import Libraries
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.spec.corrections import FitOptions
from tests.controlled import EXCLUDED
from tests.studies import real_study

_SEEDS = 10
_RUNS = 3
_SIZE = 24
_DEPTH = 20_000
_PLANTED = 5
_STUDIES = ("crc", "ibd", "momspi")
_SETTINGS = {
    "3 blanks a run, one run's kit": {},
    "1 blank": {"n_blanks": 1},
    "2 blanks": {"n_blanks": 2},
    "6 blanks, half empty": {"n_blanks": 6, "empty": 0.5},
    "15 blanks, heavy leaks": {"n_blanks": 15, "leaked": 3000},
    "two runs' kits": {"dirty": 2},
    "every run's kit": {"dirty": 3},
    "proportions": {"as_shares": True},
    "no leaks": {"leaked": 0},
    "heavy leaks": {"leaked": 3000},
    "heavy leaks, 1 blank": {"leaked": 3000, "n_blanks": 1},
    "faint contaminants": {"reads": 10},
    "half of each sample": {"reads": 3000},
    "contaminants that are residents too": {"resident": True},
}


def simulated(profiles, rng, n_blanks=3, dirty=1, reads=100, leaked=200, empty=0.0, as_shares=False, resident=False):
    """Half of a blank's leak is from the whole run, and half from one or two wells. It has 5 stray reads too."""
    shares = profiles[rng.choice(len(profiles), _RUNS * _SIZE, replace=len(profiles) < _RUNS * _SIZE)]
    shares = np.c_[shares, np.zeros((len(shares), _PLANTED))]
    n_features = shares.shape[1]
    common = np.argsort(-(shares > 0).mean(axis=0))[:50]
    planted = rng.choice(common, _PLANTED, replace=False) if resident else np.arange(n_features)[-_PLANTED:]
    levels = reads * rng.lognormal(0, 0.5, _PLANTED)
    runs = []
    for run, own in enumerate(np.split(shares, _RUNS)):
        own = own * rng.lognormal(0, 0.5, n_features)
        own /= own.sum(axis=1, keepdims=True)
        wells = np.array([own[rng.choice(_SIZE, rng.integers(1, 3))].mean(axis=0) for _ in range(n_blanks)])
        leaks = leaked * rng.lognormal(0, 0.7, (n_blanks, 1)) * (own.mean(axis=0) + wells) / 2
        means = np.vstack([own * _DEPTH, leaks + 5 / n_features])
        means[:, planted] += levels * rng.lognormal(0, 0.6, (len(means), _PLANTED)) if run < dirty else 0.1
        means[_SIZE : _SIZE + int(empty * n_blanks)] = 0
        runs.append(rng.poisson(means))
    table = pd.DataFrame(np.vstack(runs)).add_prefix("f").rename(index=str)
    kinds = np.tile(["sample"] * _SIZE + ["blank"] * n_blanks, _RUNS)
    metadata = pd.DataFrame({"batch": np.repeat([*"abc"], _SIZE + n_blanks), "type": kinds}, table.index)
    if as_shares:
        table = table.div(table.sum(axis=1).clip(1), axis=0)
    return table, metadata, set(table.columns[planted])


def named(table, metadata):
    return set(CountStudy.read(table, metadata, FitOptions(**EXCLUDED, scale="abundances")).controls.contaminants)


def main():
    studies = []
    for name in _STUDIES:
        values = real_study(name)[0].to_numpy(float)
        values = values[values.sum(axis=1) > 0]
        studies.append(values / values.sum(axis=1, keepdims=True))
    rows = {}
    for title, setting in _SETTINGS.items():
        found, false, false_when_clean = [], [], []
        for profiles in studies:
            for seed in range(_SEEDS):
                table, metadata, planted = simulated(profiles, np.random.default_rng(seed), **setting)
                calls = named(table, metadata)
                found.append(len(calls & planted) / _PLANTED)
                false.append(len(calls - planted))
                clean = simulated(profiles, np.random.default_rng(seed), **setting | {"dirty": 0})
                false_when_clean.append(len(named(*clean[:2])))
        rows[title] = np.mean(found), np.mean(false), np.mean(false_when_clean)
    columns = ["found", "false calls a study", "the same, with clean kits"]
    print(pd.DataFrame.from_dict(rows, "index", columns=columns).round(2).to_string())
    print(drift_rates())


def drift_rates():
    """Eight species, whose reads vary by 15% between runs. In the first run, each has a further log-normal factor."""
    rates = {}
    for n_runs, drift in product((3, 6, 12), (0, 0.5, 1)):
        first, others = [], []
        for seed in range(100):
            rng = np.random.default_rng(seed)
            weights = rng.lognormal(0, 0.15, (n_runs, 8))
            weights[0] *= rng.lognormal(0, drift, 8)
            labels = tuple(map(str, range(n_runs)))
            mocks = Libraries.of(pd.Index(labels), rng.poisson(1000 * weights).astype(float), np.arange(n_runs), True)
            flagged = drift_by_batch(mocks, labels)["remark"].to_numpy() != ""
            first.append(flagged[0])
            others.append(flagged[1:].any())
        rates[n_runs, drift] = {"first run named": np.mean(first), "another named": np.mean(others)}
    return pd.DataFrame(rates).T.rename_axis(["runs", "drift"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
