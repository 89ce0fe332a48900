"""The questions that the verdict on new batches rests on."""

import numpy as np
from scipy import special

from q2_batchcorrect.assess.later_samples.later import LaterSamples
from q2_batchcorrect.data.added import Evidence
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.spec.corrections import ApplyOptions

FAR_PLACE = 0.9  # A tenth of the training samples lie further out.
_FAR_SHARE = 0.5
_FAR_P = 0.01
_MOST_OFFSET = 2
_MOST_TIMES_USUAL = 2.5
_ALWAYS_USUAL = 0.7  # A log effect: twofold is ordinary between runs, however alike the training runs were.
_LEAST_MEASURED = 0.3
_MOST_DRIFT = 1.1  # Of the replicates' distance, after over before.

Batches = dict[str, Evidence]


def findings_on(later: LaterSamples, options: ApplyOptions) -> list[Finding]:
    batches = {batch.label: batch.evidence for batch in later.added if batch.evidence}
    findings = [_place(batches)]
    if batches:
        findings += [_size(batches), _evidence(batches)]
    if any(evidence.bridges for evidence in batches.values()):
        findings.append(_bridges(batches))
    if later.model.training.covariates:
        findings.append(_mix(later, options))
    return findings


def _place(batches: Batches) -> Finding:
    question = "Do the new samples now lie where the training samples do?"
    rule = (
        f"No, if half of a batch's samples lie further out than {FAR_PLACE:.0%} of the training samples "
        f"(p < {_FAR_P}), or if its mean stays over {_MOST_OFFSET} times as far off as chance would put it."
    )
    if not batches:
        answer = (
            "This model, of format version 1, does not record where its samples lay. Merge the tables and run evaluate."
        )
        return Finding(question, None, answer, rule)
    faults = []
    for label, evidence in batches.items():
        n_samples = len(evidence.places_after)
        n_far = int((evidence.places_after > FAR_PLACE).sum())
        if n_far >= _FAR_SHARE * n_samples and special.bdtrc(n_far - 1, n_samples, 1 - FAR_PLACE) < _FAR_P:
            faults.append(
                f"In '{label}', {n_far} of {counted(n_samples, 'sample')} are still unlike the training ones."
            )
        elif evidence.offset_after > _MOST_OFFSET and not any(bridge.used for bridge in evidence.bridges):
            faults.append(f"'{label}' still lies {evidence.offset_after:.1f} times as far off as chance would put it.")
    if faults:
        return Finding(question, False, f"{' '.join(faults)} Check the kind of specimen, and the run's quality.", rule)
    doubtful = [label for label, evidence in batches.items() if (evidence.places_after > FAR_PLACE).all()]
    if doubtful:
        answer = f"Every sample of {listed(doubtful)} lies far out, but they are too few to rule out chance."
        return Finding(question, None, answer, rule)
    places = np.concatenate([evidence.places_after for evidence in batches.values()])
    answer = f"The median sample lies further out than {np.median(places):.0%} of the training samples."
    return Finding(question, True, answer, rule)


def _size(batches: Batches) -> Finding:
    question = "Is each batch's effect of a size that the model has seen?"
    rule = (
        f"No, if it is over {_MOST_TIMES_USUAL} times the training batches', over twofold, and "
        "no replicate confirms it."
    )
    large = [
        label
        for label, evidence in batches.items()
        if evidence.size > max(_MOST_TIMES_USUAL * evidence.usual_size, _ALWAYS_USUAL)
        and not any(bridge.used for bridge in evidence.bridges)
    ]
    worst = batches[max(large or batches, key=lambda label: batches[label].size)]
    sizes = (
        f"{np.exp(worst.size):.1f}-fold for a typical feature, against {np.exp(worst.usual_size):.1f}-fold in training"
    )
    if not large:
        return Finding(question, True, f"The largest is {sizes}.", rule)
    answer = (
        f"The effect of {listed(large)} is far larger than those of the training batches: {sizes}. If the protocol "
        "did not change, it may be biology, which has now been removed. Rerun some earlier specimens to find out."
    )
    return Finding(question, False, answer, rule)


def _evidence(batches: Batches) -> Finding:
    question = "Is there enough evidence to measure each batch's effect?"
    rule = f"Its samples and replicates must reveal {_LEAST_MEASURED:.0%} of the effect's variance."
    thin = [label for label, evidence in batches.items() if evidence.measured < _LEAST_MEASURED]
    least = min(evidence.measured for evidence in batches.values())
    if not thin:
        return Finding(question, True, f"At least {least:.0%} of it is measured.", rule)
    answer = (
        f"For {listed(thin)}, as little as {least:.0%} of any batch effect could be measured, and the rest stays in "
        "the table. More samples or replicates in the batch would reveal more."
    )
    return Finding(question, None, answer, rule)


def _bridges(batches: Batches) -> Finding:
    question = "Do the replicates match their specimens?"
    rule = f"None may be plainly another specimen, and their mean distance may not grow by {_MOST_DRIFT - 1:.0%}."
    bridges = [bridge for evidence in batches.values() for bridge in evidence.bridges]
    swapped = [bridge.sample for bridge in bridges if not bridge.used]
    if swapped:
        answer = f"Plainly not the specimen named, and so not used as a replicate: {listed(swapped)}. Look for a swap."
        return Finding(question, False, answer, rule)
    before = np.mean([bridge.before for bridge in bridges])
    after = np.mean([bridge.after for bridge in bridges])
    answer = f"The mean distance of {counted(len(bridges), 'replicate')} went from {before:.2f} to {after:.2f}."
    return Finding(question, bool(after <= _MOST_DRIFT * before), answer, rule)


def _mix(later: LaterSamples, options: ApplyOptions) -> Finding:
    question = "Was the case mix allowed for?"
    rule = "The covariates must be read, or the metadata must show no mix that is unlike the training samples'."
    unlike = [shift for shift in later.shifts if shift.is_unlike]
    if options.use_covariates:
        return Finding(question, True, "The covariates were read.", rule)
    if unlike:
        answer = f"Biology was removed with the batch effect: {unlike[0]}. use_covariates keeps it."
        return Finding(question, False, answer, rule)
    if not later.shifts:
        return Finding(
            question, True, "It was assumed to be as in training. The metadata has no covariate to show.", rule
        )
    return Finding(question, True, "It was assumed to be as in training, and differs no more than chance allows.", rule)
