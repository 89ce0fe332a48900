"""A raw and a corrected table, measured and judged."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.evaluating.biology import judge_effects
from q2_batchcorrect.assess.evaluating.bridging import Bridging, Change
from q2_batchcorrect.assess.evaluating.cells import Cells
from q2_batchcorrect.assess.evaluating.fidelity import Fidelity
from q2_batchcorrect.assess.evaluating.judging import (
    Judgement,
    judge_batch,
    judge_detection,
    judge_samples,
    judge_size,
    verdict,
)
from q2_batchcorrect.assess.evaluating.leftovers import with_leftovers
from q2_batchcorrect.assess.evaluating.losses import judge_coverage, judge_replicates
from q2_batchcorrect.assess.evaluating.other_measures import Measure, separations
from q2_batchcorrect.assess.evaluating.samples import judge_each_sample, sample_likeness
from q2_batchcorrect.assess.nouns import nouns_for
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import Distances, Variation, judged_distances, own_distances
from q2_batchcorrect.data.protocols import Profile, Study, Values
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.metrics.distances import SHARED
from q2_batchcorrect.parallel.threads import in_threads, thread_count
from q2_batchcorrect.spec.assessments import EvaluateOptions


@dataclass(frozen=True)
class Comparison:
    separations: dict[str, list[Measure]]  # By table.
    variation: Variation
    fidelity: Fidelity
    samples: pd.DataFrame
    losses: dict[str, int]
    batch: Judgement
    biology: Judgement
    by_distances: Judgement  # Of the samples, before each is looked at by itself.
    others: list[Judgement]

    @classmethod
    def of(
        cls,
        study: Study,
        raw: Profile,
        corrected: Profile,
        sampling: Sampling,
        options: EvaluateOptions,
        given: tuple[Any, Any],
        names: pd.Series,
        held_out: Values | None = None,
    ) -> "Comparison":
        """`given` holds the user's own distances, before and after, and `names` the features'.

        `held_out` is the corrected table with each replicate as a fit without it gave it.
        """
        design = study.design
        nouns = nouns_for(study.holds)
        losses = raw.losses_to(corrected)
        coverage = raw.coverage_in(corrected, design)
        presence_kept = raw.keeps_presence(corrected)
        raw, corrected = raw.masked_alike(corrected)
        if presence_kept:
            raw = raw.sharing(design)
            corrected = raw.like(corrected.values)
        distances = _distances({"raw": raw, "corrected": corrected}, given, sampling, thread_count(options))
        apart = {table: separations(own, sampling) for table, own in distances.items()}
        before = distances["raw"]
        after = distances["corrected"]

        paired = raw.paired_with(corrected, design)
        cells = Cells.of(design)
        fidelity = Fidelity(cells.comparable(paired), design, cells.codes)
        identity = raw.identity_distance
        kept = cells.distances_kept(before[identity], after[identity], sampling.rows)
        limit = fidelity.least_distances_kept
        by_distances = judge_samples(kept, losses.get("samples emptied", 0), identity, limit, nouns)
        samples = sample_likeness(fidelity, study.sample_ids)
        others = [judge_each_sample(samples, by_distances), fidelity.judge_features(names, nouns)]
        bridging = None
        if design.roles.links is not None:
            bridging = _bridging(design, raw, corrected, held_out)
            others.append(bridging.replicates)
        elif design.roles.replicates is not None:
            name = raw.biology_distance
            specimens = design.roles.replicates.values[sampling.rows]
            others.append(judge_replicates(before[name], after[name], specimens, sampling.design.batch.values, name))
        if coverage is not None and (coverage.lost or coverage.invented):
            others.append(judge_coverage(coverage, names.to_numpy(), nouns))
        variation = Variation.measure(distances, sampling, options.permutations, thread_count(options))
        if presence_kept:
            detection = judge_detection(variation, "corrected")
            # Its advice makes the batches alike, which would undo what the replicates kept apart.
            others.append(replace(detection, remark="") if bridging and bridging.is_settled else detection)
        batch = judge_batch(variation, "corrected", judged_distances(variation, raw.judged), presence_kept)
        batch = with_leftovers(batch, paired, design, names, nouns)
        if bridging is not None:
            batch = bridging.on_batches(batch)
        biology = judge_effects(paired, design, names, nouns)
        return cls(apart, variation, fidelity, samples, losses, batch, biology, by_distances, others)

    @property
    def judgements(self) -> list[Judgement]:
        return [self.batch, self.biology, *self.others]

    @property
    def verdict(self) -> tuple[bool, str]:
        return verdict(*self.judgements, too_small=judge_size(self.fidelity.design))


def _bridging(design: Design, raw: Profile, corrected: Profile, held_out: Values | None) -> Bridging:
    name = raw.biology_distance
    judged = corrected if held_out is None else corrected.like(held_out)

    def measure(rows: np.ndarray) -> tuple[Change, Change]:
        before, after = (profile.take(rows).distances() for profile in (raw, judged))
        for_batches = SHARED if SHARED in before else name
        return (before[name], after[name]), (before[for_batches], after[for_batches])

    return Bridging.of(design, measure, name, is_held_out=held_out is not None)


def _distances(
    profiles: dict[str, Profile], given: tuple[Any, Any], sampling: Sampling, threads: int
) -> dict[str, Distances]:
    own = [own_distances(each, sampling.ids) for each in given]
    if list(own[0]) != list(own[1]):
        raise InputError("Give distances and corrected_distances in pairs: one of each, in the same order.")
    measured = in_threads(lambda profile: profile.take(sampling.rows).distances(), profiles.values(), threads)
    return {table: usual | extra for table, usual, extra in zip(profiles, measured, own, strict=True)}
