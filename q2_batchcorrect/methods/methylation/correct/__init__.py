"""`correct` for methylation: ComBat-met's model, with batch effects shrunk and one map for each batch."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from q2_batchcorrect.data.methylation.model import Outcome, ProbeMaps, ProbeRows, RowCollector
from q2_batchcorrect.data.methylation.probes import Probes
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.data.results import Result
from q2_batchcorrect.data.training import Training
from q2_batchcorrect.io.model import METHYLATION, BatchModel
from q2_batchcorrect.methods.counts.correct.coding import learn_codings
from q2_batchcorrect.methods.methylation.correct.evidence import distances
from q2_batchcorrect.methods.methylation.correct.fitting import Fitter
from q2_batchcorrect.methods.methylation.correct.mapping import Mapper, residuals_of
from q2_batchcorrect.methods.methylation.correct.plan import Plan, make_plan
from q2_batchcorrect.methods.methylation.correct.responses import weights_of
from q2_batchcorrect.methods.methylation.correct.wording import details
from q2_batchcorrect.methods.methylation.streaming import correct_table
from q2_batchcorrect.parallel.blocks import stream
from q2_batchcorrect.spec.corrections import FitOptions


@dataclass(frozen=True)
class Corrector:
    plan: Plan
    fitter: Fitter
    mapper: Mapper

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        return self.with_rows(probes)[:2]

    def with_rows(self, probes: Probes) -> tuple[np.ndarray, np.ndarray, ProbeRows]:
        rows = self.fitter(probes)
        return self.mapper(probes, rows), details(rows, self.plan.columns), rows


def prepare(study: MethylationStudy, options: FitOptions) -> Corrector:
    plan = make_plan(study, options)
    movable = np.ones(len(plan.levels), bool) if plan.reference_rows is None else ~plan.reference_rows
    mapper = Mapper.of(study.table.scale, plan.levels, movable, list(study.sample_ids), options.random_seed)
    return Corrector(plan, Fitter.of(study, options, plan.reference_rows), mapper)


def fit_probes(study: MethylationStudy, options: FitOptions) -> BatchModel:
    corrector = prepare(study, options)
    table = study.table
    collector = RowCollector(table.n_probes)
    job = partial(_fitted, corrector.fitter, table.columns)
    for ids, rows in stream(job, table.blocks(), options, "Fitting", table.n_probes):
        collector.add(ids, rows)
    return _model(study, options, corrector, collector)


def fit_and_correct(study: MethylationStudy, options: FitOptions) -> tuple[Result, BatchModel, np.ndarray]:
    """In one pass over the table. The drawn probes come back corrected too, for a report."""
    corrector = prepare(study, options)
    collector = RowCollector(study.table.n_probes)
    notes = (*study.notes, *corrector.plan.notes)
    result = correct_table(study.table, corrector.with_rows, options, notes, keep=collector.add)
    model = _model(study, options, corrector, collector)
    drawn = corrector.mapper(study.table.drawn, collector.of(study.table.drawn.ids))
    return replace(result, reference_batch=corrector.plan.reference), model, drawn


def held_out_values(study: MethylationStudy, options: FitOptions, corrected: np.ndarray) -> np.ndarray | None:
    """The `corrected` drawn probes, with each replicate corrected by a fit that did not take it for one."""
    links = study.design.roles.links
    if links is None:
        return None
    values = corrected.copy()
    for fold in links.folds(study.design.batch_columns):
        corrector = prepare(study.with_design(study.design.with_links(links.without(fold))), options)
        values[:, fold] = corrector(study.table.drawn)[0][:, fold]
    return values


def _fitted(fitter: Fitter, columns: np.ndarray, probes: Probes) -> tuple[list[str], ProbeRows]:
    return probes.ids, fitter(probes.samples(columns))


def _sample_distances(study: MethylationStudy, plan: Plan, rows: ProbeRows) -> list[float]:
    """Sorted, so that the model names no sample."""
    residuals = residuals_of(study.table.drawn, study.table.scale, rows, plan.levels)
    weights = weights_of(study.table.drawn) * (rows.outcomes == Outcome.FITTED)[:, None]
    return np.sort(distances(residuals, weights, rows)).round(4).tolist()


def _model(study: MethylationStudy, options: FitOptions, corrector: Corrector, collector: RowCollector) -> BatchModel:
    fitter = corrector.fitter
    reference_rows = corrector.plan.reference_rows
    maps = ProbeMaps(
        holds=study.holds,
        columns=corrector.plan.columns,
        codings=learn_codings(study.design),
        n_samples=len(study.sample_ids) if reference_rows is None else int(reference_rows.sum()),
        pattern_deviations=fitter.means.pattern_deviations.tolist(),
        score_deviations=fitter.scores.std(axis=0).tolist(),
        spread_variance=fitter.spreads.variance if fitter.spreads else 0.0,
        sample_distances=_sample_distances(study, corrector.plan, collector.of(study.table.drawn.ids)),
        rows=collector.rows,
    )
    return BatchModel(
        feature_ids=pd.Index(collector.ids, dtype=object),
        mean_shares=np.empty(0),
        steps=[],
        zeros=options.zeros,
        random_seed=options.random_seed,
        exclude_column=options.exclude_column,
        exclude_values=options.exclude_values,
        notes=[*study.notes, *corrector.plan.notes],
        training=Training.of(study.design, study.metadata, options),
        method=METHYLATION,
        probes=maps,
    )
