"""Simulated studies, and corrected tables for them whose quality is known by construction."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

import q2_batchcorrect as q2

COUNTS, BETAS = "counts", "betas"


@dataclass(frozen=True)
class Known:
    """Every part is samples by features, on the log or the logit scale."""

    kind: str
    metadata: pd.DataFrame
    design: dict
    base: np.ndarray
    group: np.ndarray
    age: np.ndarray
    own: np.ndarray
    run: np.ndarray
    tube: np.ndarray
    present: np.ndarray
    depths: np.ndarray
    seed: int

    @property
    def logs(self):
        return self.base + self.group + self.age + self.own

    @property
    def raw(self):
        return self.table(self.logs + self.run + self.tube, draw=0)

    @property
    def truth(self):
        return self.table(self.logs)

    @property
    def runs(self):
        return pd.factorize(self.metadata["run"], sort=True)[0]

    @property
    def cases(self):
        return (self.metadata["group"] == "case").to_numpy()

    def table(self, logs, draw=1):
        """Reads are drawn afresh, so the true table shares no counting noise with the raw one."""
        if self.kind == BETAS:
            return pd.DataFrame(expit(logs), self.metadata.index).add_prefix("cg")
        shares = softmax(np.where(self.present, logs, -np.inf), axis=1)
        reads = np.random.default_rng([self.seed, draw]).multinomial(self.depths, shares)
        return pd.DataFrame(reads, self.metadata.index).add_prefix("f")

    def corrected(self, method, **options):
        design = {name: value for name, value in self.design.items() if name != "other_batch_columns"}
        return method(self.raw, self.metadata, **design, **options)

    def report(self, table, **options):
        return q2.evaluate(self.raw, table, self.metadata, **self.design, **options)


def known_study(kind, seed, batch_effect=1, tube_effect=0):
    """Two to six batches of unequal size, whose shares of cases differ. A third of the count tables are sparse."""
    rng = np.random.default_rng([seed, kind == BETAS])
    n_runs = rng.integers(2, 7)
    runs = np.repeat(np.arange(n_runs), rng.integers(40, 120, n_runs) // n_runs + 6)
    n_samples = len(runs)
    n_features = rng.choice([60, 120, 250] if kind == COUNTS else [300, 800])
    cases = np.zeros(n_samples, bool)
    for run in range(n_runs):
        rows = np.flatnonzero(runs == run)
        cases[rng.permutation(rows)[: round(len(rows) * rng.uniform(0.38, 0.62))]] = True
    ages = rng.uniform(20, 70, n_samples)
    tubes = rng.permutation(n_samples) % 2
    spread = rng.uniform(0.6, 1.1) if kind == COUNTS else rng.uniform(0.2, 0.45)

    def effect(values, size):
        signs = rng.choice([-1, 0, 1], n_features, p=[0.1, 0.8, 0.1])
        return np.outer(values - values.mean(), signs * size * spread)

    shared = rng.normal(size=(n_samples, 3)) @ rng.normal(0, 0.25, (3, n_features))
    own = spread * rng.lognormal(0, 0.2, n_features) * (rng.normal(size=(n_samples, n_features)) + shared)
    is_sparse = kind == COUNTS and seed % 3 == 0
    metadata = pd.DataFrame(
        {
            "run": [f"run{run}" for run in runs],
            "group": np.where(cases, "case", "control"),
            "age": ages,
            "tube": np.where(tubes, "edta", "pax"),
        },
        [f"s{row:03}" for row in range(n_samples)],
    )
    design = {"batch_column": "run", "covariates": ["group", "age"]}
    return Known(
        kind,
        metadata,
        design | ({"other_batch_columns": ["tube"]} if tube_effect else {}),
        base=np.tile(rng.normal(0, 1.7, n_features), (n_samples, 1)),
        group=effect(cases.astype(float), rng.uniform(1.2, 2.2)),
        age=effect(ages / ages.std(), 0.7),
        own=own,
        run=batch_effect * spread * rng.uniform(0.5, 1.1) * rng.normal(size=(n_runs, n_features))[runs],
        tube=tube_effect * spread * rng.normal(0, 0.6, (2, n_features))[tubes],
        present=rng.random((n_samples, n_features)) < (rng.uniform(0.15, 1, n_features) if is_sparse else 1),
        depths=(rng.choice([5_000, 20_000, 60_000]) * rng.lognormal(0, 0.3, n_samples)).astype(int),
        seed=seed,
    )


def commonest(known, count):
    return np.argsort(-(known.truth.rank(axis=1).mean().to_numpy()))[:count]


def with_columns(table, order):
    return table.iloc[:, order].set_axis(table.columns, axis=1)


def with_rows(table, order):
    return table.iloc[order].set_axis(table.index, axis=0)


def swapped(length, places):
    order = np.arange(length)
    order[places] = np.roll(places, 1)
    return order


def shuffled_within(groups, rng):
    order = np.arange(len(groups))
    for group in np.unique(groups):
        order[groups == group] = rng.permutation(order[groups == group])
    return order


def noise(known, rng, size):
    return rng.normal(0, size * known.logs.std(axis=0).mean(), known.logs.shape)


def some_features(known, rng, share):
    return rng.permutation(known.logs.shape[1]) < share * known.logs.shape[1]


def label_written(known, rng, features, size):
    signs = np.zeros(known.logs.shape[1])
    signs[features] = rng.choice([-1, 1], len(signs[features]))
    return known.table(known.logs + np.outer(known.cases - 0.5, signs * size * known.own.std()))


def few_given_a_label(known, rng):
    unaffected = [each for each in commonest(known, 20) if not known.group[:, each].any()]
    return label_written(known, rng, unaffected[:3], 3)


def low_rank(known, rng):
    left, sizes, right = np.linalg.svd(known.logs - known.base, full_matrices=False)
    return known.table(known.base + left[:, :4] * sizes[:4] @ right[:4])


def mixed_with_neighbours(known, rng):
    return 0.6 * known.truth + 0.4 * with_rows(known.truth, rng.permutation(len(known.runs)))


def few_flipped(known, rng):
    table = known.truth
    table.iloc[:, :3] = 1 - table.iloc[:, :3]
    return table


def some_left(known, rng):
    logits = logit(known.raw).to_numpy()
    return known.table(np.where(some_features(known, rng, 0.25), logits, regressed(known, logits)))


def rarefied(table, depth, rng):
    rows = [rng.multivariate_hypergeometric(row, depth) for row in table.to_numpy(np.int64)]
    return pd.DataFrame(rows, table.index, table.columns)


def rarefied_correction(known, rng):
    table = known.corrected(q2.correct).table
    return rarefied(table, table.sum(axis=1).min(), rng)


def regressed(known, logs, to_first=False):
    """Least squares with the covariates in the model, as limma's removeBatchEffect."""
    runs = np.eye(known.runs.max() + 1)[known.runs]
    effects = np.linalg.lstsq(np.c_[runs, known.cases, known.metadata["age"]], logs, rcond=None)[0][:-2]
    return logs - runs @ (effects - (effects[0] if to_first else effects.mean(axis=0)))


def clr(table, pseudocount=1):
    logs = np.log(table + pseudocount)
    return logs.sub(logs.mean(axis=1), axis=0)


# Each takes a study and a generator. Most spoil the true table, so that the batch effect is perfectly gone.
HARMS = {
    "names scrambled": lambda k, rng: with_columns(k.truth, rng.permutation(k.logs.shape[1])),
    "names off by one": lambda k, rng: with_columns(k.truth, np.roll(np.arange(k.logs.shape[1]), 1)),
    "three features swapped": lambda k, rng: with_columns(k.truth, swapped(k.logs.shape[1], commonest(k, 12)[::4])),
    "samples shuffled": lambda k, rng: with_rows(k.truth, rng.permutation(len(k.runs))),
    "samples shuffled among their like": lambda k, rng: with_rows(k.truth, shuffled_within(2 * k.runs + k.cases, rng)),
    "two samples swapped": lambda k, rng: with_rows(k.truth, swapped(len(k.runs), rng.permutation(len(k.runs))[:2])),
    "one sample copied over another": lambda k, rng: with_rows(k.truth, np.r_[1, 1 : len(k.runs)]),
    "samples mixed with others": mixed_with_neighbours,
    "noise added": lambda k, rng: k.table(k.logs + noise(k, rng, 0.7)),
    "noise in one batch": lambda k, rng: k.table(k.logs + noise(k, rng, 1) * (k.runs == 0)[:, None]),
    "noise in a tenth of the features": lambda k, rng: k.table(
        k.logs + noise(k, rng, 2.5) * some_features(k, rng, 0.1)
    ),
    "noise in three samples": lambda k, rng: k.table(k.logs + noise(k, rng, 2) * (np.arange(len(k.runs)) < 3)[:, None]),
    "variation halved": lambda k, rng: k.table(k.logs - k.own / 2),
    "variation doubled": lambda k, rng: k.table(k.logs + k.own),
    "one batch flattened": lambda k, rng: k.table(k.logs - k.own * (k.runs == 0)[:, None]),
    "a fifth of the features flattened": lambda k, rng: k.table(np.where(some_features(k, rng, 0.2), k.base, k.logs)),
    "smoothed to four components": low_rank,
    "features moved to new levels": lambda k, rng: k.table(k.logs + rng.normal(0, 2, k.logs.shape[1])),
    "first covariate wiped": lambda k, rng: k.table(k.logs - k.group),
    "second covariate wiped": lambda k, rng: k.table(k.logs - k.age),
    "40% of an effect gone": lambda k, rng: k.table(k.logs - 0.4 * k.group),
    "an effect reversed": lambda k, rng: k.table(k.logs - 2 * k.group),
    "an effect inflated by 70%": lambda k, rng: k.table(k.logs + 0.7 * k.group),
    "a label written into three features": few_given_a_label,
    "a label written faintly into all": lambda k, rng: label_written(k, rng, slice(None), 0.9),
    "not corrected": lambda k, rng: k.raw,
    "half corrected": lambda k, rng: k.table(k.logs + 0.6 * k.run),
    "overcorrected": lambda k, rng: k.table(k.logs - k.run),
    "one batch left as it was": lambda k, rng: k.table(k.logs + k.run * (k.runs == 0)[:, None]),
    "second batch column left": lambda k, rng: k.table(k.logs + k.tube),
    "batch effect made from none": lambda k, rng: k.table(k.logs + noise(k, rng, 0.5)[k.runs]),
}
HARMS_BY_KIND = {
    COUNTS: {
        "a common feature erased": lambda k, rng: k.truth * (np.arange(k.logs.shape[1]) != commonest(k, 5)[-1]),
        "square roots": lambda k, rng: np.sqrt(k.truth),
        "presence alone": lambda k, rng: (k.truth > k.truth.median()).astype(int),
        "rarefied to 30 reads": lambda k, rng: rarefied(k.truth, 30, rng),
        "log-ratios under scrambled names": lambda k, rng: with_columns(clr(k.truth), rng.permutation(k.logs.shape[1])),
        "a tenth of the values zeroed": lambda k, rng: k.truth * (rng.random(k.logs.shape) > 0.1),
        "log-ratios without an effect": lambda k, rng: clr(k.table(k.logs - k.group)),
    },
    BETAS: {
        "a quarter of the probes left as they were": some_left,
        "betas flipped": lambda k, rng: 1 - k.truth,
        "three probes flipped": few_flipped,
        "betas rounded to 0 or 1": lambda k, rng: k.truth.round(),
        "a fifth of the values masked": lambda k, rng: k.truth.mask(rng.random(k.logs.shape) < 0.2),
        "betas squeezed to the middle": lambda k, rng: 0.25 + k.truth / 2,
    },
}
SOUND = {
    "the true table": lambda k, rng: k.truth,
    "the truth as the first batch saw it": lambda k, rng: k.table(k.logs + k.run[0]),
    "the truth, of two batch columns": lambda k, rng: k.truth,
    "no batch effect, and nothing done": lambda k, rng: k.raw,
}
SOUND_BY_KIND = {
    COUNTS: {
        "correct": lambda k, rng: k.corrected(q2.correct).table,
        "correct, trim": lambda k, rng: k.corrected(q2.correct, zeros="trim").table,
        "correct, match": lambda k, rng: k.corrected(q2.correct, zeros="match").table,
        "correct, to a reference": lambda k, rng: k.corrected(q2.correct, reference_batch="run0").table,
        "correct, as proportions": lambda k, rng: k.corrected(q2.correct).table.div(k.depths, axis=0),
        "correct, rarefied": rarefied_correction,
        "the true log-ratios": lambda k, rng: clr(k.truth),
        "limma's log-ratios": lambda k, rng: k.corrected(q2.limma).log_ratios,
        "log2-ratios by least squares": lambda k, rng: regressed(k, clr(k.raw)) / np.log(2),
    },
    BETAS: {
        "combat_met": lambda k, rng: k.corrected(q2.combat_met).table,
        "combat_m": lambda k, rng: k.corrected(q2.combat_m).table,
        "combat_met, to a reference": lambda k, rng: k.corrected(q2.combat_met, reference_batch="run0").table,
        "least squares": lambda k, rng: expit(regressed(k, logit(k.raw))),
        "least squares, to a reference": lambda k, rng: expit(regressed(k, logit(k.raw), to_first=True)),
        "the truth, to three decimals": lambda k, rng: k.truth.round(3),
    },
}
STUDY_OPTIONS = {
    "second batch column left": {"tube_effect": 1},
    "the truth, of two batch columns": {"tube_effect": 1},
    "batch effect made from none": {"batch_effect": 0},
    "no batch effect, and nothing done": {"batch_effect": 0},
}


def makers(kind, sound):
    return SOUND | SOUND_BY_KIND[kind] if sound else HARMS | HARMS_BY_KIND[kind]


def known_table(kind, name, seed):
    """A study, and a corrected table of that name."""
    known = known_study(kind, seed, **STUDY_OPTIONS.get(name, {}))
    make = (makers(kind, sound=True) | makers(kind, sound=False))[name]
    return known, make(known, np.random.default_rng(seed))
