"""Did `correct_distances` work?"""

from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.bridging import Bridging, Change
from q2_batchcorrect.assess.evaluating.cells import Cells
from q2_batchcorrect.assess.evaluating.judging import judge_batch, judge_biology, judge_samples, verdict
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import Variation
from q2_batchcorrect.assess.variation_plots import ordination_plots, variation_parts
from q2_batchcorrect.assess.writeup import distances_section
from q2_batchcorrect.data.distances import DistanceStudy
from q2_batchcorrect.data.results import Correction
from q2_batchcorrect.inference.distances import Shifted, held_out_matrix
from q2_batchcorrect.metrics.permanova import gower, principal_coordinates
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.report.parts import Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.corrections import CorrectDistancesOptions

_AXES = 10
_PERMUTATIONS = 999
ADVICE = (
    "Use these distances for ordination and clustering. For a p-value, run PERMANOVA on the raw distances with "
    "permutations within batches."
)


def ordination(matrix: np.ndarray, sample_ids: Any) -> Any:
    """The leading principal coordinates, as scikit-bio holds them."""
    import skbio

    points, shares = principal_coordinates(gower(matrix), min(_AXES, len(matrix) - 1))
    axes = [f"PC{number}" for number in range(1, points.shape[1] + 1)]
    return skbio.OrdinationResults(
        "PCoA",
        "Principal Coordinate Analysis",
        pd.Series((points**2).sum(axis=0), axes),
        pd.DataFrame(points, sample_ids, axes),
        proportion_explained=pd.Series(shares, axes),
    )


def distances_report(study: DistanceStudy, shifted: Shifted, name: str, options: CorrectDistancesOptions) -> Report:
    sampling = Sampling.of(study, options)
    chosen = np.ix_(study.rows[sampling.rows], study.rows[sampling.rows])
    before, after = study.matrix[chosen], shifted.matrix[chosen]
    kept = Cells.of(sampling.design).distances_kept(before, after)
    tables = {"raw": {name: before}, "corrected": {name: after}}
    variation = Variation.measure(tables, sampling, _PERMUTATIONS, thread_count(options))
    judgements = [
        judge_batch(variation, "corrected", [name]),
        judge_biology(variation, "corrected", name),
        judge_samples(kept, 0, name),
    ]
    if study.design.roles.links is not None:
        bridging = _bridging(study, shifted, name)
        judgements[0] = bridging.on_batches(judgements[0])
        judgements[1] = bridging.on_biology(judgements[1], study.design)
        judgements.append(bridging.replicates)
    notes = [*study.notes, *shifted.notes, *sampling.notes, *variation.notes, ADVICE]
    if variation.spread["corrected", name][1] <= thresholds.EFFECT_P:
        notes.insert(0, "The batches still differ in how widely their samples scatter. Only their centres were moved.")
    sections = [
        Section("Ordination", ordination_plots(variation, "PCo")),
        Section("Variation explained", variation_parts(variation)),
        distances_section(study, variation, Correction("correct_distances", options), options),
    ]
    findings = [each.finding for each in judgements]
    title = "Did the correction of the distances work?"
    metrics = tidy([*variation.metrics(), *(row for each in judgements for row in each.rows)])
    return Report(*verdict(*judgements), title, metrics, findings, notes, sections)


def _bridging(study: DistanceStudy, shifted: Shifted, name: str) -> Bridging:
    held_out = held_out_matrix(study, shifted)

    def measure(rows: np.ndarray) -> tuple[Change, Change]:
        chosen = np.ix_(study.rows[rows], study.rows[rows])
        change = study.matrix[chosen], held_out[chosen]
        return change, change

    return Bridging.of(study.design, measure, name, is_held_out=True)
