"""ConQuR's two-layer tuning: a strategy for each range of prevalence, then the reference batch."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.reference import by_size
from q2_batchcorrect.methods.counts.closing import select
from q2_batchcorrect.methods.counts.conqur.block import BlockFits
from q2_batchcorrect.methods.counts.conqur.strategy import STRATEGIES, UNCORRECTED, Strategy
from q2_batchcorrect.methods.counts.conqur.whole_table import TableCorrector
from q2_batchcorrect.metrics.distances import table_distances
from q2_batchcorrect.metrics.permanova import r_squared
from q2_batchcorrect.parallel.blocks import Block, stream
from q2_batchcorrect.spec.count_methods import TuneOptions
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.keys import subsample
from q2_batchcorrect.stats.shares import proportions

DISTANCES = ("Bray-Curtis", "Aitchison", "Jaccard")
MOST_REFERENCES = 10
# The first layer scores a sample of each range: it has many candidates, and the second checks its choice.
_RANGE_FEATURES, _RANGE_SAMPLES, _TABLE_SAMPLES = 100, 400, 2000


@dataclass(frozen=True, kw_only=True)
class Tuned(Corrected):
    strategies: pd.DataFrame  # Each candidate in each range, for each reference.
    tables: pd.DataFrame  # The whole tables that were compared.


@dataclass(frozen=True)
class _Scorer:
    """Batch R2 by each distance, alone and then given the covariates, on some of the samples."""

    rows: np.ndarray
    design: Design
    as_published: bool

    def __call__(self, values: sparse.spmatrix) -> np.ndarray:
        values, design = values.tocsr()[self.rows], self.design
        if self.as_published:  # The paper leaves out the samples that have none of these features.
            rows = np.flatnonzero(values.getnnz(axis=1))
            values, design = values[rows], design.take(rows)
        if design.batch.values.size < 3 or design.batch.is_constant:
            raise ArithmeticError("it leaves reads in fewer than two batches")
        batch, covariates = design.batch.matrix(), orthonormal_basis(design.matrix - design.matrix.mean(axis=0))
        distances = table_distances(values, names=DISTANCES)
        terms = batch, batch - covariates @ (covariates.T @ batch)
        return np.nan_to_num([[r_squared(distances[name], columns) for name in DISTANCES] for columns in terms])

    def score(self, r2: np.ndarray, raw: np.ndarray) -> float:
        """The paper's is Bray-Curtis R2. The default's weighs the distances alike, and spares confounded biology."""
        # An R2 below chance is no batch effect, and dividing by it would let that one distance decide.
        chance = (len(self.design.batch_labels) - 1) / (len(self.rows) - 1)
        return float(r2[0, 0] if self.as_published else np.mean(r2[1].clip(0) / raw[1].clip(chance)))


def correct(study: CountStudy, options: TuneOptions) -> Tuned:
    table, labels, corrector = study.table, study.design.batch_labels, TableCorrector.prepare(study, options)
    references = [
        level_named(study.design.batch, label, "reference_batches") for label in options.reference_batches or ()
    ]
    references = references or list(by_size(study.design, study.table.values)[:MOST_REFERENCES])
    tenths = np.ceil(table.values.getnnz(axis=0) / len(table.totals) * 10 - 1e-9).clip(1).astype(int)
    ranges = {f"{10 * tenth - 10}-{10 * tenth}%": np.flatnonzero(tenths == tenth) for tenth in np.unique(tenths)}

    work = partial(_score_range, corrector, _scorer(study, options, _RANGE_SAMPLES), references)
    scored = stream(work, ranges.values(), options, "Tuning", len(tenths))
    strategies = pd.concat(
        [frame.assign(prevalence=name) for name, frame in zip(ranges, scored, strict=True)], ignore_index=True
    )
    best = strategies["score"].fillna(np.inf).groupby([strategies["reference"], strategies["prevalence"]]).idxmin()
    strategies["chosen"] = strategies.index.isin(best)

    everything = np.arange(len(tenths))
    candidates = {("raw", references[0]): [(UNCORRECTED, everything)]}
    for reference in references:
        candidates["untuned", reference] = [(Strategy(), everything)]
        candidates["tuned", reference] = [
            (strategies["strategy"][best[reference, name]], own) for name, own in ranges.items()
        ]
    tables, corrected = _compare_tables(corrector, _scorer(study, options, _TABLE_SAMPLES), candidates)
    for frame in (strategies, tables):
        frame["reference"] = np.array(labels, object)[frame["reference"]]
    tables.loc[0, "reference"] = ""
    chosen = tables[tables["chosen"]].iloc[0]
    note = f"Reference batch: '{chosen['reference']}', {chosen['table']}: the best of {len(tables)} tables compared."
    note = "No candidate beat the raw table, which is returned as it was." if chosen["table"] == "raw" else note
    return Tuned(
        corrected.values,
        corrected.details,
        (note, *corrected.notes),
        strategies=strategies.astype({"strategy": str}),
        tables=tables,
    )


def _scorer(study: CountStudy, options: TuneOptions, most: int) -> _Scorer:
    rows = subsample(study.table.sample_ids, study.design.batch.values, most, options.random_seed)
    return _Scorer(rows, study.design.take(rows), options.as_published)


def _score_range(
    corrector: TableCorrector, scorer: _Scorer, references: list[int], features: np.ndarray
) -> pd.DataFrame:
    table, batch = corrector.study.table, corrector.samples.batch
    counts = table.values[:, features]
    sampled = np.sort(np.argsort(-np.asarray(counts.sum(axis=0)).ravel(), kind="stable")[:_RANGE_FEATURES])
    features, counts = features[sampled], counts[:, sampled]
    fits = BlockFits(corrector.samples, Block.of(counts), corrector.wanted(features), corrector.feature_keys[features])
    rows = []

    def measure(strategy: Strategy, reference: int) -> np.ndarray:
        values, fitted = fits.propose(strategy, reference)
        if not scorer.as_published:
            # Judge shares of a sample, as the closed table will hold them.
            kept = counts - select(counts, batch != reference, fitted)
            depths = corrector.samples.depths
            moved = sparse.diags(depths / (2 * depths.max())) @ select(values, batch != reference, fitted)
            values = sparse.diags(table.typical_depth / table.totals) @ (moved + kept)
        return scorer(values)

    raw = None
    for reference in references:
        for strategy in STRATEGIES:
            try:
                r2 = raw if strategy == UNCORRECTED and raw is not None else measure(strategy, reference)
                raw = r2 if raw is None else raw
                rows.append((reference, strategy, scorer.score(r2, raw), *r2[0], ""))
            except (ArithmeticError, np.linalg.LinAlgError) as error:
                rows.append((reference, strategy, *[np.nan] * 4, str(error)))
    return pd.DataFrame(rows, columns=["reference", "strategy", "score", *DISTANCES, "skipped because"])


def _compare_tables(
    corrector: TableCorrector, scorer: _Scorer, candidates: dict[tuple[str, int], list[tuple[Strategy, np.ndarray]]]
) -> tuple[pd.DataFrame, Corrected]:
    """Only the best table so far is kept. The first two candidates are the raw table and untuned ConQuR."""
    rows: list[tuple[Any, ...]] = []
    measured, best, depth = [], None, corrector.study.table.typical_depth
    for (name, reference), groups in candidates.items():
        corrected = corrector.run_groups(groups, reference)
        if name == "raw":
            corrected = Corrected(corrector.study.table.values, corrected.details)
        measured.append(scorer(corrected.values if scorer.as_published else proportions(corrected.values) * depth))
        r2, score = measured[-1][0], scorer.score(measured[-1], measured[0])
        # By default, first be no worse than raw by any distance, and then no worse than untuned.
        worse = [not scorer.as_published and bool((r2 > each[0]).any()) for each in measured[:2]]
        rank = worse[0], name == "raw" or worse[-1], score
        best = (rank, len(rows), corrected) if best is None or rank < best[0] else best
        verdict = "worse than raw by some distance" if worse[0] else "worse than untuned by some distance" * worse[-1]
        rows.append((name, reference, score, *r2, verdict))
    assert best is not None
    frame = pd.DataFrame(rows, columns=["table", "reference", "score", *DISTANCES, "remark"])
    return frame.assign(chosen=frame.index == best[1]), best[2]
