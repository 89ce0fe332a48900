"""ConQuR's two-layer tuning: a strategy for each range of prevalence, then the reference batch."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.account import Corrected
from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.columns import level_named
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.reference import by_size
from q2_batchcorrect.methods.counts.conqur.block import BlockFits
from q2_batchcorrect.methods.counts.conqur.strategy import STRATEGIES, UNCORRECTED, Strategy
from q2_batchcorrect.methods.counts.conqur.whole_table import Groups, TableCorrector
from q2_batchcorrect.methods.counts.selecting import select
from q2_batchcorrect.metrics.distances import table_distances
from q2_batchcorrect.metrics.permanova import projection_on, share_explained
from q2_batchcorrect.parallel.blocks import Block, stream
from q2_batchcorrect.spec.count_methods import TuneOptions
from q2_batchcorrect.stats.bases import orthonormal_basis
from q2_batchcorrect.stats.keys import subsample
from q2_batchcorrect.stats.shares import proportions

DISTANCES = ("Bray-Curtis", "Aitchison", "Jaccard")
MOST_REFERENCES = 10
# The first layer scores a sample of each range: it has many candidates, and the second checks its choice.
_RANGE_FEATURES = 100
_RANGE_SAMPLES = 400
_TABLE_SAMPLES = 2000


@dataclass(frozen=True, kw_only=True)
class Tuned(Corrected):
    strategies: pd.DataFrame  # Each candidate in each range, for each reference.
    tables: pd.DataFrame  # The whole tables that were compared.


class _BatchR2(NamedTuple):
    """By each of the `DISTANCES`."""

    alone: np.ndarray
    given_covariates: np.ndarray


@dataclass(frozen=True)
class _Scorer:
    """Measures a table on some of the samples."""

    rows: np.ndarray
    design: Design
    as_published: bool

    @classmethod
    def of(cls, study: CountStudy, options: TuneOptions, most_samples: int) -> "_Scorer":
        rows = subsample(study.table.sample_ids, study.design.batch.values, most_samples, options.random_seed)
        return cls(rows, study.design.take(rows), options.as_published)

    def __call__(self, values: sparse.spmatrix) -> _BatchR2:
        values = values.tocsr()[self.rows]
        design = self.design
        if self.as_published:  # The paper leaves out the samples that have none of these features.
            rows = np.flatnonzero(values.getnnz(axis=1))
            values = values[rows]
            design = design.take(rows)
        if design.batch.values.size < 3 or design.batch.is_constant:
            raise ArithmeticError("it leaves reads in fewer than two batches")
        distances = table_distances(values, names=DISTANCES).values()
        projections = self._projections if len(design.batch.values) == len(self.rows) else _batch_projections(design)
        return _BatchR2(*(np.nan_to_num([share_explained(each, onto) for each in distances]) for onto in projections))

    @cached_property
    def _projections(self) -> tuple[np.ndarray, np.ndarray]:
        return _batch_projections(self.design)

    def score(self, r2: _BatchR2, raw: _BatchR2) -> float:
        """The paper's is Bray-Curtis R2. The default's weighs the distances alike, and spares confounded biology."""
        if self.as_published:
            return float(r2.alone[0])
        # An R2 below chance is no batch effect, and dividing by it would let that one distance decide.
        chance = (len(self.design.batch_labels) - 1) / (len(self.rows) - 1)
        return float(np.mean(r2.given_covariates.clip(0) / raw.given_covariates.clip(chance)))

    def is_worse(self, r2: _BatchR2, other: _BatchR2) -> bool:
        """By any distance. The paper does not ask."""
        return not self.as_published and bool((r2.alone > other.alone).any())


def _batch_projections(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """On the batches alone, and on what they add to the covariates."""
    batch = design.batch.matrix()
    covariates = orthonormal_basis(design.matrix - design.matrix.mean(axis=0))
    return projection_on(batch), projection_on(batch - covariates @ (covariates.T @ batch))


def correct(study: CountStudy, options: TuneOptions) -> Tuned:
    table, design = study.table, study.design
    corrector = TableCorrector.prepare(study, options)
    references = [level_named(design.batch, label, "reference_batches") for label in options.reference_batches or ()]
    references = references or list(by_size(design, table.values)[:MOST_REFERENCES])
    tenths = np.ceil(table.values.getnnz(axis=0) / len(table.totals) * 10 - 1e-9).clip(1).astype(int)
    ranges = {f"{10 * tenth - 10}-{10 * tenth}%": np.flatnonzero(tenths == tenth) for tenth in np.unique(tenths)}

    work = partial(_score_range, corrector, _Scorer.of(study, options, _RANGE_SAMPLES), references)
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
            (strategies["strategy"][best[reference, name]], features) for name, features in ranges.items()
        ]
    tables, corrected = _compare_tables(corrector, _Scorer.of(study, options, _TABLE_SAMPLES), candidates)
    for frame in (strategies, tables):
        frame["reference"] = np.array(design.batch_labels, object)[frame["reference"]]
    tables.loc[0, "reference"] = ""
    chosen = tables[tables["chosen"]].iloc[0]
    note = f"Reference batch: '{chosen['reference']}', {chosen['table']}: the best of {len(tables)} tables compared."
    if chosen["table"] == "raw":
        note = "No candidate beat the raw table, which is returned as it was."
    notes = (note, *corrected.notes)
    strategies = strategies.astype({"strategy": str})
    label = chosen["reference"] or None
    return Tuned(corrected.values, corrected.details, notes, reference=label, strategies=strategies, tables=tables)


def _score_range(
    corrector: TableCorrector, scorer: _Scorer, references: list[int], features: np.ndarray
) -> pd.DataFrame:
    table = corrector.study.table
    setting = corrector.setting
    reads = np.asarray(table.values[:, features].sum(axis=0)).ravel()
    features = features[np.sort(np.argsort(-reads, kind="stable")[:_RANGE_FEATURES])]
    counts = table.values[:, features]
    fits = BlockFits(setting.for_features(features), Block.of(counts))

    def measure(strategy: Strategy, reference: int) -> _BatchR2:
        values, fitted = fits.propose(strategy, reference)
        if not scorer.as_published:
            # Judge shares of a sample, as the closed table will hold them.
            outside_reference = setting.batch != reference
            kept = counts - select(counts, outside_reference, fitted)
            to_reads = sparse.diags(setting.depths / (2 * setting.depths.max()))
            moved = to_reads @ select(values, outside_reference, fitted)
            values = sparse.diags(table.typical_depth / table.totals) @ (moved + kept)
        return scorer(values)

    rows = []
    raw = None  # The first strategy leaves the table as it is, whatever the reference.
    for reference in references:
        for strategy in STRATEGIES:
            try:
                r2 = raw if strategy == UNCORRECTED and raw else measure(strategy, reference)
                raw = raw or r2
                rows.append((reference, strategy, scorer.score(r2, raw), *r2.alone, ""))
            except (ArithmeticError, np.linalg.LinAlgError) as error:
                rows.append((reference, strategy, np.nan, *[np.nan] * len(DISTANCES), str(error)))
    return pd.DataFrame(rows, columns=["reference", "strategy", "score", *DISTANCES, "skipped because"])


def _compare_tables(
    corrector: TableCorrector, scorer: _Scorer, candidates: dict[tuple[str, int], Groups]
) -> tuple[pd.DataFrame, Corrected]:
    """Only the best table so far is kept. The first two candidates are the raw table and untuned ConQuR."""
    table = corrector.study.table
    rows = []
    measured = []
    ranks: list[tuple[bool, bool, float]] = []
    for (name, reference), groups in candidates.items():
        corrected = corrector.run_groups(groups, reference)
        if name == "raw":
            corrected = Corrected(table.values, corrected.details)
        r2 = scorer(corrected.values if scorer.as_published else proportions(corrected.values) * table.typical_depth)
        measured.append(r2)
        score = scorer.score(r2, raw=measured[0])
        worse_than_raw = scorer.is_worse(r2, measured[0])
        worse_than_untuned = name != "raw" and scorer.is_worse(r2, measured[1])
        # First be no worse than raw, and then no worse than untuned.
        rank = worse_than_raw, name == "raw" or worse_than_untuned, score
        if not ranks or rank < min(ranks):
            best = corrected
        ranks.append(rank)
        remark = ""
        if worse_than_raw or worse_than_untuned:
            remark = f"worse than {'raw' if worse_than_raw else 'untuned'} by some distance"
        rows.append((name, reference, score, *r2.alone, remark))
    frame = pd.DataFrame(rows, columns=["table", "reference", "score", *DISTANCES, "remark"])
    return frame.assign(chosen=frame.index == ranks.index(min(ranks))), best
