"""What the test did, in words."""

import numpy as np

from q2_batchcorrect.inference.differential.counts.contrast import Contrast
from q2_batchcorrect.inference.differential.question import Question

_NOTED_GAP = 1.5  # A ratio of depths.


def details(contrasts: list[Contrast]) -> np.ndarray:
    """For each feature: how it was tested, or why it was not."""
    each = [_details(contrast) for contrast in contrasts]
    named = [f"{contrast.name}: " + words for contrast, words in zip(contrasts, each, strict=True)]
    joined = named[0]
    for words in named[1:]:
        joined = joined + "; " + words
    return np.where(np.all([words == each[0] for words in each], axis=0), each[0], joined)


def method(contrasts: list[Contrast], question: Question) -> str:
    within = " within batches" if len(question.design.batch_labels) > 1 else ""
    sentences = [
        "Abundances were measured against the features that change with the majority, and any trend of depth with "
        f"{question.variable.name} was removed by taking the expected result of thinning the deeper samples.",
        f"Each feature had two score tests{within}, both of log abundance and presence: one weighted for a change in "
        "abundance, and one with more weight on presence.",
        "Their tails were corrected for skew and kurtosis under permutation.",
        "The p-value, the log2 fold change and its 95% interval all come from the score that differed more, and the "
        "p-value and interval allow for that choice.",
    ]
    if any(contrast.is_sharpened.any() for contrast in contrasts):
        sentences.append(
            "P-values under 0.05 were refined, within bounds and never across 0.05, by adjusting for variation that "
            "was shared with other features and unrelated to the variable."
        )
    if len(contrasts) > 1:
        sentences.append("Each group was compared with the baseline on the samples of those two groups.")
    if any(contrast.comparison.is_paired for contrast in contrasts):
        sentences.append("Subjects with samples on both sides of a comparison were compared with themselves.")
    elif question.subjects is not None:
        sentences.append("Scores were averaged over each subject's samples, so that a subject counted once.")
    return " ".join(sentences)


def notes(contrasts: list[Contrast]) -> tuple[str, ...]:
    found = []
    if any(contrast.yardstick and contrast.yardstick.depths.are_inferred for contrast in contrasts):
        found.append("The values are not raw read counts, so each sample's smallest was taken to stand for one read.")
    for contrast in contrasts:
        comparison = contrast.comparison
        if not contrast.is_estimable:
            found.append(f"Nothing was tested for {contrast.name}: {_too_few(contrast)}.")
        if contrast.yardstick is None:
            continue
        kept = contrast.yardstick.depths.kept[comparison.sample_weights > 0]
        if np.mean(kept < 1 / _NOTED_GAP) > 0.1:
            found.append(
                f"For {contrast.name}, depth goes with the variable. The deeper samples were counted as if they had as "
                f"little as {kept.min():.0%} of their reads, or they would seem to hold rare features more often."
            )
        if comparison.is_paired and (unpaired := int((comparison.contrast == 0).sum())):
            found.append(
                f"For {contrast.name}, subjects were compared with themselves. The variable does not change within "
                f"{unpaired} of the {len(comparison.contrast)} subjects, so those add nothing."
            )
    return tuple(found)


def _details(contrast: Contrast) -> np.ndarray:
    if not contrast.is_estimable:
        return np.full(len(contrast.is_rare), f"not tested: {_too_few(contrast)}", object)
    tested = contrast.tested
    words = np.where(tested.by_presence, "tested on presence and abundance", "tested on abundance").astype(object)
    words[contrast.is_sharpened] += ", and again without shared noise"
    words[np.isnan(tested.p_value)] = "not tested: it does not vary among the samples compared"
    words[contrast.is_rare] = (
        f"not tested: too rare, in fewer than {contrast.needed} of the {_units(contrast)} compared"
    )
    return words


def _too_few(contrast: Contrast) -> str:
    return f"too few {_units(contrast)} can be compared once the batches and covariates are held fixed"


def _units(contrast: Contrast) -> str:
    return "samples" if contrast.comparison.subjects is None else "subjects"
