"""Methylation studies of several designs with planted differences, and how a test of them did."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.inference.differential.methylation import estimate
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.spec.differential import DifferentialOptions
from q2_batchcorrect.spec.options import RunOptions
from q2_batchcorrect.stats.fdr import q_values

PLANTED_SHARE = 0.1


def opened(table, metadata, coverage=None, scale=None):
    """The columns' names give their roles."""
    options = DifferentialOptions(
        batch_column="batch" if "batch" in metadata else None,
        covariates=[name for name in ("variable", "age") if name in metadata],
        other_batch_columns=["position"] if "position" in metadata else None,
        subject_column="subject" if "subject" in metadata else None,
        scale=scale,
    )
    study = MethylationStudy.open(table, metadata, options, coverage)
    return study, Question.of(study.design)


def estimates_of(table, metadata, coverage=None, scale=None, **choices):
    return estimate(*opened(table, metadata, coverage, scale), RunOptions(threads=1), **choices)


def _frame(**columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(pd.Index([f"s{number:04}" for number in range(len(frame))], name="sample-id"))


def _groups(is_case):
    return np.where(is_case, "case", "control")


def two_groups(rng, batch=None):
    """The share of cases differs between batches."""
    batch = np.arange(60) // 20 if batch is None else batch
    return _frame(batch=batch, variable=_groups(rng.random(len(batch)) < rng.uniform(0.2, 0.8, batch.max() + 1)[batch]))


def number(rng, batch=None):
    frame = two_groups(rng, batch)
    return frame.assign(variable=rng.normal(0, 0.5, len(frame)) + 0.2 * (frame["batch"] % 3))


def three_groups(rng, batch=None):
    frame = two_groups(rng, batch)
    return frame.assign(variable=rng.choice(["control", "mild", "severe"], len(frame), p=[0.4, 0.35, 0.25]))


def confounded(rng, batch=None):
    frame = two_groups(rng, batch)
    return frame.assign(age=rng.normal(size=len(frame)) + (frame["variable"] == "case"))


def paired(rng, batch=None):
    """Two visits of a subject share a batch."""
    frame = two_groups(rng, batch)
    visit = frame.groupby("batch").cumcount()
    return frame.assign(variable=_groups(visit % 2), subject=1000 * frame["batch"] + visit // 2)


def paired_across_batches(rng):
    """A tenth of the visits are lost, and the rest go to batches at random."""
    frame = paired(rng, np.arange(64) // 8)
    return frame.assign(batch=rng.permutation(frame["batch"]))[rng.random(64) > 0.1]


def repeated(rng):
    """One to six visits in any batch. The group is the subject's."""
    subject = np.repeat(np.arange(30), rng.integers(1, 7, 30))
    return _frame(batch=rng.integers(4, size=len(subject)), variable=_groups(subject % 2), subject=subject)


def chips(rng):
    return _frame(batch=np.arange(48) // 8, variable=_groups(rng.permutation(48) % 2))


def chips_and_positions(rng):
    frame = chips(rng).assign(position=np.arange(48) % 8)
    return frame.assign(variable=_groups(rng.random(48) < 0.25 + 0.5 * (frame["position"] < 4)))


def small_group(rng):
    return _frame(batch=np.arange(90) // 30, variable=_groups(np.arange(90) % 30 < 4))


def four_a_group(rng):
    return _frame(variable=_groups(np.arange(8) % 2))


@dataclass(frozen=True)
class Planted:
    table: pd.DataFrame
    metadata: pd.DataFrame
    truth: np.ndarray  # Probes by contrasts: the difference in beta.
    coverage: pd.DataFrame | None = None

    def score(self):
        found = estimates_of(self.table, self.metadata, self.coverage)
        tested = ~np.isnan(found.p_value)
        called = np.zeros(tested.shape, bool)
        for contrast, rows in enumerate(tested.T):
            called[rows, contrast] = q_values(found.p_value[rows, contrast]) < 0.05
        real = self.truth != 0
        covered = (found.low <= self.truth) & (self.truth <= found.high)
        return {
            "false share": np.mean((called & ~real).sum(axis=0) / called.sum(axis=0).clip(1)),
            "found": called[real].mean() if real.any() else np.nan,
            "covered": covered[real & tested].mean() if real.any() else np.nan,
            "null p < 0.05": (found.p_value[~real & tested] < 0.05).mean(),
        }


def _contrast_columns(metadata):
    variable = metadata["variable"]
    if variable.dtype == float:
        return (variable - variable.mean()).to_numpy()[:, None]
    return pd.get_dummies(variable).drop(columns="control").to_numpy(float)


def _nuisance(metadata, n_probes, rng):
    """Logits that the columns other than the variable and the batch add. Subjects matter more to some probes."""
    added = np.zeros((len(metadata), n_probes))
    if "age" in metadata:
        added += np.outer(metadata["age"], rng.normal(0, 0.2, n_probes))
    for name, spread in (("position", 0.2), ("subject", rng.lognormal(-1.2, 0.7, n_probes))):
        if name in metadata:
            codes = pd.factorize(metadata[name])[0]
            added += (spread * rng.normal(size=(codes.max() + 1, n_probes)))[codes]
    return added


def plant(logits, metadata, rng, size=0.6, share=PLANTED_SHARE):
    """Shift some probes' logits. The truth is what that does to the samples' mean beta."""
    n_probes = logits.shape[1]
    logits = logits + _nuisance(metadata, n_probes, rng)
    columns = _contrast_columns(metadata)
    shifts = size * rng.choice([-1, 1], (columns.shape[1], n_probes)) * (rng.random(n_probes) < share)
    betas = expit(logits + columns @ shifts)
    if metadata["variable"].dtype == float:
        truth = columns.T @ np.nan_to_num(betas - expit(logits)) / (columns**2).sum()
    else:
        truth = np.array([np.nanmean(expit(logits + shift) - expit(logits), axis=0) for shift in shifts])
    names = [f"cg{number:05}" for number in range(n_probes)]
    return Planted(pd.DataFrame(betas, metadata.index, names), metadata, truth.T)


def simulated(design, seed, n_probes=2000, case_spread=1.0, messy=False, **planting):
    """Batches differ in mean and variance. `messy` adds genotypes, outliers, exact 0 and 1, and masked values."""
    rng = np.random.default_rng(seed)
    metadata = design(rng)
    batch = metadata["batch"].to_numpy() if "batch" in metadata else np.zeros(len(metadata), int)
    shape = (len(metadata), n_probes)
    spread = np.outer(rng.lognormal(0, 0.25, batch.max() + 1)[batch], rng.lognormal(-1.2, 0.35, n_probes))
    spread[metadata["variable"] == "case"] *= case_spread
    logits = rng.choice([-2.5, 0, 2], n_probes) + rng.normal(0, 0.5, n_probes) + spread * rng.normal(size=shape)
    logits += rng.normal(0, 0.3, (batch.max() + 1, n_probes))[batch]
    if messy:
        genotypes = rng.binomial(2, rng.uniform(0.05, 0.5, n_probes // 20), (len(batch), n_probes // 20))
        logits[:, : n_probes // 20] = 3 * (genotypes - 1) + rng.normal(0, 0.2, genotypes.shape)
    study = plant(logits, metadata, rng, **planting)
    if not messy:
        return study
    table = study.table.mask(rng.random(shape) < 0.002, rng.integers(2, size=shape))
    return replace(study, table=table.mask(rng.random(shape) < 0.05))


def as_reads(study, seed, case_depth=1.0):
    rng = np.random.default_rng(seed)
    depth = 15 * np.where(study.metadata["variable"] == "case", case_depth, 1)[:, None]
    coverage = rng.poisson(depth * rng.lognormal(0, 0.7, study.table.shape))
    methylated = study.table * 0 + rng.binomial(coverage, study.table)
    return replace(study, table=methylated, coverage=study.table * 0 + coverage)


def planted_in(betas, batches, design, seed, **planting):
    """Real betas and batches, with made-up labels."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(betas))
    metadata = design(rng, pd.factorize(batches)[0][order])
    return plant(logit(betas.to_numpy()[order]), metadata, rng, **planting)


def mean_score(studies):
    return pd.DataFrame([study.score() for study in studies]).mean().to_dict()
