"""Whether a batch column has an effect: yes, no, or too few samples to tell."""

import numpy as np
from scipy import special

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.variation import Variation, explained
from q2_batchcorrect.metrics.permanova import Permanova
from q2_batchcorrect.report.parts import Finding
from q2_batchcorrect.stats.variables import Variable


def batch_effect(variation: Variation, column: Variable, distances: list[str]) -> Finding:
    """`passed` is True for an effect, False for none, and None if neither can be said."""
    several = len(variation.sampling.design.batch_columns) > 1
    question = f"Is there an effect of '{column.name}'?" if several else "Is there a batch effect?"
    rule = (
        f"Yes if PERMANOVA, given the other columns, has p \u2264 {thresholds.EFFECT_P} by any of: "
        f"{', '.join(distances)}. No if an effect of {thresholds.NEGLIGIBLE_EFFECT:.0%} of the variation is ruled out."
    )
    measured = variation.adjusted.get(column.name)
    if measured is None or np.isnan(measured["raw", distances[0]].r2):
        return Finding(question, None, "The batches cannot be compared.", rule)
    tests = {name: measured["raw", name] for name in distances if np.isfinite(measured["raw", name].r2)}
    real = [name for name, test in tests.items() if test.p_value <= thresholds.EFFECT_P]
    shown = max(real or tests, key=lambda name: tests[name].r2 - tests[name].chance)
    test = tests[shown]
    subject = f"'{column.name}'" if several else "Batch"
    answer = (
        f"{subject} explains {test.r2:.1%} of the variation by {explained(shown)}, where chance gives "
        f"{test.chance:.1%} (p = {test.p_value:.3g})."
    )
    if real:
        return Finding(question, True, answer, rule)
    degrees = len(column.sizes) - 1
    largest = max(largest_effect(test, variation.inners["raw", name], degrees) for name, test in tests.items())
    if largest <= thresholds.NEGLIGIBLE_EFFECT:
        return Finding(question, False, answer, rule)
    return Finding(question, None, f"{answer} A true effect of {largest:.0%} would fit these data too.", rule)


def largest_effect(test: Permanova, inner: np.ndarray, degrees: int) -> float:
    """The upper confidence limit of the share of the variation that a term truly explains.

    Samples that spread over v = trace(G)^2 / trace(G^2) dimensions give a ratio of mean squares that is about
    noncentral F, with v times the usual degrees of freedom (Box 1954). The residual's are read from the R2 that
    chance gives, and so count subjects where permutations keep them together. Few samples understate v, which
    errs on the side of "cannot tell".
    """
    if not (test.chance > 0 and max(test.r2, test.chance) < 1):
        return 1.0
    dimensions = np.trace(inner) ** 2 / np.vdot(inner, inner)
    between = degrees * dimensions
    within = between * (1 - test.chance) / test.chance
    ratio = max(test.r2, 0) / (1 - test.r2) * within / between
    if special.fdtr(between, within, ratio) <= thresholds.SIGNIFICANT:
        return 0.0
    noncentrality = special.ncfdtrinc(between, within, thresholds.SIGNIFICANT, ratio)
    return float(noncentrality / (noncentrality + between + within))
