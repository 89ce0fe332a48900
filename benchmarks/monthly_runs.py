"""Twelve runs from real profiles: two are fitted and ten added one by one, against correcting all at once."""

import sys

import pandas as pd

import q2_batchcorrect as q2
from tests.facility import facility
from tests.studies import DESIGNS, real_study

DESIGN = {"batch_column": "run", "covariates": ["group"], "reference_batch": "run00"}
STUDIES = ("crc", "ibd", "cardia")


def profiles_of(name):
    """The study's own batch effects are taken out, so that its samples form one pool."""
    table, metadata = real_study(name)
    table = q2.correct(table, metadata, **DESIGNS[name]).table
    table = table.loc[:, (table > 0).mean() > 0.05]
    return table[(table > 0).sum(axis=1) >= 10]


def one_by_one(made, n_runs, design, **choices):
    """The corrected table, the final model, and how many reports said yes."""
    result = q2.correct(made.run(0, 1), made.metadata, **design)
    tables = [result.table]
    n_passed = 0
    for number in range(2, n_runs):
        result = q2.extend(made.run(number), made.metadata, result.model, **choices)
        tables.append(result.table)
        n_passed += result.report.passed
    return pd.concat(tables), result.model, n_passed


def monthly(profiles, size, seed, n_bridges, first_is_exact):
    made = facility(profiles, [size] * 12, seed, n_bridges=n_bridges, first_is_exact=first_is_exact)
    design = DESIGN | ({"replicate_column": "specimen"} if n_bridges else {})
    grown, model, n_passed = one_by_one(made, 12, design, use_covariates=True)
    again = q2.apply(made.table, made.metadata, model).table
    at_once = made.error(q2.correct(made.table, made.metadata, **design).table)
    return {
        "raw": made.error(made.table),
        "at once": at_once,
        "one by one": made.error(grown),
        "ratio": made.error(grown) / at_once,
        "rows changed": (again.loc[grown.index] != grown).any(axis=1).sum(),
        "said yes": n_passed / 10,
    }


def small_runs(profiles, seed):
    """The error that is left of a new run's, by its size, after four training runs of 40."""
    sizes = [1, 2, 4, 8, 24]
    made = facility(profiles, [40] * 4 + sizes * 3, seed)
    model = q2.fit(made.run(0, 1, 2, 3), made.metadata, **DESIGN)
    corrected = q2.apply(made.table, made.metadata[["run"]], model).table
    runs = {size: made.run(*range(4 + place, 19, 5)) for place, size in enumerate(sizes)}
    return {size: made.error(corrected.loc[raw.index]) / made.error(raw) for size, raw in runs.items()}


def run_of_cases(profiles, seed):
    """The share of the effect that is kept between a new run of cases and the training controls."""
    made = facility(profiles, [40] * 5, seed, all_cases=[4])
    training = q2.correct(made.run(0, 1, 2, 3), made.metadata, **DESIGN)
    controls = training.table.index[made.metadata["group"][training.table.index] == "control"]
    kept = {}
    for choice in ("use_covariates", "assume_training_mix"):
        cases = q2.apply(made.run(4), made.metadata, training.model, **{choice: True}).table
        kept[choice] = made.effect_kept(pd.concat([training.table, cases]), cases.index, controls)
    at_once = q2.correct(made.table, made.metadata, **DESIGN).table
    return kept | {"at once": made.effect_kept(at_once, cases.index, controls)}


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
    pools = {name: profiles_of(name) for name in STUDIES}
    settings = [(12, 0, False), (24, 0, False), (48, 0, False), (24, 3, False), (24, 0, True)]
    rows = [
        {"study": name, "size": size, "bridges": n_bridges, "exact first run": exact}
        | monthly(pool, size, seed, n_bridges, exact)
        for name, pool in pools.items()
        for size, n_bridges, exact in settings
        for seed in seeds
    ]
    by_setting = pd.DataFrame(rows).groupby(["study", "exact first run", "bridges", "size"])
    print(by_setting.mean().assign(worst=by_setting["ratio"].max()).round(3).to_string())
    for measure in (small_runs, run_of_cases):
        means = {name: pd.DataFrame([measure(pool, seed) for seed in seeds]).mean() for name, pool in pools.items()}
        print(f"\n{measure.__doc__}\n{pd.DataFrame(means).T.round(2)}")
